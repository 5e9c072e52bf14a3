"""MFCCs with deltas."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import torch
from torchaudio.compliance import kaldi
from torchaudio.functional import compute_deltas

from asr.audio.speaker import SpeakerMoments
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

    @property
    def statics(self) -> int:
        return 13 if self.size == 39 else 12


def compute_features(
    samples: np.ndarray, config: FeatureConfig
) -> tuple[torch.Tensor, SpeakerMoments]:
    """float32[samples] in −1..1 → float32[frames, size] before normalisation, and their moments.

    Those leave out quiet frames, so that they do not depend on how long the pauses are.
    """
    cepstra = compute_cepstra(samples, config)
    deltas = compute_deltas(cepstra.T).T
    if config.size == 39:
        level = cepstra[:, 0] / math.sqrt(MEL_BINS)
        features = torch.cat([cepstra, deltas, compute_deltas(deltas.T).T], dim=1)
    else:
        level = cepstra[:, 0]
        features = torch.cat([cepstra[:, 1:], deltas[:, 1:], deltas[:, :1]], dim=1)
    speech = features[level >= np.quantile(level.numpy(), 0.99) - SPEECH_RANGE].double()
    sums = torch.stack([speech.sum(0), speech.square().sum(0)])
    return features, SpeakerMoments(sums.numpy(), len(speech))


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
