"""What the graph, the search and the recogniser need from any acoustic model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from asr.acoustic.topology import Topology

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Scores:
    """An utterance as the search sees it."""

    log_probs: Any  # float32[frames, columns]: a numpy array, or a torch tensor on a GPU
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

    def count_frames(self, samples: np.ndarray) -> int:
        """Raises `InputError` for audio that is too short."""

    def analyse(self, batch: Sequence[np.ndarray]) -> Sequence[tuple["torch.Tensor", Any]]:
        """For each utterance, float32[frames, size] features and what it tells of its speaker.

        The states of one speaker's utterances add up with `+`.
        """

    def score(self, batch: Sequence[tuple["torch.Tensor", Any]]) -> list[Scores]:
        """The log-likelihoods of each stretch of features, given a state of its speaker."""
