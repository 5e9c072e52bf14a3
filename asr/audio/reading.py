"""Audio files as mono samples at the rate that the caller wants."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.errors import InputError
from asr.files import PathLike, reading

if TYPE_CHECKING:
    from soundfile import SoundFile

# Telephone files with no header: 8 kHz, one channel, and the coding that the suffix names.
HEADERLESS = {".ulaw": "ULAW", ".ul": "ULAW", ".alaw": "ALAW", ".al": "ALAW"}
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".au", ".caf", ".w64"}
    | {".aif", ".aiff", ".aifc", *HEADERLESS}
    # libsndfile cannot decode these, but a user must be told so, and not find them passed over.
    | {".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr"}
)
BLOCK = 1 << 20  # frames read at once, so that a wrong length in a header allocates nothing
UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's count for a FLAC file that was written to a pipe
OVERSHOOT = 2.0  # lossy codecs pass 1 a little; beyond this peak, floats are on another scale


class AudioInfo(NamedTuple):
    rate: int
    frames: int
    channels: int


def audio_info(source: PathLike | BinaryIO) -> AudioInfo:
    """What the header says. Raises `InputError` for unreadable or empty audio."""
    with _opened(source) as sound:
        known = sound.frames != UNKNOWN_LENGTH
        frames = sound.frames if known else sum(map(len, _blocks(sound, UNKNOWN_LENGTH)))
        return AudioInfo(sound.samplerate, frames, sound.channels)


def read_audio(
    source: PathLike | BinaryIO,
    rate: int,
    start: float = 0.0,
    duration: float = math.inf,
    channels: Sequence[int] = (),
) -> np.ndarray:
    """float32[samples] in −1..1 at `rate` Hz: the mean of `channels`, or of all if none is named.

    Only `duration` seconds from `start` are decoded. Raises `InputError` for unreadable or
    empty audio.
    """
    with _opened(source) as sound:
        first = round(start * sound.samplerate)
        if first >= sound.frames:
            raise InputError(f"{_name(source)}: the audio ends before {start:g} s")
        if channels and max(channels) >= sound.channels:
            raise InputError(f"{_name(source)}: no channel {max(channels)}, counting from 0")
        if first:
            sound.seek(first)
        wanted = round(min(duration * sound.samplerate, sound.frames - first))
        columns = list(channels) if 0 < len(channels) < sound.channels else slice(None)
        blocks = [_mix(block[:, columns]) for block in _blocks(sound, wanted)]
        samples = blocks[0] if len(blocks) == 1 else np.concatenate([np.empty(0, "f4"), *blocks])
        return conform(samples, sound.samplerate, rate, _name(source))


def read_samples(samples: ArrayLike, from_rate: int | None, rate: int) -> np.ndarray:
    """A caller's mono floats or signed integers, as `read_audio` would give them."""
    array = np.asarray(samples)
    if from_rate is None or from_rate <= 0:
        raise InputError("samples: give their rate, as in transcribe(samples, 16000)")
    if array.ndim != 1 or array.dtype.kind not in "fi":
        raise InputError(
            "samples: expected one channel of floats or signed integers, "
            f"not {array.dtype} of shape {array.shape}"
        )
    floats = array.astype(np.float32)
    if array.dtype == np.int16:
        floats /= 32768
    return conform(floats, from_rate, rate, "samples")


def conform(samples: np.ndarray, from_rate: int, rate: int, name: str) -> np.ndarray:
    """Turn mono float32 `samples`, which it may overwrite, into finite ones in −1..1 at `rate`."""
    peak = max(samples.max(initial=0), -samples.min(initial=0))
    if not np.isfinite(peak):
        raise InputError(f"{name}: the audio holds samples that are not finite numbers")
    if peak > OVERSHOOT:
        samples /= peak
    if from_rate != rate:
        import soxr

        samples = soxr.resample(samples, from_rate, rate)
    if not len(samples):
        raise InputError(f"{name}: the audio is empty")
    return samples if from_rate == rate and peak <= 1 else samples.clip(-1, 1, out=samples)


def _blocks(sound: "SoundFile", wanted: int) -> Iterator[np.ndarray]:
    """float32[frames, channels] from the present position, up to `wanted` frames in all."""
    while wanted > 0 and len(block := sound.read(min(wanted, BLOCK), "float32", always_2d=True)):
        wanted -= len(block)
        yield block


def _mix(block: np.ndarray) -> np.ndarray:
    if block.shape[1] == 1:
        return block[:, 0]
    return block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)


def _name(source: PathLike | BinaryIO) -> str:
    return str(
        source if isinstance(source, str | os.PathLike) else getattr(source, "name", "audio")
    )


@contextmanager
def _opened(source: PathLike | BinaryIO) -> Iterator["SoundFile"]:
    import soundfile

    name = _name(source)
    layout: dict[str, Any] = {}
    if coding := HEADERLESS.get(os.path.splitext(name)[1].lower()):
        layout = {"format": "RAW", "subtype": coding, "samplerate": 8000, "channels": 1}
    try:
        with reading(name), ExitStack() as stack:
            handle: int | BinaryIO
            if isinstance(source, str | os.PathLike):
                # Python opens the file, because libsndfile calls every failure "System error".
                stream = stack.enter_context(open(source, "rb", buffering=0))
                if stream.seekable() and not os.fstat(stream.fileno()).st_size:
                    raise InputError(f"{name}: the file is empty")
                handle = os.dup(stream.fileno())  # libsndfile closes it, even when it fails
            else:
                handle = source
            sound = stack.enter_context(soundfile.SoundFile(handle, **layout))
            # Otherwise soundfile seeks after every read, which is slow in FLAC, upsets the MP3
            # decoder, and fails at the end of a file of unknown length. `seek` still works.
            sound.seekable = lambda: False
            if not sound.frames:
                raise InputError(f"{name}: the audio is empty")
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(". ")
        raise InputError(f"{name}: unreadable audio ({cause}); convert it to WAV or FLAC") from None
