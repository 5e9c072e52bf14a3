"""The word lattice, and the paths through it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from asr.compiling import njit
from asr.lm.ngram import class_name, split_member

PAUSE = -1
ARC = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),
        ("word", np.int32),  # index into `Lattice.words`, or PAUSE
        ("acoustic", np.float32),  # −log p(frames | states), unscaled
        ("language", np.float32),  # −log p(word | history)
        ("other", np.float32),  # transitions, pauses, pronunciations and OOVs' sub-word costs
        ("boost", np.float32),  # what a list of important words adds
    ]
)


@dataclass(frozen=True)
class Weights:
    """cost = acoustic / lm_weight + language + other + boost, plus word_cost for each word.

    An OOV pays oov_cost as well.
    """

    lm_weight: float = 14.0
    word_cost: float = 0.0
    oov_cost: float = 0.0


@dataclass(frozen=True)
class Alternative:
    text: str  # empty for no word at all
    probability: float


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    status: Literal["ok", "oov", "mismatch"] = "ok"
    units: str | None = None  # of an OOV, as in JH+OW+N+Z(OOV)
    oov_class: str | None = None
    channel: int | None = None  # from 1, where channels are kept apart
    confidence: float | None = None  # that it is right
    alternatives: tuple[Alternative, ...] = ()  # for a word in doubt, the likeliest first
    was: str | None = None  # what stood here before repair
    important: bool = False
    word_class: str | None = None  # the class of the language model that it fills


class Spelling(NamedTuple):
    units: tuple[str, ...]
    cost: float  # beyond the best spelling's


Span = tuple[int, int, int]  # an OOV class's index into `Lattice.words`, and two frames
Spell = Callable[[Sequence[str]], tuple[str, bool]]  # units → text, and whether it is a known word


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
    spellings: Mapping[Span, Sequence[Spelling]] = field(default_factory=dict)  # the best first
    respelt: bool = False  # its OOVs have the second pass's sub-word costs

    @cached_property
    def is_oov(self) -> np.ndarray:
        """bool[arcs]"""
        return np.array([*(bool(class_name(word)) for word in self.words), False])[
            self.arcs["word"]
        ]

    @classmethod
    def silent(
        cls, frames: int, frame_shift: float, weights: Weights, partial: bool = False
    ) -> "Lattice":
        """One pause that costs nothing."""
        arcs = np.array([(0, 1, PAUSE, 0, 0, 0, 0), (1, 2, PAUSE, 0, 0, 0, 0)], ARC)
        return cls(arcs, np.array([0, frames, frames], np.int32), [], frame_shift, weights, partial)

    def costs(self, weights: Weights | None = None) -> np.ndarray:
        """float64[arcs], under the weights of the search unless others are given."""
        weights, arcs = weights or self.weights, self.arcs
        costs = arcs["acoustic"].astype(np.float64) / weights.lm_weight + arcs["language"]
        costs += arcs["other"] + arcs["boost"] + weights.word_cost * (arcs["word"] != PAUSE)
        return costs + weights.oov_cost * self.is_oov if weights.oov_cost else costs

    def best_path(self, weights: Weights | None = None) -> np.ndarray:
        """The cheapest path's indices into `arcs`. A tie goes to the earlier arcs."""
        return cheapest_path(self.arcs, self.costs(weights), len(self.frames))

    def best_words(self, weights: Weights | None = None, spell: Spell | None = None) -> list[Word]:
        """Without `spell`, which a graph has, an OOV's text is its units."""
        return self.words_on(self.best_path(weights), spell)

    def words_on(self, path: np.ndarray, spell: Spell | None = None) -> list[Word]:
        return [self.word_at(span, spell) for span in self.spans(path) if span[0] != PAUSE]

    def spans(self, chosen: np.ndarray) -> list[Span]:
        arcs = self.arcs[chosen]
        starts, ends = (self.frames[arcs[end]].tolist() for end in ("source", "target"))
        return list(zip(arcs["word"].tolist(), starts, ends, strict=True))

    def distinct_spans(self, chosen: np.ndarray) -> tuple[list[Span], np.ndarray]:
        """Those of the chosen arcs, and each arc's place among them."""
        arcs, width = self.arcs[chosen], int(self.frames[-1]) + 1
        keys = arcs["word"].astype(np.int64) * width + self.frames[arcs["source"]]
        keys = keys * width + self.frames[arcs["target"]]
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        return self.spans(chosen[firsts]), owners

    def word_at(self, span: Span, spell: Spell | None = None) -> Word:
        text, start, end = self.words[span[0]], *(round(f * self.frame_shift, 3) for f in span[1:])
        if span not in self.spellings:
            name, text = split_member(text)
            return Word(text, start, end, word_class=name)
        units = self.spellings[span][0].units
        marked = "+".join(units) + "(OOV)"
        spelt, known = spell(units) if spell else (marked, False)
        if known:
            return Word(spelt, start, end)
        return Word(spelt, start, end, "oov", marked, class_name(text))

    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """float64[nodes] twice: the cost of the cheapest way from the start, and to the end."""
        return cheapest_ways(self.arcs, self.costs(), len(self.frames))

    def total_cost(self, weights: Weights | None = None) -> float:
        """−log Σ exp(−cost) over all paths."""
        return float(summed_ways(self.arcs, self.costs(weights), len(self.frames))[0][-1])

    def oracle_errors(self, reference: Sequence[str]) -> int:
        """The fewest substitutions, deletions and insertions that any path makes."""
        numbers = {word: number for number, word in enumerate(self.words)}
        wanted = np.array([numbers.get(word, len(numbers)) for word in reference], np.int32)
        return int(fewest_errors(self.arcs, len(self.frames), wanted))


