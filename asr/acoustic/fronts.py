"""What a hybrid's network listens to: log mel energies, or a frozen encoder's inner layers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from asr.acoustic.ctc import LEAST_SECONDS, Encode
from asr.audio.features import FILTERBANK, FeatureConfig, compute_features
from asr.audio.speaker import Normaliser, SpeakerMoments

SPREAD = 3.0  # the standard deviation of a log mel energy in speech
PAUSE = -2.0  # what digital silence is heard as, in those deviations
LONGEST_FRAME = 0.04  # seconds; a phone takes a frame at least


@dataclass(frozen=True)
class Filterbank:
    """Normalised by speaker. The network takes `stride` frames at a time."""

    rate: int
    device: str = "cpu"
    size = FILTERBANK
    stride, repeat = 3, 1

    @property
    def step(self) -> int:
        """Samples from one input frame to the next."""
        return FeatureConfig(self.size, self.rate).shift

    @property
    def frame_shift(self) -> float:
        """Of the network's frames, in seconds."""
        return self.step * self.stride / self.rate

    def analyse(self, batch: Sequence[np.ndarray]) -> Sequence[tuple[Any, Any]]:
        return compute_features(batch, FeatureConfig(self.size, self.rate), self.device)

    def inputs(self, energies: torch.Tensor, speaker: SpeakerMoments) -> torch.Tensor:
        """float32[frames, size]"""
        normaliser = Normaliser(self.size, np.full(self.size, SPREAD**2))
        return (normaliser.apply(energies, speaker) / SPREAD).nan_to_num(PAUSE)

    def facts(self) -> dict[str, Any]:
        return {"rate": self.rate}


@dataclass(frozen=True)
class FrozenEncoder:
    """The network makes `repeat` frames of each of the encoder's."""

    name: str  # on the hub, or a folder
    fingerprint: str
    layers: tuple[int, ...]
    rate: int
    step: int
    size: int
    encode: Encode
    stride = 1

    @property
    def repeat(self) -> int:
        return math.ceil(self.step / self.rate / LONGEST_FRAME - 1e-9)

    @property
    def frame_shift(self) -> float:
        return self.step / self.repeat / self.rate

    def analyse(self, batch: Sequence[np.ndarray]) -> Sequence[tuple[Any, Any]]:
        return [(samples, None) for samples in batch]

    def inputs(self, samples: np.ndarray, speaker: None) -> torch.Tensor:
        """float32[frames, size]. A last frame that is not whole is left out."""
        missing = max(0, round(LEAST_SECONDS * self.rate) - len(samples))
        outputs = self.encode(np.pad(samples, (0, missing)))
        return torch.from_numpy(outputs[: max(1, len(samples) // self.step)])

    def facts(self) -> dict[str, Any]:
        return {"encoder": self.name, "fingerprint": self.fingerprint, "layers": self.layers}


Front = Filterbank | FrozenEncoder
