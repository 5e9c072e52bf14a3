"""Choosing among a lattice's paths: those near the best, the best few, and one sentence's."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.lattice.lattice import PAUSE, Lattice, Spell, Word
from asr.lm.ngram import split_member

TOLERANCE = 1e-3  # for rounding, so that the best path is never pruned


class Hypothesis(NamedTuple):
    words: list[Word]
    cost: float
    arcs: np.ndarray  # indices, pauses included


class Labels(NamedTuple):
    """Arcs by what they read as, in any letter case: an OOV may spell a known or a listed word."""

    of_arcs: np.ndarray  # int32[arcs]: an index into `texts`, or PAUSE
    texts: list[str]
    unknown: np.ndarray  # bool[arcs]: an OOV that spells no known word


def label_arcs(lattice: Lattice, spell: Spell | None = None) -> Labels:
    numbers: dict[str, int] = {}
    texts: list[str] = []

    def number(text: str) -> int:
        if (found := numbers.setdefault(text.lower(), len(texts))) == len(texts):
            texts.append(text)
        return found

    plain = [number(split_member(word)[1]) for word in lattice.words]
    labels = np.array([*plain, PAUSE], np.int32)[lattice.arcs["word"]]
    unknown = lattice.is_oov.copy()
    if lattice.spellings:
        oovs = np.flatnonzero(unknown)
        spans, owners = lattice.distinct_spans(oovs)
        read: dict[object, tuple[int, bool]] = {}  # by units
        keys = [ways[0].units if (ways := lattice.spellings.get(own)) else own for own in spans]
        for key, span in zip(keys, spans, strict=True):
            if key not in read:
                word = lattice.word_at(span, spell)
                read[key] = number(word.text), word.status == "oov" or key is span
        labels[oovs], unknown[oovs] = np.reshape([read[key] for key in keys], (-1, 2))[owners].T
    return Labels(labels, texts, unknown)


def excess_costs(lattice: Lattice) -> np.ndarray:
    """float64[arcs]: how much more the cheapest path through each arc costs than the best path."""
    (before, after), arcs = lattice.distances(), lattice.arcs
    return before[arcs["source"]] + lattice.costs() + after[arcs["target"]] - before[-1]


def prune(lattice: Lattice, beam: float) -> Lattice:
    """Keep the arcs that lie on a path within `beam` of the best."""
    return with_only(lattice, np.flatnonzero(excess_costs(lattice) <= beam + TOLERANCE))


def with_only(lattice: Lattice, kept: np.ndarray) -> Lattice:
    """The arcs with these indices, and the nodes, words and spellings that they use."""
    arcs = lattice.arcs[kept]
    nodes, used = np.union1d(arcs["source"], arcs["target"]), np.union1d(arcs["word"], [PAUSE])
    spans = lattice.distinct_spans(kept[lattice.is_oov[kept]])[0] if lattice.spellings else []
    arcs["source"], arcs["target"] = (nodes.searchsorted(arcs[e]) for e in ("source", "target"))
    arcs["word"] = used.searchsorted(arcs["word"]) - 1
    numbers = {word: number for number, word in enumerate(used[1:].tolist())}
    spelt = (span for span in spans if span in lattice.spellings)
    spellings = {(numbers[own[0]], *own[1:]): lattice.spellings[own] for own in spelt}
    words = [lattice.words[word] for word in used[1:].tolist()]
    frames = lattice.frames[nodes]
    return replace(lattice, arcs=arcs, frames=frames, words=words, spellings=spellings)


def sentences(lattice: Lattice) -> Iterator[Lattice]:
    """The pieces of speech that a recording's lattice was joined from. They keep their times."""
    arcs = lattice.arcs
    is_end = (arcs["word"] == PAUSE) & (arcs["language"] != 0)
    reach = np.maximum.accumulate(arcs["target"])
    firsts = np.flatnonzero(arcs["source"][1:] == reach[:-1]) + 1  # no arc passes their sources
    firsts = firsts[np.isin(arcs["source"][firsts], arcs["target"][is_end])]
    if not len(firsts):
        yield lattice
        return
    for first, end in pairwise([0, *firsts.tolist(), len(arcs)]):
        yield with_only(lattice, np.arange(first, end))


def n_best(lattice: Lattice, n: int, spell: Spell | None = None) -> list[Hypothesis]:
    """The cheapest path of each of the `n` cheapest distinct word sequences, the best first."""
    after, last = lattice.distances()[1], len(lattice.frames) - 1
    arcs, labels = lattice.arcs, label_arcs(lattice, spell).of_arcs.tolist()
    # What taking an arc adds to the cost of the best path that remains: A*'s exact estimate.
    losses = (lattice.costs() + after[arcs["target"]] - after[arcs["source"]]).round(6).tolist()
    offsets, targets = arcs["source"].searchsorted(np.arange(last + 2)).tolist(), arcs["target"]
    prefixes: dict[tuple[int, int], int] = {}
    seen: set[tuple[int, int]] = set()
    trail: list[tuple[int, int]] = []  # an arc, and the place of the one before it
    found: list[Hypothesis] = []
    queue = [(0.0, 0, -1, -1, 0)]  # loss, −node (so that ties go on), arc, place before, prefix
    while queue and len(found) < n:
        loss, node, arc, earlier, prefix = heapq.heappop(queue)
        if (node := -node, prefix) in seen:
            continue
        seen.add((node, prefix))
        trail.append((arc, earlier))
        place = len(trail) - 1
        for arc in range(offsets[node], offsets[node + 1]):
            key, longer = (prefix, labels[arc]), prefix
            if labels[arc] != PAUSE:
                longer = prefixes.setdefault(key, len(prefixes) + 1)
            heapq.heappush(queue, (loss + losses[arc], -int(targets[arc]), arc, place, longer))
        if node == last:
            backwards = []
            while place:
                arc, place = trail[place]
                backwards.append(arc)
            path = np.array(backwards[::-1], np.int64)
            found.append(Hypothesis(lattice.words_on(path, spell), float(after[0]) + loss, path))
    return found
