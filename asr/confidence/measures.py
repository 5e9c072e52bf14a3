"""The two measures of Yamamoto, Kikui and Sagisaka's paper, which need only a lattice."""

import math

import numpy as np

from asr.lattice.lattice import PAUSE, Lattice, Spell
from asr.lattice.paths import Labels, excess_costs, label_arcs
from asr.lattice.posteriors import generalised_costs, gwpp


def oov_margin(lattice: Lattice, spell: Spell | None = None) -> float:
    """The cost of the best path with an OOV, less that of the best path: 0 if that has one.

    An OOV that spells a known word does not count. With no other, the margin is infinite.
    """
    return margin_of(excess_costs(lattice), label_arcs(lattice, spell))


def margin_of(excess: np.ndarray, labels: Labels) -> float:
    return max(0.0, round(float(excess[labels.unknown].min(initial=math.inf)), 4))


def word_gwpps(
    lattice: Lattice, spell: Spell | None = None, acoustic: float = 1.0, language: float = 1.0
) -> np.ndarray:
    """float64[words of the best path], with these exponents. An utterance's is their product."""
    path, costs = lattice.best_path(), generalised_costs(lattice, acoustic, language)
    words = path[lattice.arcs["word"][path] != PAUSE]
    return gwpp(lattice, words, label_arcs(lattice, spell).of_arcs, costs)
