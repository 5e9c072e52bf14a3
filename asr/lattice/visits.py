"""Which score columns a state lattice's frames take, with what probability."""

import numpy as np

from asr.acoustic.model import Visits
from asr.compiling import njit
from asr.graph.network import NONE
from asr.lattice.segments import StateLattice

LEAST = 0.02  # less is not worth the time of adapting to it


def visits_of(lattice: StateLattice, scale: float) -> Visits:
    """`scale` is the acoustic one."""
    arcs = lattice.arcs
    weights = arc_posteriors(lattice, arcs["cost"] - scale * lattice.log_probs.astype(np.float64))
    heard, width = arcs["column"] != NONE, int(arcs["column"].max()) + 1
    keys = lattice.frames[arcs["source"][heard]].astype(np.int64) * width + arcs["column"][heard]
    keys, places = np.unique(keys, return_inverse=True)
    totals = np.bincount(places, weights[heard]).astype(np.float32)
    frames, columns = np.divmod(keys[totals >= LEAST], width)
    return Visits(frames, columns, totals[totals >= LEAST])


@njit(cache=True, nogil=True)
def arc_posteriors(lattice: StateLattice, costs: np.ndarray) -> np.ndarray:
    arcs, after = lattice.arcs, -lattice.final_costs.astype(np.float64)
    before, posteriors = np.full(len(after), -np.inf), np.empty(len(arcs))
    before[0] = 0
    for index in range(len(arcs) - 1, -1, -1):
        arc = arcs[index]
        after[arc.source] = np.logaddexp(after[arc.source], after[arc.target] - costs[index])
    for index in range(len(arcs)):
        arc = arcs[index]
        reached = before[arc.source] - costs[index]
        before[arc.target] = np.logaddexp(before[arc.target], reached)
        posteriors[index] = np.exp(reached + after[arc.target] - after[0])
    return posteriors
