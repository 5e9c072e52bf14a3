"""Forced alignment: the best path through a transcript's graph.

A path is each frame's `node * states + state`. Nodes are in order, so those within the beam lie in
a window that moves forward, and memory grows with the frames alone.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.acoustic.terms import Terms, log_prob
from asr.compiling import depends_on, njit
from asr.errors import InputError
from asr.graph.transcript import OUTSIDE, TranscriptGraph
from asr.lattice.arrays import grown

MISFIT = "will not align: the audio does not fit the transcript"
NODE_COST = 2.0**-20  # breaks ties, and adds up exactly


class Chains(NamedTuple):
    """The states of a graph's nodes."""

    columns: np.ndarray  # intp[nodes, states]
    loop_costs: np.ndarray  # float32[columns]
    exit_costs: np.ndarray


class Trail(NamedTuple):
    """For one block of frames. Frame f's state s has the entries at `bases[f] + s`."""

    bases: np.ndarray
    steps: np.ndarray  # uint16: how many states back the path came from
    misfits: np.ndarray  # float32: how far the state's log-likelihood lies below the frame's top


def viterbi(
    graph: TranscriptGraph, chains: Chains, blocks: Iterable[np.ndarray], scale: float, beam: float
) -> tuple[np.ndarray, np.ndarray]:
    """int32[frames], the best path; and float32[frames], its misfits. Both are empty if no path
    reaches the end. The log-likelihoods come in `blocks` of float32[frames, columns]."""
    return best_path(graph, chains, ((own, None, own.max(axis=1)) for own in blocks), scale, beam)


