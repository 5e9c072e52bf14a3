"""MFCCs with deltas, and the mean that is taken off them."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import torch
from torchaudio.compliance import kaldi
from torchaudio.functional import compute_deltas

from asr.errors import InputError

FRAME_SHIFT = 0.010
FRAME_LENGTH = 0.025
MEL_BINS = 23
SPEECH_RANGE = 7.0  # natural log of power, so 30 dB
BLOCK_FRAMES = 3000


@dataclass(frozen=True)
class FeatureConfig:
    """39 values: 13 MFCCs, Δ and ΔΔ. 25 values, as in both papers: 12 MFCCs, Δ and Δ power."""

    size: Literal[25, 39] = 39
    rate: int = 16000


@dataclass(frozen=True)
class SpeakerMean:
    """The sum of the static cepstra over speech frames. Add utterances up to get a speaker's."""

    total: np.ndarray  # float64[size], zero in the delta columns
    frames: int

    def __add__(self, other: "SpeakerMean") -> "SpeakerMean":
        return SpeakerMean(self.total + other.total, self.frames + other.frames)

    def removed_from(self, features: torch.Tensor) -> torch.Tensor:
        return features - torch.from_numpy(self.total / self.frames).to(features)


def compute_features(
    samples: np.ndarray, config: FeatureConfig
) -> tuple[torch.Tensor, SpeakerMean]:
    """float32[samples] in −1..1 → float32[frames, size] before normalisation, and their mean.

    The mean leaves out quiet frames, so that it does not depend on how long the pauses are.
    """
    cepstra = compute_cepstra(samples, config)
    deltas = compute_deltas(cepstra.T).T
    if config.size == 39:
        level, statics = cepstra[:, 0] / math.sqrt(MEL_BINS), cepstra
        features = torch.cat([statics, deltas, compute_deltas(deltas.T).T], dim=1)
    else:
        level, statics = cepstra[:, 0], cepstra[:, 1:]
        features = torch.cat([statics, deltas[:, 1:], deltas[:, :1]], dim=1)
    speech = statics[level >= np.quantile(level.numpy(), 0.99) - SPEECH_RANGE]
    total = np.zeros(config.size)
    total[: speech.shape[1]] = speech.double().sum(0).numpy()
    return features, SpeakerMean(total, len(speech))


def compute_cepstra(samples: np.ndarray, config: FeatureConfig) -> torch.Tensor:
    """float32[frames, 13]. Column 0 is c0 for 39 values and log power for 25."""
    shift, window = int(config.rate * FRAME_SHIFT), int(config.rate * FRAME_LENGTH)
    if len(samples) < window:
        raise InputError(
            f"too short: {1000 * len(samples) / config.rate:.0f} ms, "
            f"and one frame takes {1000 * FRAME_LENGTH:.0f} ms"
        )
    blocks = []
    span = (BLOCK_FRAMES - 1) * shift + window
    for start in range(0, len(samples) - window + 1, BLOCK_FRAMES * shift):
        block = samples[start : start + span] * np.float32(32768)
        block += dither(span)[: len(block)]
        blocks.append(
            kaldi.mfcc(
                torch.from_numpy(block)[None],
                sample_frequency=config.rate,
                num_mel_bins=MEL_BINS,
                use_energy=config.size == 25,
            )
        )
    return torch.cat(blocks)


@cache
def dither(length: int) -> np.ndarray:
    """Noise of one 16-bit step keeps the log of digital silence sane. It is the same every run."""
    return np.random.RandomState(0).standard_normal(length).astype(np.float32)
