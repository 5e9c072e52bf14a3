"""Audio files and arrays as mono samples at the rate that the caller wants."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.containers import (
    BLOCK_SECONDS,
    RATES,
    TELEPHONE,
    DamagedAudio,
    Raw,
    Source,
    name_of,
    open_sound,
)
from asr.errors import InputError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".au", ".caf", ".w64"}
    | {".aif", ".aiff", ".aifc", ".m4a", ".m4b", ".aac", ".wma", ".amr", *TELEPHONE}
    | {".mp4", ".webm", ".mkv", ".mov", ".avi", ".3gp"}
)
OVERSHOOT = 2.0  # lossy codecs pass 1 a little; beyond this peak, floats are on another scale
OPPOSED = -0.5  # a channel whose correlation with the loudest is lower is wired the wrong way round
STRAY = 0.05  # the share of samples that may be NaN or infinite, and are then taken as 0
MOST_CHANNELS = 64


class AudioInfo(NamedTuple):
    rate: int
    frames: int
    channels: int


def audio_info(source: Source) -> AudioInfo:
    """Raises `InputError` for unreadable or empty audio."""
    with open_sound(source) as sound:
        return AudioInfo(sound.rate, sound.count_frames(), sound.channels)


def stream_audio(
    source: Source,
    rate: int,
    start: float = 0.0,
    duration: float = math.inf,
    channels: Sequence[int] = (),
    raw: Raw | None = None,
) -> Iterator[np.ndarray]:
    """Blocks of float32[samples] at `rate` Hz: `channels` mixed, or all if none is named.

    Only `duration` seconds from `start` are decoded. Raises `InputError` for unreadable or empty
    audio, and `DamagedAudio` after the last block of a file that could be read in part.
    """
    with open_sound(source, raw) as sound:
        if channels and max(channels) >= sound.channels:
            raise InputError(f"{sound.name}: no channel {max(channels)}, counting from 0")
        blocks = sound.blocks(start, duration)
        yield from conformed(blocks, sound.rate, rate, sound.name, channels)


def read_audio(
    source: Source,
    rate: int,
    start: float = 0.0,
    duration: float = math.inf,
    channels: Sequence[int] = (),
) -> np.ndarray:
    """All of `stream_audio` as one array in −1..1."""
    return gathered(stream_audio(source, rate, start, duration, channels), name_of(source))


def as_channels(samples: ArrayLike) -> np.ndarray:
    """A caller's array as [frames, channels]. The shorter axis is the channels'."""
    try:
        array = np.asarray(samples)
    except ValueError:
        raise InputError("samples: their channels differ in length") from None
    if array.ndim == 1:
        array = array[:, None]
    elif array.ndim == 2 and array.shape[0] < array.shape[1]:
        array = array.T
    if array.ndim != 2 or array.shape[1] > MOST_CHANNELS or array.dtype.kind not in "fi":
        raise InputError(
            f"samples: expected up to {MOST_CHANNELS} channels of floats or signed integers, "
            f"not {array.dtype} of shape {array.shape}"
        )
    if not array.size:
        raise InputError("samples: the audio is empty")
    return array


def stream_samples(
    samples: ArrayLike, from_rate: int | None, rate: int, channels: Sequence[int] = ()
) -> Iterator[np.ndarray]:
    """A caller's floats or signed integers, as `stream_audio` would give them."""
    if from_rate is None or from_rate not in RATES:
        raise InputError("samples: give their rate in Hz, as in transcribe(samples, 16000)")
    array, size = as_channels(samples), round(BLOCK_SECONDS * from_rate)
    scale = np.float32(1 / 32768 if array.dtype == np.int16 else 1)
    blocks = (array[i : i + size].astype(np.float32) * scale for i in range(0, len(array), size))
    return conformed(blocks, from_rate, rate, "samples", channels)


def gathered(blocks: Iterable[np.ndarray], name: str) -> np.ndarray:
    samples = np.concatenate([np.empty(0, np.float32), *blocks])
    if not len(samples):
        raise InputError(f"{name}: the audio is empty")
    if (peak := np.abs(samples).max()) > OVERSHOOT:
        samples /= peak
    return samples.clip(-1, 1, out=samples) if peak > 1 else samples


def conformed(
    blocks: Iterable[np.ndarray], from_rate: int, rate: int, name: str, channels: Sequence[int]
) -> Iterator[np.ndarray]:
    """float32[frames, channels] blocks → finite mono ones at `rate`, at the level they came in."""
    mono = mixed(finite(block[:, list(channels)] if channels else block, name) for block in blocks)
    if from_rate == rate:
        yield from mono
        return
    import soxr

    resampler, damage = soxr.ResampleStream(from_rate, rate, 1), None
    try:
        yield from map(resampler.resample_chunk, mono)
    except DamagedAudio as error:
        damage = error
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    if damage:
        raise damage


def finite(block: np.ndarray, name: str) -> np.ndarray:
    sound = np.abs(block) < 1e15
    if sound.all():
        return block
    if block.size - sound.sum() > max(STRAY * block.size, 100):
        raise InputError(f"{name}: much of the audio is not finite numbers")
    return np.where(sound, block, np.float32(0))


def mixed(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The mean of the channels, with any that would cancel the loudest turned over."""
    for block in blocks:
        if block.shape[1] == 1:
            yield np.ascontiguousarray(block[:, 0])
            continue
        centred = block - block.mean(axis=0, dtype=np.float64)
        products = centred.T @ centred
        powers = products.diagonal()
        lead = np.argmax(powers >= powers.max() / 2)  # the same from block to block
        opposed = products[lead] < OPPOSED * np.sqrt(powers * powers[lead])
        yield block @ (np.where(opposed, -1, 1) / len(powers)).astype(np.float32)
