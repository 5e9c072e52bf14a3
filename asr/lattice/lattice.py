"""The word lattice, and the paths through it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

PAUSE = -1
ARC = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),
        ("word", np.int32),  # index into `Lattice.words`, or PAUSE
        ("acoustic", np.float32),  # −log p(frames | states), unscaled
        ("language", np.float32),  # −log p(word | history)
        ("other", np.float32),  # transitions, pauses and pronunciations
    ]
)


@dataclass(frozen=True)
class Weights:
    """cost = acoustic / lm_weight + language + other, plus word_cost for each word."""

    lm_weight: float = 14.0
    word_cost: float = 0.0


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Lattice:
    """One path for each word sequence and segmentation.

    Nodes are in order of time, from the start, node 0, to the end, the last. Arcs are sorted by
    source. Those into the end take no time, and carry the cost of ending the sentence.
    The graph moves costs between neighbouring words, so `other` is exact only along whole paths.
    """

    arcs: np.ndarray  # ARC[arcs]
    frames: np.ndarray  # int32[nodes]: the frames before each node
    words: Sequence[str]
    frame_shift: float
    weights: Weights = Weights()
    partial: bool = False  # no path reached the end of a sentence, so the paths just stop

    @classmethod
    def silent(
        cls, frames: int, frame_shift: float, weights: Weights, partial: bool = False
    ) -> "Lattice":
        """One pause that costs nothing."""
        arcs = np.array([(0, 1, PAUSE, 0, 0, 0), (1, 2, PAUSE, 0, 0, 0)], ARC)
        return cls(arcs, np.array([0, frames, frames], np.int32), [], frame_shift, weights, partial)

    def costs(self, weights: Weights | None = None) -> np.ndarray:
        """float64[arcs], under the weights of the search unless others are given."""
        weights, arcs = weights or self.weights, self.arcs
        costs = arcs["acoustic"].astype(np.float64) / weights.lm_weight + arcs["language"]
        return costs + arcs["other"] + weights.word_cost * (arcs["word"] != PAUSE)

    def best_path(self, weights: Weights | None = None) -> np.ndarray:
        """The cheapest path's indices into `arcs`. A tie goes to the earlier arcs."""
        return cheapest_path(self.arcs, self.costs(weights), len(self.frames))

    def best_words(self, weights: Weights | None = None) -> list[Word]:
        arcs = self.arcs[self.best_path(weights)]
        arcs = arcs[arcs["word"] != PAUSE]
        starts, ends = (self.frames[arcs[end]] * self.frame_shift for end in ("source", "target"))
        return [
            Word(self.words[word], round(start, 3), round(end, 3))
            for word, start, end in zip(arcs["word"], starts.tolist(), ends.tolist(), strict=True)
        ]

    def total_cost(self, weights: Weights | None = None) -> float:
        """−log Σ exp(−cost) over all paths."""
        return float(-sum_paths(self.arcs, self.costs(weights), len(self.frames)))

    def oracle_errors(self, reference: Sequence[str]) -> int:
        """The fewest substitutions, deletions and insertions that any path makes."""
        numbers = {word: number for number, word in enumerate(self.words)}
        wanted = np.array([numbers.get(word, len(numbers)) for word in reference], np.int32)
        return int(fewest_errors(self.arcs, len(self.frames), wanted))


def join_lattices(parts: Sequence[Lattice]) -> Lattice:
    """The lattices of consecutive stretches of audio as one. Each part's end starts the next."""
    if len(parts) == 1:
        return parts[0]
    words = sorted({word for part in parts for word in part.words})
    numbers = {word: number for number, word in enumerate(words)}
    arcs, frames, nodes = [], [np.zeros(1, np.int32)], 0
    for part in parts:
        moved = part.arcs.copy()
        moved["source"] += nodes
        moved["target"] += nodes
        moved["word"] = np.array([*(numbers[word] for word in part.words), PAUSE])[moved["word"]]
        arcs.append(moved)
        frames.append(part.frames[1:] + frames[-1][-1])
        nodes += len(part.frames) - 1
    first, partial = parts[0], any(part.partial for part in parts)
    return Lattice(
        np.concatenate(arcs),
        np.concatenate(frames),
        words,
        first.frame_shift,
        first.weights,
        partial,
    )


@njit(cache=True, nogil=True)
def cheapest_path(arcs: np.ndarray, costs: np.ndarray, nodes: int) -> np.ndarray:
    remaining, choices = np.full(nodes, np.inf), np.full(nodes, -1)
    remaining[-1] = 0
    for index in range(len(arcs) - 1, -1, -1):
        source, cost = arcs[index].source, costs[index] + remaining[arcs[index].target]
        # The margin lets arc order, not rounding, choose between homophones that tie.
        if cost <= remaining[source] + 1e-6:
            remaining[source], choices[source] = cost, index
    path, node = [], 0
    while choices[node] >= 0:
        path.append(choices[node])
        node = arcs[choices[node]].target
    return np.array(path, np.int64)


@njit(cache=True, nogil=True)
def sum_paths(arcs: np.ndarray, costs: np.ndarray, nodes: int) -> float:
    log_probs = np.full(nodes, -np.inf)
    log_probs[0] = 0
    for index, arc in enumerate(arcs):
        arriving = log_probs[arc.source] - costs[index]
        log_probs[arc.target] = np.logaddexp(log_probs[arc.target], arriving)
    return log_probs[-1]


@njit(cache=True, nogil=True)
def fewest_errors(arcs: np.ndarray, nodes: int, reference: np.ndarray) -> int:
    """errors[node, k]: the least edit distance of a path to the node from the first k words."""
    errors = np.full((nodes, len(reference) + 1), 1 << 30, np.int32)
    errors[0] = np.arange(len(reference) + 1)
    for arc in arcs:
        before, after = errors[arc.source], errors[arc.target]
        for k in range(len(reference) + 1):
            least = min(after[k], before[k] + (arc.word != PAUSE))
            if k:
                least = min(least, after[k - 1] + 1, before[k - 1] + (arc.word != reference[k - 1]))
            after[k] = least
    return errors[-1, -1]
