"""What else the lattice offers in a word's place."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.compiling import njit
from asr.lattice.confusion import Network
from asr.lattice.lattice import PAUSE, Alternative, Lattice, Spell, Word
from asr.lattice.paths import excess_costs

MOST = 4
LEAST = 1e-3  # probability


@dataclass(frozen=True)
class Rivals:
    lattice: Lattice
    network: Network  # of the best path's words
    spell: Spell

    @cached_property
    def spans(self) -> list[tuple[int, int, int]]:
        return [own for own in self.lattice.spans(self.lattice.best_path()) if own[0] != PAUSE]

    @cached_property
    def neighbours(self) -> np.ndarray:
        lattice = self.lattice
        return best_neighbours(lattice.arcs, excess_costs(lattice), len(lattice.frames))

    def of(self, index: int, word: Word, confidence: float) -> tuple[Alternative, ...]:
        """They share no more than the word's `confidence` leaves."""
        lattice, (_, start, end) = self.lattice, self.spans[index]
        slot, arcs = self.network.probabilities[2 * index + 1], self.network.arcs[2 * index + 1]
        likely, shares = np.flatnonzero(slot >= LEAST), defaultdict[str, float](float)
        for label in likely[np.argsort(-slot[likely])[: MOST + 1]].tolist():
            run = run_around(lattice.arcs, lattice.frames, self.neighbours, arcs[label], start, end)
            shares[" ".join(own.text for own in lattice.words_on(run, self.spell))] += slot[label]
        for units, cost in lattice.spellings.get(self.spans[index], ())[1:]:
            sharpness = min(1, lattice.weights.lm_weight)
            shares[self.spell(units)[0]] += shares[word.text] * math.exp(-sharpness * cost)
        others = [
            (share, text) for text, share in shares.items() if text.lower() != word.text.lower()
        ]
        factor = min(1, (1 - confidence) / (sum(share for share, _ in others) or 1))
        best = sorted(others, reverse=True)[:MOST]
        return tuple(Alternative(text, round(float(factor * share), 4)) for share, text in best)


@njit(cache=True, nogil=True)
def best_neighbours(arcs: np.ndarray, excess: np.ndarray, nodes: int) -> np.ndarray:
    """int64[2, nodes]: the best arc into each, and out of it; or −1."""
    best = np.full((2, nodes), -1)
    for index, arc in enumerate(arcs):
        for side, node in enumerate((arc.target, arc.source)):
            if best[side, node] < 0 or excess[index] < excess[best[side, node]]:
                best[side, node] = index
    return best


@njit(cache=True, nogil=True)
def run_around(
    arcs: np.ndarray, frames: np.ndarray, best: np.ndarray, arc: int, start: int, end: int
) -> np.ndarray:
    """The arc, and those on its best path that lie mostly between two frames: "a nice" for "an"."""
    run = [np.int64(arc)] if arc >= 0 else [np.int64(0) for _ in range(0)]
    for side in range(2 if arc >= 0 else 0):
        while True:
            near = best[1, arcs[run[-1]].target] if side else best[0, arcs[run[0]].source]
            if (
                near < 0
                or not 2 * start < frames[arcs[near].source] + frames[arcs[near].target] < 2 * end
            ):
                break
            run.insert(len(run) * side, near)
    return np.array(run)
