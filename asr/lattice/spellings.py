"""The best few ways to spell each OOV of a state lattice."""

import numpy as np

from asr.compiling import depends_on, njit
from asr.graph.decoding import DecodingGraph
from asr.lattice.arrays import grown
from asr.lattice.lattice import Span, Spelling
from asr.lattice.segments import Distances, StateLattice

KEPT = 3  # spellings of one class between two frames
WAY = np.dtype(
    [
        ("word", "i4"),
        ("start", "i4"),  # frames
        ("end", "i4"),
        ("unit", "i4"),  # the last so far
        ("earlier", "i4"),  # a way whose units are those before it, or −1
        ("node", "i4"),
        ("hash", "i8"),  # of all its units
        ("cost", "f8"),  # from the lattice's start; once it has ended, of the whole path
    ]
)


def find_spellings(
    states: StateLattice,
    costs: np.ndarray,
    distances: Distances,
    limit: float,
    graph: DecodingGraph,
) -> dict[Span, list[Spelling]]:
    """By the graph's word number. Each is ranked by the best whole path that spells it so."""
    ways = trace_ways(states, costs, distances, limit, graph.classes)
    totals = ways["cost"] + distances.after_boundary[ways["node"]]
    ended = np.flatnonzero(totals <= limit)
    ended = ended[np.argsort(totals[ended], kind="stable")]
    chosen: dict[Span, dict[int, int]] = {}
    for way, (word, start, end, sound) in zip(
        ended.tolist(), ways[ended][["word", "start", "end", "hash"]].tolist(), strict=True
    ):
        if len(own := chosen.setdefault((word, start, end), {})) < KEPT:
            own.setdefault(sound, way)
    units, earlier = ways["unit"], ways["earlier"]

    def spelling(way: int, best: int) -> Spelling:
        names, cost = [], round(float(totals[way] - totals[best]), 3)
        while way >= 0:
            if units[way] >= 0:
                names.append(graph.units[units[way]])
            way = earlier[way]
        return Spelling(tuple(names[::-1]), cost)

    ranked = ((span, list(own.values())) for span, own in chosen.items())
    return {span: [spelling(way, own[0]) for way in own] for span, own in ranked}


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.arrays", "asr.lattice.segments")
def trace_ways(
    lattice: StateLattice,
    costs: np.ndarray,
    distances: Distances,
    limit: float,
    classes: np.ndarray,
) -> np.ndarray:
    """WAY[n]: for each node inside an OOV, class and start, the best distinct spellings."""
    arcs, nodes = lattice.arcs, len(lattice.frames)
    ways, starts, count = np.empty(1024, WAY), np.zeros(nodes + 1, np.int64), 0
    for index in range(len(arcs)):
        arc, first = arcs[index], starts[arcs[index].target]
        low, high = starts[arc.source], starts[arc.source + 1]
        if arc.boundary:
            low, high = 0, int(arc.word >= 0 and classes[arc.word])
        if count + high - low > len(ways):
            ways = grown(ways, count + high - low)
        for source in range(low, high):
            new = ways[count]
            if arc.boundary:
                new.word, new.start = arc.word, lattice.frames[arc.source]
                new.unit, new.earlier, new.hash = -1, -1, 0
                new.cost = distances.before[arc.source]
            else:
                ways[count] = ways[source]
            new.node, new.end = arc.target, lattice.frames[arc.target]
            new.cost += costs[index]
            if new.cost + distances.after[arc.target] > limit:
                continue
            if arc.unit >= 0:
                new.unit, new.earlier = arc.unit, -1 if arc.boundary else source
                new.hash = new.hash * 1_000_003 + arc.unit + 1
            rival, rivals = -1, 0  # the same spelling, or else the worst
            for other in range(first, count):
                if ways[other].start == new.start and ways[other].word == new.word:
                    if ways[other].hash == new.hash:
                        rival, rivals = other, KEPT
                        break
                    rivals += 1
                    if rival < 0 or ways[other].cost > ways[rival].cost:
                        rival = other
            if rivals < KEPT:
                count += 1
            elif new.cost < ways[rival].cost:
                ways[rival] = ways[count]
        following = arcs[index + 1].target if index + 1 < len(arcs) else nodes
        starts[arc.target + 1 : following + 1] = count
    return ways[:count]
