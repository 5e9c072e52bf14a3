"""What both search engines share: their options, their checks and the word lattice."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from asr.acoustic.model import Scores
from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.lattice.building import build_lattice
from asr.lattice.lattice import Lattice, Weights
from asr.lattice.segments import StateLattice


@dataclass(frozen=True)
class SearchOptions:
    """Beams are costs on the language model's scale, as in Kaldi."""

    beam: float = 13.0
    max_active: int = 7000
    lattice_beam: float = 6.0
    weights: Weights = field(default_factory=Weights)

    def __post_init__(self) -> None:
        positive = {
            "beam": self.beam,
            "max-active": self.max_active,
            "lattice-beam": self.lattice_beam,
            "lm-weight": self.weights.lm_weight,
        }
        for name, value in positive.items():
            if not 1e-3 <= value <= 1e9:
                raise InputError(f"{name} must lie between 0.001 and 1e9, not {value}")
        if not math.isfinite(self.weights.word_cost):
            raise InputError(f"word-cost must be a number, not {self.weights.word_cost}")


class Engine(ABC):
    """Several threads may call `decode` at once."""

    def __init__(self, graph: DecodingGraph, options: SearchOptions) -> None:
        self.graph, self.options = graph, options

    def decode(self, scores: Scores) -> Lattice:
        log_probs = np.ascontiguousarray(scores.log_probs, np.float32)
        if log_probs.ndim != 2 or log_probs.shape[1] != self.graph.columns or not len(log_probs):
            raise InputError(
                f"the graph takes scores of shape (frames, {self.graph.columns}), "
                f"not {log_probs.shape}"
            )
        top_scores = log_probs.max(axis=1)
        if not np.isfinite(top_scores).all():
            raise InputError(f"frame {np.isfinite(top_scores).argmin()} has no finite best score")
        states = self.search(log_probs, top_scores)
        options = self.options
        return build_lattice(states, scores, self.graph, options.weights, options.lattice_beam)

    @abstractmethod
    def search(self, log_probs: np.ndarray, top_scores: np.ndarray) -> StateLattice:
        """float32[frames, columns], and each frame's highest → the paths within the beams."""


def sort_states(
    arcs: np.ndarray, frames: np.ndarray, ranks: np.ndarray, final_costs: np.ndarray, partial: bool
) -> StateLattice:
    """Put nodes in order of frame and then rank, and arcs in order of their two nodes.

    Arcs between the same nodes keep the order that they come in.
    """
    order = np.argsort((frames.astype(np.int64) << 40) + ranks)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
    keys = (arcs["target"].astype(np.int64) << 32) + arcs["source"]
    return StateLattice(
        arcs.take(np.argsort(keys, kind="stable")),
        frames[order].astype(np.int32),
        final_costs[order].astype(np.float32),
        partial,
    )
