"""The native engine, and its CPU target: each thread runs the kernel with one lane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asr.graph.decoding import DecodingGraph
from asr.graph.layout import DEPTH_SHIFT, Layout, describe_rows
from asr.lattice.segments import StateLattice
from asr.search import kernel
from asr.search.engine import Engine, check_top_scores, sort_states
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
            kernel.search(0, 1, self.layout, log_probs, top_scores, self.settings, work)
            if not work.counters[FULL]:
                break
            room = room.enlarged(work.counters[FULL], frames)
            work = allocate(room, frames)
        kept = Kept(work.kept[: work.counters[KEPT_LINKS]].copy(), bool(work.counters[PARTIAL]))
        self.idle.append((room, work))
        return kept if len(kept.links) else None

    def read_states(self, found: Kept) -> StateLattice:
        return read_states(self.layout, *found)


def allocate(room: Room, frames: int) -> Workspace:
    """Pages that the search never touches cost no memory."""
    small = [(BINS, np.int32), (COUNTERS, np.int32), (COSTS, np.float32)]
    return Workspace(*(np.zeros(*shape) for shape in [*room.shapes(frames), *small]))


def read_states(layout: Layout, kept: np.ndarray, partial: bool) -> StateLattice:
    """The kept links as a state lattice, in an order that owes nothing to the order of the work."""
    ends = kept[kept["target"] == NO_LINK]
    links = kept[len(ends) :]
    links = links.take(np.argsort(links["arc"]))
    indices, is_loop = links["arc"] & (SELF_LOOP - 1), links["arc"] >= SELF_LOOP
    arcs = describe_rows(layout, indices, is_loop)
    # Every token but the start, which has the lowest name, is some link's target.
    names, targets = np.unique(links["target"], return_inverse=True)
    arcs["source"], arcs["target"] = names.searchsorted(links["source"], "right"), targets + 1
    frames, states = np.zeros((2, len(names) + 1), np.int64)
    frames[arcs["target"]] = links["frame"]
    states[arcs["target"]] = np.where(is_loop, indices, layout.rows["target"][indices])
    depths = layout.rows["target"][states].astype(np.int64) >> DEPTH_SHIFT
    final_costs = np.full(len(frames), np.inf)
    ending = 0 if partial else layout.final_costs[layout.states.searchsorted(ends["arc"])]
    final_costs[names.searchsorted(ends["source"], "right")] = ending
    unsorted = StateLattice(arcs, links["log_prob"], frames, final_costs, partial)
    return sort_states(unsorted, (depths << 32) + states)
