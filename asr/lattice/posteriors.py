"""Forward-backward: how likely each arc is, and each word at its time."""

import numpy as np

from asr.lattice.lattice import Lattice, summed_ways

BLOCK = 64


def posteriors(lattice: Lattice, costs: np.ndarray | None = None) -> np.ndarray:
    """float64[arcs]: the share of all paths' probability that passes through each arc."""
    costs, arcs = lattice.costs() if costs is None else costs, lattice.arcs
    before, after = summed_ways(arcs, costs, len(lattice.frames))
    return np.exp(before[-1] - before[arcs["source"]] - costs - after[arcs["target"]])


def generalised_costs(lattice: Lattice, acoustic: float, language: float) -> np.ndarray:
    """With an exponent on either model's probabilities; 1 and 1 are the search's own."""
    heard = lattice.arcs["acoustic"].astype(np.float64) / lattice.weights.lm_weight
    return acoustic * heard + language * (lattice.costs() - heard)


def overlapping(lattice: Lattice, chosen: np.ndarray) -> np.ndarray:
    """bool[chosen, arcs]: whether each of the `chosen` arcs shares a frame with each arc."""
    starts, ends = (lattice.frames[lattice.arcs[end]] for end in ("source", "target"))
    return (starts < ends[chosen, None]) & (ends > starts[chosen, None])


def gwpp(lattice: Lattice, chosen: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """float64[chosen]: the generalised word posterior probability of Soong, Lo and Nakamura.

    It sums the posteriors of the arcs that have the same label and overlap in time. A word that is
    said twice running can be counted twice, so the sum is cut at 1.
    """
    shares, sums = posteriors(lattice, costs), np.empty(len(chosen))
    starts, ends = (lattice.frames[lattice.arcs[end]] for end in ("source", "target"))
    reach = np.maximum.accumulate(ends)
    for first in range(0, len(chosen), BLOCK):  # each block meets only the arcs of its time
        own = chosen[first : first + BLOCK, None]
        near = slice(
            reach.searchsorted(starts[own].min(), "right"), starts.searchsorted(ends[own].max())
        )
        same = (
            (starts[near] < ends[own]) & (ends[near] > starts[own]) & (labels[near] == labels[own])
        )
        sums[first : first + BLOCK] = same @ shares[near]
    return np.minimum(sums, 1)
