"""The native engine, and its CPU target: each thread runs the kernel with one lane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asr.compiling import depends_on, njit
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import DEPTH_SHIFT, Layout, describe_rows
from asr.lattice.segments import StateLattice
from asr.search import kernel
from asr.search.engine import Engine, check_top_scores, sort_states
from asr.search.lanes import primitive
from asr.search.options import SearchOptions
from asr.search.workspace import (
    BINS,
    COSTS,
    COUNTERS,
    FULL,
    KEPT_LINKS,
    NO_LINK,
    PARTIAL,
    SELF_LOOP,
    Room,
    Workspace,
)

USUAL_FRAMES = 3000
STAGGER = 208


class Kept(NamedTuple):
    links: np.ndarray  # KEPT[]
    partial: bool


class NativeEngine(Engine):
    def __init__(self, graph: DecodingGraph, options: SearchOptions) -> None:
        super().__init__(graph, options)
        layout = self.layout
        self.settings = kernel.Settings(
            np.float32(1 / options.weights.lm_weight),
            np.float32(options.beam),
            np.float32(options.lattice_beam),
            int(options.max_active),
            int(layout.rows["target"][layout.states].max() >> DEPTH_SHIFT),
        )
        self.room = Room.usual(options.max_active, len(layout.states))
        self.idle: list[tuple[Room, Workspace]] = []  # touching new memory costs more than a search

    def search_frames(self, batch: Sequence[Any]) -> list[Kept | None]:
        return [self.search_one(np.ascontiguousarray(scores, np.float32)) for scores in batch]

    def search_one(self, log_probs: np.ndarray) -> Kept | None:
        top_scores, frames = log_probs.max(axis=1), max(len(log_probs), USUAL_FRAMES)
        check_top_scores(top_scores)
        try:
            room, work = self.idle.pop()
        except IndexError:
            room, work = self.room, allocate(self.room, frames)
        if len(work.cutoffs) <= frames:
            work = allocate(room, frames)
        while True:
            kernel.search_alone(self.layout, log_probs, top_scores, self.settings, work)
            if not work.counters[FULL]:
                break
            room = room.enlarged(work.counters[FULL], frames)
            work = allocate(room, frames)
        kept = Kept(
            work.kept.take(np.arange(work.counters[KEPT_LINKS])), bool(work.counters[PARTIAL])
        )
        self.idle.append((room, work))
        return kept if len(kept.links) else None

    def read_states(self, found: Kept) -> StateLattice:
        return read_states(self.layout, *found)


def allocate(room: Room, frames: int) -> Workspace:
    """Pages that the search never touches cost no memory.

    The arrays are staggered: those that are walked in step would fight for one set of the cache.
    """
    small: list[tuple[int, Any]] = [(BINS, np.int32), (COUNTERS, np.int32), (COSTS, np.float32)]
    shapes = enumerate([*room.shapes(frames), *small])
    return Workspace(
        *(np.zeros(STAGGER * n + size, kind)[STAGGER * n :] for n, (size, kind) in shapes)
    )


@njit(cache=True, nogil=True)
@depends_on("asr.search.workspace")
def number_tokens(kept: np.ndarray) -> int:
    """Replace the tokens' names by node numbers, and return how many nodes there are.

    Node 0 is the start: the only token that is no link's target.
    """
    slots = 4 << int(np.log2(len(kept)))
    names, numbers, count = np.zeros(slots, np.uint32), np.zeros(slots, np.uint32), 1
    for link in kept:
        if link.target != NO_LINK:
            slot = find_slot(names, link.target)
            if not names[slot]:
                names[slot], numbers[slot], count = link.target, count, count + 1
            link.target = numbers[slot]
    for link in kept:
        link.source = numbers[find_slot(names, link.source)]
    return count


@primitive
def find_slot(names: np.ndarray, name: int) -> Any:
    slot = (np.int64(name) * 2654435761 >> 16) & (len(names) - 1)
    while names[slot] and names[slot] != name:
        slot = (slot + 1) & (len(names) - 1)
    return slot


def read_states(layout: Layout, kept: np.ndarray, partial: bool) -> StateLattice:
    """The kept links as a state lattice, in an order that owes nothing to the order of the work."""
    count = np.count_nonzero(kept["target"] == NO_LINK)  # the ends come first
    kept = kept.take(np.append(np.arange(count), count + np.argsort(kept["arc"][count:])))
    nodes, ends, links = number_tokens(kept), kept[:count], kept[count:]
    indices, is_loop = links["arc"] & (SELF_LOOP - 1), links["arc"] >= SELF_LOOP
    arcs = describe_rows(layout, indices, is_loop)
    arcs["source"], arcs["target"] = links["source"], links["target"]
    frames, states = np.zeros((2, nodes), np.int64)
    frames[arcs["target"]] = links["frame"]
    states[arcs["target"]] = np.where(is_loop, indices, layout.rows["target"][indices])
    depths = layout.rows["target"][states].astype(np.int64) >> DEPTH_SHIFT
    final_costs = np.full(len(frames), np.inf)
    ending = 0 if partial else layout.final_costs[layout.states.searchsorted(ends["arc"])]
    final_costs[ends["source"]] = ending
    unsorted = StateLattice(arcs, links["log_prob"], frames, final_costs, partial)
    return sort_states(unsorted, (depths << 32) + states)
