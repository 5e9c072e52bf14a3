"""What the graph, the search and the recogniser need from any acoustic model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import Topology

if TYPE_CHECKING:
    from asr.acoustic.terms import Terms

AnyTopology = Topology | TokenTopology


@dataclass(frozen=True)
class Scores:
    """An utterance as the search sees it."""

    log_probs: Any  # float32[frames, columns]: a numpy array, or a torch tensor on a GPU
    frame_shift: float

    def on_host(self) -> np.ndarray:
        own = self.log_probs
        return own if isinstance(own, np.ndarray) else own.cpu().numpy()

    def tops_on_host(self) -> np.ndarray:
        """Enough to give each frame's highest score: from a GPU, only that one column comes."""
        own = self.log_probs
        return own if isinstance(own, np.ndarray) else own.amax(1, keepdim=True).cpu().numpy()


class Visits(NamedTuple):
    """What a first pass found in a piece: the probability that a frame took a column."""

    frames: np.ndarray  # int[visits]
    columns: np.ndarray  # int[visits]
    weights: np.ndarray  # float32[visits]

    @classmethod
    def along(cls, columns: np.ndarray) -> "Visits":
        """Those of one path."""
        return cls(np.arange(len(columns)), columns, np.ones(len(columns), np.float32))


class AcousticModel(Protocol):
    @property
    def topology(self) -> AnyTopology:
        """The units that words are written in, and their way to score columns."""

    @property
    def rate(self) -> int:
        """The sampling rate that the model listens at."""

    @property
    def frame_shift(self) -> float:
        """Seconds from one frame to the next."""

    @property
    def lag(self) -> float:
        """Seconds by which a unit's frames come after its sound."""

    @property
    def overhang(self) -> float:
        """Seconds that a word goes on for after its last unit's frames, unless another begins."""

    @property
    def usual_weight(self) -> float:
        """A language-model weight that suits the scale of its scores."""

    @property
    def adapts(self) -> bool:
        """Whether a first pass over a speaker's pieces, given to `adapt`, improves their scores."""

    def adapt(self, batch: Sequence[tuple[Any, Visits]], state: Any) -> Any:
        """A better state of the speaker of these features."""

    def analyse(self, batch: Sequence[np.ndarray]) -> Sequence[tuple[Any, Any]]:
        """For each piece of speech, its features and what it tells of its speaker.

        The states of one speaker's pieces add up with `+`. A model that needs none gives None.
        """

    def score(self, batch: Sequence[tuple[Any, Any]]) -> list[Scores]:
        """The log-likelihoods of each piece's features, given a state of its speaker."""


@runtime_checkable
class ScoresSingly(Protocol):
    """An acoustic model that can score one column of one frame without the others: a GMM."""

    def terms(self, pieces: Sequence[Any], state: Any, step: int) -> "Terms":
        """For one speaker's features, end to end. Each of their rows is a frame."""
