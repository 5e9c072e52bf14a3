"""Forced alignment: the triphone paths that a transcript allows, and the best one through them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numba import njit

from asr.acoustic.gmm import GmmModel
from asr.acoustic.topology import POSITIONS, SILENCE_UNIT, STATES
from asr.errors import InputError

ACOUSTIC_SCALE = 0.1
BEAMS = (15.0, 60.0)  # the second is for the utterances that the first loses
PAUSE_PROBABILITY = 0.3  # between two words
EDGE_PROBABILITY = 0.9  # of silence at either end
MISFIT = "will not align: the audio does not fit the transcript"
OUTSIDE = -1  # the source of the edges that start a path

Variant = tuple[Sequence[int], float]  # a pronunciation's units, and its cost


class TranscriptGraph(NamedTuple):
    """Nodes in topological order. Each is a chain of STATES states, but for the last: the end."""

    triphones: np.ndarray  # int32[nodes, 3]: left, centre and right unit
    edge_ends: np.ndarray  # int32[nodes]: node n is entered by edges edge_ends[n − 1]..edge_ends[n]
    sources: np.ndarray  # int32[edges]
    costs: np.ndarray  # float32[edges]


def transcript_graph(words: Sequence[Sequence[Variant]]) -> TranscriptGraph:
    """Any variant of each word, with optional silence around it, in cross-word context."""
    units: list[int] = []
    entries: list[list[tuple[int, float]]] = []

    def add(
        unit: int, ways_in: list[tuple[int, float]], cost: float = 0.0
    ) -> list[tuple[int, float]]:
        units.append(unit)
        entries.append([(source, paid + cost) for source, paid in ways_in])
        return [(len(units) - 1, 0.0)]

    def pause(ends: list[tuple[int, float]], probability: float) -> list[tuple[int, float]]:
        skipping = [(source, paid - math.log1p(-probability)) for source, paid in ends]
        return skipping + add(SILENCE_UNIT, ends, -math.log(probability))

    ends = [(OUTSIDE, 0.0)]
    for index, variants in enumerate(words):
        starts = pause(ends, PAUSE_PROBABILITY if index else EDGE_PROBABILITY)
        ends = []
        for pronunciation, cost in variants:
            last = add(pronunciation[0], starts, cost)
            for unit in pronunciation[1:]:
                last = add(unit, last)
            ends += last
    add(SILENCE_UNIT, pause(ends, EDGE_PROBABILITY))
    return expand_contexts(units, entries)


def expand_contexts(units: list[int], entries: list[list[tuple[int, float]]]) -> TranscriptGraph:
    """Copy each node for every pair of neighbouring phones. Silence lies beyond both ends."""
    bare = [unit - unit % POSITIONS for unit in units]  # bare[OUTSIDE] is the end's: silence
    rights: list[set[int]] = [set() for _ in units]
    for node, ways_in in enumerate(entries):
        for source, _ in ways_in:
            rights[source].add(bare[node])
    rights[-1] = {bare[-1]}
    copies: dict[tuple[int, int], list[int]] = {}  # by node and right context
    triphones: list[tuple[int, int, int]] = []
    edge_ends, sources, costs = [], [], []
    for node, ways_in in enumerate(entries):
        by_left: dict[int, list[tuple[int, float]]] = {}
        for source, cost in ways_in:
            left = bare[source] if node < len(units) - 1 else bare[-1]
            previous = [OUTSIDE] if source == OUTSIDE else copies[source, bare[node]]
            by_left.setdefault(left, []).extend((copy, cost) for copy in previous)
        for left, edges in by_left.items():
            for right in sorted(rights[node]):
                copies.setdefault((node, right), []).append(len(triphones))
                triphones.append((left, units[node], right))
                sources += [source for source, _ in edges]
                costs += [cost for _, cost in edges]
                edge_ends.append(len(sources))
    indices = (np.array(values, np.int32) for values in (triphones, edge_ends, sources))
    return TranscriptGraph(*indices, np.array(costs, np.float32))  # type: ignore[call-arg]


def align(
    model: GmmModel, graph: TranscriptGraph, columns: np.ndarray, features: torch.Tensor
) -> tuple[np.ndarray, float]:
    """int32[frames], each frame's `node * STATES + state`; and the misfit, which is how far those
    states' log-likelihoods lie below the best of the graph's, on average.

    `columns` has each state's column.
    """
    used, local = np.unique(columns, return_inverse=True)
    log_probs = model.mixtures.log_probs(features, torch.from_numpy(used).long()).cpu().numpy()
    loops, exits = model.topology.loop_costs[used], model.topology.exit_costs[used]
    for beam in BEAMS:
        path = viterbi(graph, local, log_probs, loops, exits, beam)
        if len(path):
            chosen = log_probs[np.arange(len(path)), local[path]]
            return path, float((log_probs.max(axis=1) - chosen).mean())
    raise InputError(MISFIT)


def align_evenly(graph: TranscriptGraph, frames: int) -> np.ndarray:
    """The flat start: the likeliest path before any listening, with equal time for each state."""
    nothing = np.zeros(1, np.float32)
    columns = np.zeros(len(graph.triphones) * STATES, np.intp)
    path = viterbi(graph, columns, np.zeros((frames, 1), np.float32), nothing, nothing, np.inf)
    if not len(path):
        raise InputError("will not align: the audio is too short for the transcript")
    states = np.unique(path)
    return states[np.arange(frames) * len(states) // frames]


@njit(cache=True, nogil=True)
def best_entry(
    graph: TranscriptGraph, node: int, costs: np.ndarray, outside: float
) -> tuple[float, int]:
    """The cheapest way into `node`, from the last state of another or from outside."""
    best, origin = np.inf, OUTSIDE
    for edge in range(graph.edge_ends[node - 1] if node else 0, graph.edge_ends[node]):
        source = graph.sources[edge]
        state = source * STATES + STATES - 1
        cost = (outside if source == OUTSIDE else costs[state]) + graph.costs[edge]
        if cost < best:
            best, origin = cost, state
    return best, origin


@njit(cache=True, nogil=True)
def viterbi(
    graph: TranscriptGraph,
    columns: np.ndarray,
    log_probs: np.ndarray,
    loop_costs: np.ndarray,
    exit_costs: np.ndarray,
    beam: float,
) -> np.ndarray:
    """The best path's state for each frame, or an empty array if none reaches the end.

    Nodes are in order, so those within the beam lie in a window that moves forward.
    """
    frames, end = len(log_probs), len(graph.triphones) - 1
    furthest = np.zeros(end + 2, np.int64)  # [n + 1]: the last node that nodes up to n lead to
    for node in range(end + 1):
        for edge in range(graph.edge_ends[node - 1] if node else 0, graph.edge_ends[node]):
            furthest[graph.sources[edge] + 1] = min(node, end - 1)
    for node in range(end):
        furthest[node + 1] = max(furthest[node + 1], furthest[node])
    costs = np.full(end * STATES, np.inf)
    steps = np.empty((frames, end * STATES), np.uint16)  # how many states back the path came from
    low, high = 0, OUTSIDE
    for frame in range(frames):
        high, best = furthest[high + 1], np.inf
        # Going backwards lets one array hold both frames.
        for state in range(high * STATES + STATES - 1, low * STATES - 1, -1):
            column = columns[state]
            if state % STATES:
                cost, origin = costs[state - 1], state - 1
            else:
                cost, origin = best_entry(graph, state // STATES, costs, np.inf if frame else 0.0)
            cost += exit_costs[column]
            if costs[state] + loop_costs[column] <= cost:
                cost, origin = costs[state] + loop_costs[column], state
            costs[state] = cost - ACOUSTIC_SCALE * log_probs[frame, column]
            steps[frame, state] = state - origin
            best = min(best, costs[state])
        while low < high and costs[low * STATES : (low + 1) * STATES].min() > best + beam:
            costs[low * STATES : (low + 1) * STATES] = np.inf
            low += 1
        while high > low and costs[high * STATES : (high + 1) * STATES].min() > best + beam:
            costs[high * STATES : (high + 1) * STATES] = np.inf
            high -= 1
    total, state = best_entry(graph, end, costs, np.inf)
    path = np.empty(frames if total < np.inf else 0, np.int32)
    for frame in range(len(path) - 1, -1, -1):
        path[frame] = state
        state -= steps[frame, state]
    return path
