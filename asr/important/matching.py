"""A list's matches in an utterance's scores, each with what speaks for it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.compiling import depends_on, njit
from asr.graph.decoding import DecodingGraph
from asr.important.margins import RAREST, Evidence, Heard
from asr.important.spotting import Beam, Frames, spot
from asr.important.targets import Targets
from asr.lattice.lattice import Lattice, cheapest_path, cheapest_ways


class Match(NamedTuple):
    entry: int
    form: str
    source: int  # the nodes at which it leaves and joins the lattice
    target: int
    first: int  # its own frames
    last: int
    acoustic: float
    other: float
    loss: float  # what its best path costs beyond the lattice's, before any language cost
    displaced: slice  # of the best path's words
    evidence: Evidence


def unigram_cost(graph: DecodingGraph, form: str) -> float:
    cost = 0.0
    for word in form.split():
        number = graph.numbers.get(word)
        cost += RAREST if number is None else graph.unigram_costs.item(number)
    return min(cost, RAREST)


def find_matches(
    lattice: Lattice, log_probs: np.ndarray, targets: Targets, graph: DecodingGraph, beam: Beam
) -> Iterator[Match]:
    """The best for each form and two frames at which the lattice has nodes."""
    weight, tops = lattice.weights.lm_weight, log_probs.max(axis=1)
    path, best, ways, nodes = anchors(lattice.arcs, lattice.costs(), lattice.frames, tops / weight)
    shares = np.diff(best).astype(np.float32)
    found = spot(targets.trie, log_probs, 1 / weight, shares, targets.units, ways, beam)
    if not len(found):
        return
    words = lattice.words_on(path, graph.spell)
    heard = Heard(
        [word.text.lower() for word in words], targets.spoken, lambda own: unigram_cost(graph, own)
    )
    middles = np.array([word.start + word.end for word in words]) / (2 * lattice.frame_shift)
    found = found[np.argsort(found["cost"], kind="stable")]
    origins, ends, unsure = found["origin"], found["end"], np.append(0, np.cumsum(-tops))
    around = best[ends] - best[origins] - ways.before[origins] - ways.after[ends]
    columns = (found, middles.searchsorted(origins), middles.searchsorted(ends), around)
    columns += (nodes[0, origins], nodes[1, ends], unsure[ends] - unsure[origins])  # type: ignore
    seen, size = set(), len(targets.entries)
    for own, low, high, rest, source, target, doubt in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        _, number, origin, first, last, end, spaces, other, cost = own
        if (key := (targets.owners[number], origin, end, spaces)) not in seen:
            seen.add(key)
            form, loss = targets.forms[number], cost - beam.space * spaces
            place, paid = (source, target, first, last), ((loss + rest - other) * weight, other)
            evidence = heard.evidence(form, low, high, size, spaces, doubt)
            yield Match(key[0], form, *place, *paid, loss, slice(low, high), evidence)


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.lattice", "asr.important.spotting")
def anchors(
    arcs: np.ndarray, costs: np.ndarray, frames: np.ndarray, tops: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Frames, np.ndarray]:
    """The best path; its cost up to each frame; and the best ways to and from each, with nodes.

    That cost is exact at the path's nodes, and between them follows the frames' `tops`.
    """
    before, after = cheapest_ways(arcs, costs, len(frames))
    path, best = cheapest_path(arcs, costs, len(frames)), np.zeros(len(tops) + 1)
    best[1:] = -np.cumsum(tops.astype(np.float64))
    times, rest = np.empty(len(path)), np.empty(len(path))
    for index in range(len(path)):
        node = arcs[path[index]].source
        times[index], rest[index] = frames[node], before[node] - best[frames[node]]
    best += np.interp(np.arange(len(best)), times, rest)
    ways = Frames(np.full(len(best), np.inf), np.full(len(best), np.inf))
    nodes = np.zeros((2, len(best)), np.int64)
    for node, frame in enumerate(frames[:-1]):
        if before[node] - best[frame] < ways.before[frame]:
            ways.before[frame], nodes[0, frame] = before[node] - best[frame], node
        if after[node] - before[-1] + best[frame] < ways.after[frame]:
            ways.after[frame], nodes[1, frame] = after[node] - before[-1] + best[frame], node
    return path, best, ways, nodes