def join_lattices(parts: Sequence[Lattice], starts: Sequence[int]) -> Lattice:
    """The lattices of consecutive stretches of audio as one. Each part's end starts the next.

    `starts` has the frames before each part; the first is 0.
    """
    if len(parts) == 1:
        return parts[0]
    words = sorted({word for part in parts for word in part.words})
    numbers = {word: number for number, word in enumerate(words)}
    arcs, frames, nodes = [], [np.zeros(1, np.int32)], 0
    spellings = {}
    for part, before in zip(parts, starts, strict=True):
        frames[-1][-1] = before
        for (word, start, end), own in part.spellings.items():
            spellings[numbers[part.words[word]], before + start, before + end] = own
        moved = part.arcs.copy()
        moved["source"] += nodes
        moved["target"] += nodes
        moved["word"] = np.array([*(numbers[word] for word in part.words), PAUSE])[moved["word"]]
        arcs.append(moved)
        frames.append(part.frames[1:] + before)
        nodes += len(part.frames) - 1
    first, partial = parts[0], any(part.partial for part in parts)
    return Lattice(
        np.concatenate(arcs),
        np.concatenate(frames),
        words,
        first.frame_shift,
        first.weights,
        partial,
        spellings,
        any(part.respelt for part in parts),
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
def cheapest_ways(arcs: np.ndarray, costs: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    before, after = np.full(nodes, np.inf), np.full(nodes, np.inf)
    before[0] = after[-1] = 0
    for index in range(len(arcs)):
        arc, back = arcs[index], arcs[-1 - index]
        before[arc.target] = min(before[arc.target], before[arc.source] + costs[index])
        after[back.source] = min(after[back.source], after[back.target] + costs[-1 - index])
    return before, after


@njit(cache=True, nogil=True)
def summed_ways(arcs: np.ndarray, costs: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """float64[nodes] twice: −log Σ exp(−cost) over the ways from the start, and to the end."""
    before, after = np.full(nodes, -np.inf), np.full(nodes, -np.inf)
    before[0] = after[-1] = 0
    for index in range(len(arcs)):
        arc, back = arcs[index], arcs[-1 - index]
        arriving, leaving = (
            before[arc.source] - costs[index],
            after[back.target] - costs[-1 - index],
        )
        before[arc.target] = np.logaddexp(before[arc.target], arriving)
        after[back.source] = np.logaddexp(after[back.source], leaving)
    return -before, -after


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
