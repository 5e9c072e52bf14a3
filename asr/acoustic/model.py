"""What the graph, the search and the recogniser need from any acoustic model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from asr.acoustic.topology import Topology

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Scores:
    """An utterance as the search sees it."""

    log_probs: np.ndarray  # float32[frames, columns]
    frame_shift: float


class AcousticModel(Protocol):
    @property
    def topology(self) -> Topology:
        """The units that words are written in, and their way to score columns."""

    @property
    def rate(self) -> int:
        """The sampling rate that the model listens at."""

    @property
    def frame_shift(self) -> float:
        """Seconds from one frame to the next."""

    def speaker_state(self, samples: np.ndarray) -> Any:
        """What these samples tell of the speaker. States of one speaker add up with `+`."""

    def features(self, samples: np.ndarray, speaker: Any = None) -> "torch.Tensor":
        """float32[frames, size]. With no `speaker` state, the samples stand for the speaker."""

    def score(self, features: "torch.Tensor") -> Scores:
        """Log-likelihoods of any stretch of frames."""
