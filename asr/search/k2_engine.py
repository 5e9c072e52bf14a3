"""The k2 engine: `intersect_dense_pruned` on the same graph, on the CPU or a CUDA device."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numba import njit

from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import to_network
from asr.graph.network import ARC, remove_epsilons
from asr.lattice.segments import StateLattice
from asr.search.engine import Engine, SearchOptions, sort_states

MIN_ACTIVE = 30
ENDING = -1  # k2's label for an arc into its one final state


class K2Engine(Engine):
    def __init__(self, graph: DecodingGraph, options: SearchOptions, device: str = "cpu") -> None:
        try:
            import k2
        except ImportError as error:
            raise InputError(
                f"the k2 engine needs the k2 wheel for torch {torch.__version__} ({error}); see "
                "https://k2-fsa.github.io/k2/installation/, or use the native engine"
            ) from None
        super().__init__(graph, options)
        self.k2, self.device = k2, device
        # In k2 every label takes a frame, so there can be no epsilons.
        self.network = remove_epsilons(to_network(graph.layout))
        self.fsa = self.make_fsa(self.network.final_costs)

    @cached_property
    def fsa_ending_anywhere(self) -> Any:
        """For partial paths, which k2 before 1.24.4 cannot give."""
        return self.make_fsa(np.zeros_like(self.network.final_costs))

    def make_fsa(self, final_costs: np.ndarray) -> Any:
        """A k2 FsaVec whose attribute `origin` is each arc's index in the network."""
        finals = np.flatnonzero(np.isfinite(final_costs))
        endings = np.zeros(len(finals), ARC)
        endings["source"], endings["target"] = finals, len(final_costs)
        endings["column"], endings["cost"] = ENDING, final_costs[finals]
        arcs = np.concatenate([self.network.arcs, endings])
        order = np.argsort(arcs["source"], kind="stable")
        fields = (arcs["source"], arcs["target"], arcs["column"], (-arcs["cost"]).view(np.int32))
        fsa = self.k2.Fsa(torch.from_numpy(np.stack(fields, axis=1)[order]))
        fsa.origin = torch.from_numpy(order.astype(np.int32))
        return self.k2.create_fsa_vec([self.k2.arc_sort(fsa)]).to(self.device)

    def search(self, log_probs: np.ndarray, top_scores: np.ndarray) -> StateLattice:
        # Without each frame's best, float32 totals stay small and so keep their precision.
        scaled = (log_probs - top_scores[:, None]) / np.float32(self.options.weights.lm_weight)
        span = torch.tensor([[0, 0, len(scaled)]], dtype=torch.int32)
        dense = self.k2.DenseFsaVec(torch.from_numpy(scaled)[None].to(self.device), span)
        lattice = self.intersect(self.fsa, dense)
        partial = not lattice.num_arcs
        if partial:
            lattice = self.intersect(self.fsa_ending_anywhere, dense)
        return self.read_states(lattice, partial)

    def intersect(self, fsa: Any, dense: Any) -> Any:
        options = self.options
        least = min(MIN_ACTIVE, options.max_active - 1)
        beams = (options.beam, options.lattice_beam, least, options.max_active)
        return self.k2.connect(self.k2.intersect_dense_pruned(fsa, dense, *beams))

    def read_states(self, lattice: Any, partial: bool) -> StateLattice:
        if not lattice.num_arcs:
            return StateLattice(
                np.zeros(0, ARC), np.zeros(1, np.int32), np.zeros(1, np.float32), True
            )
        sources, targets, labels, _ = lattice.arcs.values().cpu().numpy().T
        inner, nodes = labels != ENDING, targets.max()
        origins = lattice.origin.cpu().numpy()[inner]
        order = np.argsort(origins)
        arcs = self.network.arcs[origins[order]]
        states = np.zeros(nodes, np.int64)
        states[targets[inner][order]] = arcs["target"]
        arcs["source"], arcs["target"] = sources[inner][order], targets[inner][order]
        final_costs, ends = np.full(nodes, np.inf), sources[~inner]
        final_costs[ends] = 0 if partial else self.network.final_costs[states[ends]]
        frames = count_frames(sources[inner], targets[inner], nodes)
        return sort_states(arcs, frames, states, final_costs, partial)


@njit(cache=True, nogil=True)
def count_frames(sources: np.ndarray, targets: np.ndarray, nodes: int) -> np.ndarray:
    """Each arc takes one frame, and k2 lists them in topological order."""
    frames = np.zeros(nodes, np.int32)
    for index in range(len(sources)):
        frames[targets[index]] = frames[sources[index]] + 1
    return frames
