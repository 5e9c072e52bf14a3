"""How widely to search."""

import math
from dataclasses import astuple, dataclass, field, replace

from asr.errors import InputError
from asr.lattice.lattice import Weights

WIDER = 1.25
FIRST_PASS = (10.0, 2000, 4.0)


@dataclass(frozen=True)
class SearchOptions:
    """Beams are costs on the language model's scale, as in Kaldi."""

    beam: float = 13.0
    max_active: int = 7000
    lattice_beam: float = 6.0
    weights: Weights = field(default_factory=Weights)

    def __post_init__(self) -> None:
        positive = {
            "beam": self.beam,
            "max-active": self.max_active,
            "lattice-beam": self.lattice_beam,
            "lm-weight": self.weights.lm_weight,
        }
        for name, value in positive.items():
            if not 1e-3 <= value <= 1e9:
                raise InputError(f"{name} must lie between 0.001 and 1e9, not {value}")
        for name, value in (("word", self.weights.word_cost), ("oov", self.weights.oov_cost)):
            if not math.isfinite(value):
                raise InputError(f"{name}-cost must be a number, not {value}")

    def narrower(self) -> "SearchOptions":
        """For the first pass of a model that adapts, which need only be roughly right."""
        beam, max_active, lattice_beam = map(min, FIRST_PASS, astuple(self))
        return SearchOptions(beam, int(max_active), lattice_beam, self.weights)

    def wider(self) -> "SearchOptions":
        """For a second try at speech that is in doubt."""
        beam = min(WIDER * self.beam, 1e9)
        return replace(self, beam=beam, max_active=min(3 * self.max_active, 10**9))
