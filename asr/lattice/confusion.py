"""Confusion networks and minimum-risk decoding, by the recursion of Xu, Povey, Mangu and Zhu."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.compiling import depends_on, njit
from asr.lattice.lattice import PAUSE, Lattice, Spell, Word, summed_ways
from asr.lattice.paths import Labels, label_arcs, sentences

NUDGE = 1e-5  # a word that is not in the hypothesis takes an empty slot rather than none
ROUNDS = 10
LEAST = 1e-4


class Network(NamedTuple):
    """Slot 2i + 1 is that of a hypothesis's word i, and the even ones lie between words."""

    probabilities: np.ndarray  # float64[slots, labels + 1]; the last column is for no word
    arcs: np.ndarray  # int32[slots, labels + 1]: the likeliest arc with that label in that slot
    risk: float  # bounds the hypothesis's expected word errors from above


def align_paths(lattice: Lattice, labels: Labels, words: np.ndarray, costs: np.ndarray) -> Network:
    """Align all paths at once to the hypothesis `words`, which are labels."""
    slots = np.full(2 * len(words) + 1, PAUSE, np.int32)
    slots[1::2] = words
    nodes, count = len(lattice.frames), len(labels.texts)
    return Network(*gather_slots(lattice.arcs, labels.of_arcs, costs, nodes, slots, count))


def confusion_network(
    lattice: Lattice, spell: Spell | None = None
) -> list[list[tuple[Word | None, float]]]:
    """Each slot's words and probabilities, the likeliest first. None stands for no word.

    The first of every slot make up the transcript with the fewest expected errors.
    """
    slots = []
    for part in sentences(lattice):
        labels, costs = label_arcs(part, spell), part.costs()
        words = labels.of_arcs[part.best_path()]
        for _ in range(ROUNDS):
            network = align_paths(part, labels, words := words[words != PAUSE], costs)
            better = network.probabilities.argmax(axis=1)
            better = better[better < len(labels.texts)]
            if np.array_equal(better, words):
                break
            words = better
        for shares, arcs in zip(network.probabilities, network.arcs, strict=True):
            if shares[PAUSE] < 1 - LEAST:
                likely = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= LEAST)]
                heard = (part.words_on(arcs[[n]], spell) if arcs[n] >= 0 else [] for n in likely)
                pairs = zip(heard, shares[likely].tolist(), strict=True)
                slots.append([(own[0] if own else None, share) for own, share in pairs])
    return slots


def minimum_risk_words(lattice: Lattice, spell: Spell | None = None) -> list[Word]:
    """They may come from different paths, so a word starts no sooner than the last one ends."""
    words: list[Word] = []
    for word in filter(None, (slot[0][0] for slot in confusion_network(lattice, spell))):
        start = max(word.start, words[-1].end if words else 0)
        words.append(replace(word, start=start, end=max(start, word.end)))
    return words


@njit(nogil=True, forceinline=True, _nrt=False)
def extend_row(
    before: np.ndarray, label: int, slots: np.ndarray, row: np.ndarray, ways: np.ndarray
) -> None:
    """Edit distances after an arc, whose label fills a slot (0) or none (1), or skips one (2)."""
    extra = 0.0 if label == PAUSE else 1 + NUDGE
    row[0], ways[0] = before[0] + extra, 1
    for at in range(1, len(row)):
        least, way = before[at - 1] + (label != slots[at - 1]), 0
        if before[at] + extra < least:
            least, way = before[at] + extra, 1
        if row[at - 1] + (slots[at - 1] != PAUSE) < least:
            least, way = row[at - 1] + (slots[at - 1] != PAUSE), 2
        row[at], ways[at] = least, way


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.lattice")
def gather_slots(
    arcs: np.ndarray, labels: np.ndarray, costs: np.ndarray, nodes: int, slots: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """errors[node, k] is the mean edit distance of the paths to a node from the first k slots."""
    (before, after), width = summed_ways(arcs, costs, nodes), len(slots) + 1
    errors, row = np.zeros((nodes, width)), np.empty(width)
    shares, ways = np.zeros(len(arcs)), np.empty((len(arcs), width), np.int8)
    errors[0, 1:] = np.cumsum(slots != PAUSE)
    for index, arc in enumerate(arcs):
        if before[arc.source] + after[arc.target] < np.inf:
            shares[index] = np.exp(before[arc.target] - before[arc.source] - costs[index])
        extend_row(errors[arc.source], labels[index], slots, row, ways[index])
        for at in range(width):
            errors[arc.target, at] += shares[index] * row[at]
    risk, flows = errors[-1, -1], np.zeros((nodes, width))
    found, most = np.zeros((len(slots), n + 1)), np.zeros((len(slots), n + 1))
    chosen = np.full((len(slots), n + 1), -1, np.int32)
    flows[-1, -1] = 1
    for index in range(len(arcs) - 1, -1, -1):
        arc, label, flow = arcs[index], labels[index], 0.0
        for at in range(width - 1, -1, -1):
            flow += shares[index] * flows[arc.target, at]
            if not flow or ways[index, at] == 2:
                continue
            if ways[index, at] == 0 and label != PAUSE:
                found[at - 1, label] += flow
                if flow > most[at - 1, label]:
                    most[at - 1, label], chosen[at - 1, label] = flow, index
            flows[arc.source, at - 1 + ways[index, at]] += flow
            flow = 0.0
    found[:, n] = np.maximum(1 - found.sum(axis=1), 0)
    return found, chosen, risk