def follow(
    graph: TranscriptGraph, chains: Chains, terms: Terms, scale: float, beam: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `viterbi`, but only the states within the beam are scored. A frame that has no top
    score takes the misfit of the last that has."""
    frames, coefficients, step, tops = terms
    block = (frames, coefficients, tops.repeat(step))
    path, misfits = best_path(graph, chains, [block], scale, beam)
    return path, misfits[::step].repeat(step)[: len(path)]


def best_path(
    graph: TranscriptGraph, chains: Chains, blocks: Iterable[tuple], scale: float, beam: float
) -> tuple[np.ndarray, np.ndarray]:
    states, end = chains.columns.shape[1], len(graph.triphones) - 1
    entered = np.repeat(np.arange(end + 1).clip(max=end - 1), np.diff(graph.edge_ends, prepend=0))
    furthest = np.zeros(end + 2, np.int64)  # [n + 1]: the last node that nodes up to n lead to
    np.maximum.at(furthest, graph.sources + 1, entered)
    furthest = np.maximum.accumulate(furthest)
    costs, window = np.full(end * states, np.inf), np.array([0, OUTSIDE])
    going = (scale, beam, furthest, costs, window)
    trails = [advance(graph, chains, *own, *going) for own in blocks]
    total, state = best_entry(graph, end, states, costs, np.inf)
    parts = [(np.empty(0, np.int32), np.empty(0, np.float32))]
    for trail in reversed(trails if total < np.inf else []):
        path, misfits, state = trace(trail, state)
        parts.append((path, misfits))
    paths, misfits = zip(*reversed(parts), strict=True)
    return np.concatenate(paths), np.concatenate(misfits)


def align_evenly(graph: TranscriptGraph, states: int, frames: int) -> np.ndarray:
    """The flat start: the likeliest path before any listening, with equal time for each state."""
    for costs in (graph.costs, np.zeros_like(graph.costs)):  # or if that is too long, the shortest
        nodes = cheapest_path(graph._replace(costs=costs))
        if len(visited := (nodes[:, None] * states + np.arange(states)).ravel()) <= frames:
            return visited[np.arange(frames) * len(visited) // frames]
    raise InputError("will not align: the audio is too short for the transcript")


@njit(cache=True, nogil=True)
@depends_on("asr.graph.transcript")
def cheapest_path(graph: TranscriptGraph) -> np.ndarray:
    """Its nodes, without the end. Of two that cost the same, the one with fewer."""
    costs, origins = np.empty(len(graph.triphones)), np.empty(len(graph.triphones), np.int64)
    for node in range(len(costs)):
        cost, origins[node] = best_entry(graph, node, 1, costs, 0.0)
        costs[node] = cost + NODE_COST
    path = [origins[-1]]
    while origins[path[-1]] != OUTSIDE:
        path.append(origins[path[-1]])
    return np.array(path[::-1])


@njit(cache=True, nogil=True, forceinline=True, _nrt=False)
@depends_on("asr.graph.transcript")
def best_entry(
    graph: TranscriptGraph, node: int, states: int, costs: np.ndarray, outside: float
) -> tuple[float, int]:
    """The cheapest way into `node`, from the last state of another or from outside."""
    best, origin = np.inf, OUTSIDE
    for edge in range(graph.edge_ends[node - 1] if node else 0, graph.edge_ends[node]):
        source = graph.sources[edge]
        state = source * states + states - 1
        cost = (outside if source == OUTSIDE else costs[state]) + graph.costs[edge]
        if cost < best:
            best, origin = cost, state
    return best, origin


@njit(nogil=True, forceinline=True, _nrt=False)
def dropped(costs: np.ndarray, first: int, states: int, cutoff: float) -> bool:
    """Drop a node if all its states lie beyond the cutoff."""
    for state in range(first, first + states):
        if costs[state] <= cutoff:
            return False
    costs[first : first + states] = np.inf
    return True


@njit(cache=True, nogil=True)
@depends_on("asr.acoustic.terms", "asr.graph.transcript", "asr.lattice.arrays")
def advance(
    graph: TranscriptGraph,
    chains: Chains,
    frames: np.ndarray,
    coefficients: np.ndarray | None,
    tops: np.ndarray,
    scale: float,
    beam: float,
    furthest: np.ndarray,
    costs: np.ndarray,
    window: np.ndarray,
) -> Trail:
    """Take `costs`, and the `window` of live nodes, over these frames.

    They are log-likelihoods; or with `coefficients`, the two are as in `Terms`.
    """
    states, (low, high) = chains.columns.shape[1], window
    bases, used = np.empty(len(frames), np.int64), 0
    steps, misfits = np.empty(0, np.uint16), np.empty(0, np.float32)
    scored_at, best = np.full(len(chains.loop_costs), -1), np.inf
    known = np.zeros(len(scored_at), np.float32)
    for frame, values in enumerate(frames):
        scores, cutoff = values if coefficients is None else known, best + beam
        outside, top = 0.0 if high == OUTSIDE else np.inf, tops[frame]
        high, best = furthest[high + 1], np.inf
        bases[frame] = base = used - low * states
        used += (high + 1 - low) * states
        if used > len(steps):
            steps, misfits = grown(steps, used), grown(misfits, used)
        # Going backwards lets one array hold both frames.
        for node in range(high, low - 1, -1):
            for within in range(states - 1, -1, -1):
                state, column = node * states + within, chains.columns[node, within]
                if within:
                    cost, origin = costs[state - 1], state - 1
                else:
                    cost, origin = best_entry(graph, node, states, costs, outside)
                cost += chains.exit_costs[column]
                if costs[state] + chains.loop_costs[column] <= cost:
                    cost, origin = costs[state] + chains.loop_costs[column], state
                if coefficients is not None:
                    if cost >= cutoff:
                        cost = np.inf
                    elif scored_at[column] != frame:
                        known[column] = log_prob(coefficients, column, values)
                        scored_at[column] = frame
                costs[state] = cost - scale * scores[column]
                steps[base + state], misfits[base + state] = state - origin, top - scores[column]
                best = min(best, costs[state])
        while low < high and dropped(costs, low * states, states, best + beam):
            low += 1
        while high > low and dropped(costs, high * states, states, best + beam):
            high -= 1
    window[0], window[1] = low, high
    return Trail(bases, steps[:used].copy(), misfits[:used].copy())


@njit(cache=True, nogil=True)
def trace(trail: Trail, state: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The block's path and misfits back from its last state, and the state before it."""
    path, misfits = np.empty(len(trail.bases), np.int32), np.empty(len(trail.bases), np.float32)
    for frame in range(len(path) - 1, -1, -1):
        path[frame], misfits[frame] = state, trail.misfits[trail.bases[frame] + state]
        state -= int(trail.steps[trail.bases[frame] + state])
    return path, misfits, state
