"""What both search engines share: their checks and the word lattice."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from asr.acoustic.model import Scores, Visits
from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import Layout, with_word_costs
from asr.lattice.arrays import sorted_by
from asr.lattice.building import build_lattice
from asr.lattice.lattice import Lattice
from asr.lattice.segments import StateLattice
from asr.lattice.visits import visits_of
from asr.search.options import SearchOptions

# An OOV cost needs a copy of the graph's rows. By graph and cost, the engine that has one to share.
_copies: "WeakValueDictionary[tuple[int, float], Engine]" = WeakValueDictionary()


@dataclass(frozen=True)
class Paths:
    """What a search found, in host memory, in the engine's own form."""

    found: Any
    frames: int
    frame_shift: float


class Engine(ABC):
    """`search` needs the device, and `lattice` only a core. Threads may share a CPU engine."""

    def __init__(self, graph: DecodingGraph, options: SearchOptions) -> None:
        self.graph, self.options = graph, options
        self.layout: Layout = graph.layout
        if (cost := options.weights.oov_cost) and graph.classes.any():
            if other := _copies.get(key := (id(graph), cost)):
                self.layout = other.layout
            else:
                self.layout = with_word_costs(graph.layout, cost * graph.classes)
                _copies[key] = self

    def decode(self, scores: Scores) -> Lattice:
        return self.lattice(self.search([scores])[0])

    def search(self, batch: Sequence[Scores]) -> list[Paths]:
        for shape in (tuple(scores.log_probs.shape) for scores in batch):
            if shape[1:] != (self.graph.columns,) or not shape[0]:
                raise InputError(
                    f"the graph takes scores of shape (frames, {self.graph.columns}), not {shape}"
                )
        found = self.search_frames([scores.log_probs for scores in batch])
        pairs = zip(found, batch, strict=True)
        return [Paths(own, len(scores.log_probs), scores.frame_shift) for own, scores in pairs]

    def lattice(self, paths: Paths) -> Lattice:
        weights, beam = self.options.weights, self.options.lattice_beam
        if paths.found is None:
            return Lattice.silent(paths.frames, paths.frame_shift, weights, partial=True)
        states = self.read_states(paths.found)
        return build_lattice(states, self.graph, paths.frame_shift, weights, beam)

    def visits(self, paths: Paths) -> Visits:
        if paths.found is None:
            return Visits.along(np.zeros(0, np.int64))
        return visits_of(self.read_states(paths.found), 1 / self.options.weights.lm_weight)

    @abstractmethod
    def search_frames(self, batch: Sequence[Any]) -> list[Any]:
        """For each float32[frames, columns], the paths within the beams; None if all died."""

    @abstractmethod
    def read_states(self, found: Any) -> StateLattice:
        """One result of `search_frames`, in the common form."""


def check_top_scores(top_scores: np.ndarray) -> None:
    """A frame's highest score is finite unless it has a NaN, or nothing is possible in it."""
    if not np.isfinite(top_scores).all():
        raise InputError(f"frame {np.isfinite(top_scores).argmin()} has no finite best score")


def sort_states(states: StateLattice, ranks: np.ndarray) -> StateLattice:
    """Put nodes in order of frame and then rank, and arcs in order of their two nodes.

    Arcs between the same nodes keep the order that they come in.
    """
    arcs, order = states.arcs, np.argsort((states.frames.astype(np.int64) << 40) + ranks)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
    arc_order = sorted_by(sorted_by(np.arange(len(arcs)), arcs["source"]), arcs["target"])
    return StateLattice(
        arcs.take(arc_order),
        states.log_probs[arc_order],
        states.frames[order].astype(np.int32),
        states.final_costs[order].astype(np.float32),
        states.partial,
    )
