"""MFCCs with deltas, and log mel energies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torchaudio.compliance import kaldi
from torchaudio.functional import compute_deltas

from asr.audio.levels import live_frames, runs_of, speech_frames
from asr.audio.speaker import SpeakerMoments
from asr.errors import InputError

FRAME_SHIFT = 0.010
FRAME_LENGTH = 0.025
MEL_BINS = 23
FILTERBANK = 40  # the size that stands for so many log mel energies
DELTA_REACH = 2  # frames on each side
SPLICE_REACH = 4
CPU_BLOCK = 600  # frames analysed at once, to stay in a core's cache
GPU_BLOCK = 100_000


@dataclass(frozen=True)
class FeatureConfig:
    """39 values: 13 MFCCs, Δ and ΔΔ. 25 values, as in both papers: 12 MFCCs, Δ and Δ power.

    40 values, for a network: log mel energies.
    """

    size: int = 39
    rate: int = 16000

    @property
    def shift(self) -> int:
        return int(self.rate * FRAME_SHIFT)

    @property
    def window(self) -> int:
        return int(self.rate * FRAME_LENGTH)

    @property
    def statics(self) -> int:
        return {25: 12, 39: 13, FILTERBANK: FILTERBANK}[self.size]


def count_frames(samples: np.ndarray, config: FeatureConfig) -> int:
    """Raises `InputError` if there is not one."""
    if len(samples) < config.window:
        raise InputError(
            f"too short: {1000 * len(samples) / config.rate:.0f} ms, "
            f"and one frame takes {1000 * FRAME_LENGTH:.0f} ms"
        )
    return 1 + (len(samples) - config.window) // config.shift


def compute_features(
    batch: Sequence[np.ndarray], config: FeatureConfig, device: torch.device | str = "cpu"
) -> list[tuple[torch.Tensor, SpeakerMoments]]:
    """Each float32[samples] in −1..1 → float32[frames, size] on `device`, and their moments.

    The features are not yet normalised. They are NaN in digital silence, which is unlike any pause
    that a microphone hears. The moments are those of speech alone, so pauses do not move them.
    """
    counts = [count_frames(samples, config) for samples in batch]
    live = [
        live_frames(samples, config.shift, config.window, count)
        for samples, count in zip(batch, counts, strict=True)
    ]
    is_live = torch.from_numpy(np.concatenate(live)).to(device)
    cepstra = compute_cepstra(batch, counts, config, device)[is_live]
    runs = [end - start for own in live for start, end in runs_of(own).tolist()]
    if config.size == FILTERBANK:
        levels, values = cepstra.mean(1), cepstra
    elif config.size == 39:
        levels, deltas = cepstra[:, 0] / math.sqrt(MEL_BINS), deltas_within(cepstra, runs)
        values = torch.cat([cepstra, deltas, deltas_within(deltas, runs)], dim=1)
    else:
        levels, deltas = cepstra[:, 0], deltas_within(cepstra, runs)
        values = torch.cat([cepstra[:, 1:], deltas[:, 1:], deltas[:, :1]], dim=1)
    features = values.new_full((len(is_live), config.size), torch.nan)
    features[is_live] = values
    moments = speech_moments(values, levels, [int(own.sum()) for own in live])
    return list(zip(features.split(counts), moments, strict=True))


def speech_moments(
    features: torch.Tensor, levels: torch.Tensor, counts: list[int]
) -> list[SpeakerMoments]:
    masks = list(map(speech_frames, np.split(levels.cpu().numpy(), np.cumsum(counts)[:-1])))
    speech = features[torch.from_numpy(np.concatenate(masks)).to(features.device)].double()
    sizes = [int(mask.sum()) for mask in masks]
    powers = torch.stack([speech, speech.square()], dim=1)
    sums = torch.stack([own.sum(0) for own in powers.split(sizes)]).cpu().numpy()
    return list(map(SpeakerMoments, sums, sizes))


def compute_cepstra(
    batch: Sequence[np.ndarray],
    counts: list[int],
    config: FeatureConfig,
    device: torch.device | str,
) -> torch.Tensor:
    """float32[all frames, 13]. Column 0 is c0 for 39 values and log power for 25. Or the 40.

    The utterances are laid end to end, each from the start of a frame, and analysed as one signal.
    """
    shift, overlap = config.shift, math.ceil(config.window / config.shift) - 1
    starts = np.cumsum([0, *(count + overlap for count in counts)])
    signal = np.zeros(starts[-1] * shift, np.float32)
    for samples, start, end in zip(batch, starts * shift, starts[1:] * shift, strict=False):
        own = signal[start:end][: len(samples)]
        np.multiply(samples[: len(own)], 32768, out=own)
        for first in range(0, len(own), len(dither())):
            own[first : first + len(dither())] += dither()[: len(own) - first]
    step = CPU_BLOCK if str(device) == "cpu" else GPU_BLOCK
    waveform = torch.from_numpy(signal)[None]
    analyse = partial(kaldi.mfcc, num_mel_bins=MEL_BINS, use_energy=config.size == 25)
    if config.size == FILTERBANK:
        analyse = partial(kaldi.fbank, num_mel_bins=FILTERBANK)
    blocks = [
        analyse(
            waveform[:, first * shift : (first + step + overlap) * shift].to(device),
            sample_frequency=config.rate,
        )
        for first in range(0, starts[-1] - overlap, step)
    ]
    return torch.cat(blocks)[spans(starts, counts, 0).to(device)]


def deltas_within(values: torch.Tensor, counts: list[int]) -> torch.Tensor:
    """Deltas of stretches that lie end to end, each with its own edge frames repeated."""
    if not counts:
        return values
    starts = np.cumsum([0, *counts])
    padded = compute_deltas(values[spans(starts, counts, DELTA_REACH).to(values.device)].T).T
    inner = starts + DELTA_REACH * (1 + 2 * np.arange(len(starts)))
    return padded[spans(inner, counts, 0).to(values.device)]


def spliced(values: torch.Tensor, counts: Sequence[int]) -> torch.Tensor:
    """[frames, size] → [frames, (2 · SPLICE_REACH + 1) · size]: each frame among its neighbours."""
    starts = np.cumsum([0, *counts])
    padded = values[spans(starts, counts, SPLICE_REACH).to(values.device)]
    size = values.shape[1]
    windows = padded.flatten().unfold(0, (2 * SPLICE_REACH + 1) * size, size)
    firsts = starts + 2 * SPLICE_REACH * np.arange(len(starts))
    return windows[spans(firsts, counts, 0).to(values.device)]


def spans(starts: np.ndarray, counts: Sequence[int], margin: int) -> torch.Tensor:
    """The indices of each span in turn, with its first and last repeated `margin` more times."""
    parts = [
        start + np.arange(-margin, count + margin).clip(0, count - 1)
        for start, count in zip(starts, counts, strict=False)
    ]
    return torch.from_numpy(np.concatenate(parts))


@cache
def dither() -> np.ndarray:
    """Noise of one 16-bit step keeps the log of a dropout sane. It is the same every run."""
    return np.random.RandomState(0).standard_normal(1 << 17).astype(np.float32)
