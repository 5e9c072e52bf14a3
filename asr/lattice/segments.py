"""From a state lattice to its segments: the best ways through one word or pause."""

from typing import NamedTuple

import numpy as np

from asr.compiling import njit

SEGMENT = np.dtype(
    [
        ("origin", np.int32),  # the nodes at its two boundaries
        ("node", np.int32),
        ("word", np.int32),
        ("rival", np.int32),  # while building: the node's next segment from the same origin
        ("cost", np.float64),  # scaled acoustic cost + graph cost
        ("acoustic", np.float64),
    ]
)


class StateLattice(NamedTuple):
    """What either engine hands on. Node 0 is the start, and each arc leads to a higher node."""

    arcs: np.ndarray  # network.ARC[arcs] between nodes, sorted by target
    log_probs: np.ndarray  # float32[arcs]: the score of the arc's frame; 0 on an epsilon arc
    frames: np.ndarray  # int32[nodes]: the frames before each node, ascending
    final_costs: np.ndarray  # float32[nodes], infinite where no path ends
    partial: bool


class Distances(NamedTuple):
    """Each is float64[nodes]: the cost of the cheapest way."""

    before: np.ndarray  # from the start
    after: np.ndarray  # to an end
    after_boundary: np.ndarray  # to an end, if a word or pause ends here


@njit(cache=True, nogil=True)
def best_costs(lattice: StateLattice, costs: np.ndarray) -> Distances:
    arcs, after = lattice.arcs, lattice.final_costs.astype(np.float64)
    before, after_boundary = np.full(len(after), np.inf), after.copy()
    before[0] = 0
    for index in range(len(arcs)):
        arc = arcs[index]
        before[arc.target] = min(before[arc.target], before[arc.source] + costs[index])
    for index in range(len(arcs) - 1, -1, -1):
        arc = arcs[index]
        onward = costs[index] + after[arc.target]
        after[arc.source] = min(after[arc.source], onward)
        if arc.boundary:
            after_boundary[arc.source] = min(after_boundary[arc.source], onward)
    return Distances(before, after, after_boundary)


def find_segments(
    lattice: StateLattice,
    costs: np.ndarray,
    acoustics: np.ndarray,
    distances: Distances,
    limit: float,
) -> np.ndarray:
    """SEGMENT[n]: for each two boundaries and word, the best way, if on a path within `limit`."""
    pool = np.empty(16 * len(lattice.frames), SEGMENT)
    while (count := fill_pool(lattice, costs, acoustics, distances, limit, pool)) < 0:
        pool = np.empty(4 * len(pool), SEGMENT)
    return pool[:count]


@njit(cache=True, nogil=True)
def fill_pool(
    lattice: StateLattice,
    costs: np.ndarray,
    acoustics: np.ndarray,
    distances: Distances,
    limit: float,
    pool: np.ndarray,
) -> int:
    """Leave the segments at the start of `pool`. Returns how many, or -1 if it is too short.

    Each node holds the segments that are open there, and draws them from the nodes before it.
    """
    arcs, nodes = lattice.arcs, len(lattice.frames)
    before, after, after_boundary = distances
    starts = np.zeros(nodes + 1, np.int64)
    latest = np.full(nodes, -1, np.int64)  # by origin: its newest segment in the pool
    count = 0
    for index in range(len(arcs)):
        arc, first = arcs[index], starts[arcs[index].target]
        opens = arc.boundary or arc.source == 0
        low, high = (0, 1) if opens else (starts[arc.source], starts[arc.source + 1])
        if count + high - low > len(pool):
            return -1
        for earlier in range(low, high):
            origin, word, cost, acoustic = arc.source, arc.word, costs[index], acoustics[index]
            if not opens:
                origin, word = pool[earlier].origin, max(word, pool[earlier].word)
                cost, acoustic = cost + pool[earlier].cost, acoustic + pool[earlier].acoustic
            if before[origin] + cost + after[arc.target] > limit:
                continue
            place = latest[origin]
            while place >= first and pool[place].word != word:
                place = pool[place].rival
            if place < first:
                place, count = count, count + 1
                new = pool[place]
                new.origin, new.node, new.word, new.cost = origin, arc.target, word, np.inf
                new.rival, latest[origin] = latest[origin], place
            if cost < pool[place].cost:
                pool[place].cost, pool[place].acoustic = cost, acoustic
        following = arcs[index + 1].target if index + 1 < len(arcs) else nodes
        for node in range(arc.target, following):
            starts[node + 1] = count
    closed = 0
    for segment in pool[:count]:
        if before[segment.origin] + segment.cost + after_boundary[segment.node] <= limit:
            pool[closed] = segment
            closed += 1
    return closed
