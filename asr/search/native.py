"""The native engine on the CPU: each thread runs the kernel with one lane."""

import threading

import numpy as np

from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import DEPTH_SHIFT, Layout, describe_rows
from asr.lattice.segments import StateLattice
from asr.search import kernel, workspace
from asr.search.engine import Engine, SearchOptions, sort_states
from asr.search.workspace import FULL, KEPT_LINKS, NO_LINK, PARTIAL, SELF_LOOP, Workspace

MAX_LINKS = 1 << 28  # 5 GB


class NativeEngine(Engine):
    def __init__(self, graph: DecodingGraph, options: SearchOptions) -> None:
        super().__init__(graph, options)
        layout = graph.layout
        self.settings = kernel.Settings(
            np.float32(1 / options.weights.lm_weight),
            np.float32(options.beam),
            np.float32(options.lattice_beam),
            int(options.max_active),
            int(layout.rows["target"][layout.states].max() >> DEPTH_SHIFT),
        )
        self.per_thread = threading.local()

    def search(self, log_probs: np.ndarray, top_scores: np.ndarray) -> StateLattice:
        work = getattr(self.per_thread, "work", None) or self.first_workspace()
        if len(work.cutoffs) <= len(log_probs):
            work = work._replace(cutoffs=np.empty(len(log_probs) + 1, np.float32))
        while True:
            kernel.search(0, 1, self.graph.layout, log_probs, top_scores, self.settings, work)
            if not work.counters[FULL]:
                break
            work = enlarged(work)
        self.per_thread.work = work
        return read_states(self.graph.layout, work)

    def first_workspace(self) -> Workspace:
        """Room for half a minute at these beams."""
        active = min(self.options.max_active, len(self.graph.layout.states), 10_000)
        return workspace.allocate(3000, 3000 * 2 * active, 8 << active.bit_length(), 1 << 21)


def enlarged(work: Workspace) -> Workspace:
    """A new workspace with more of what ran out."""
    links, frame, kept = len(work.links), len(work.keys), len(work.kept)
    if work.counters[FULL] == workspace.LINKS_FULL:
        links *= 2
    elif work.counters[FULL] == workspace.FRAME_FULL:
        frame *= 2
    else:
        kept = int(work.counters[KEPT_LINKS])
    if links > MAX_LINKS:
        raise InputError("the search needs over 5 GB; narrow the beam or lower max-active")
    return workspace.allocate(len(work.cutoffs), links, frame, kept)


def read_states(layout: Layout, work: Workspace) -> StateLattice:
    """The kept links as a state lattice, in an order that owes nothing to the order of the work."""
    kept = work.kept[: work.counters[KEPT_LINKS]]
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
    partial, final_costs = bool(work.counters[PARTIAL]), np.full(len(frames), np.inf)
    ending = 0 if partial else layout.final_costs[layout.states.searchsorted(ends["arc"])]
    final_costs[names.searchsorted(ends["source"], "right")] = ending
    return sort_states(arcs, frames, (depths << 32) + states, final_costs, partial)
