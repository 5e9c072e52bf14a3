"""The k2 engine: `intersect_dense_pruned` on the same graph, on the CPU or a CUDA device."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from asr.batching import is_out_of_memory
from asr.compiling import njit
from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import to_network
from asr.graph.network import ARC, remove_epsilons
from asr.lattice.segments import StateLattice
from asr.search.engine import Engine, check_top_scores, sort_states
from asr.search.options import SearchOptions

MOST_ACTIVE = 1 << 25  # in a batch; k2 sizes a table by it, in 32 bits
MIN_ACTIVE = 30
ENDING = -1  # k2's label for an arc into its one final state


class Found(NamedTuple):
    sources: np.ndarray  # int32[arcs], without those into k2's final state
    targets: np.ndarray
    origins: np.ndarray  # the network's arcs
    log_probs: np.ndarray
    frames: np.ndarray  # int32[nodes]
    ends: np.ndarray  # the nodes where paths end
    partial: bool


class K2Engine(Engine):
    def __init__(self, graph: DecodingGraph, options: SearchOptions, device: str = "cpu") -> None:
        try:
            import k2
        except ImportError as error:
            raise InputError(f"k2 does not load with torch {torch.__version__}: {error}") from None
        if device != "cpu" and not k2.with_cuda:
            raise InputError("this k2 was built without CUDA; use --engine native")
        super().__init__(graph, options)
        self.failure: OSError | None = None
        self.k2, self.device = k2, device
        # In k2 every label takes a frame, so there can be no epsilons.
        self.network = remove_epsilons(to_network(self.layout))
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

    def search_frames(self, batch: Sequence[Any]) -> list[Found | None]:
        scores = [torch.as_tensor(own, dtype=torch.float32, device=self.device) for own in batch]
        found = self.intersect(self.fsa, scores, partial=False)
        if lost := [index for index, own in enumerate(found) if not own]:
            again = self.intersect(
                self.fsa_ending_anywhere, [scores[i] for i in lost], partial=True
            )
            for index, own in zip(lost, again, strict=True):
                found[index] = own
        return found

    def pruned(self, fsa: Any, dense: Any, least: int, most: int) -> Any:
        """Running out of memory leaves k2's second thread waiting, and a retry would never end."""
        if not self.failure:
            beams = (self.options.beam, self.options.lattice_beam, least, most)
            try:
                return self.k2.connect(self.k2.intersect_dense_pruned(fsa, dense, *beams))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            self.failure = OSError(
                "k2's memory ran out; lower --batch-frames, or use --engine native"
            )
        raise self.failure

    def intersect(self, fsa: Any, batch: list[torch.Tensor], partial: bool) -> list[Found | None]:
        options, log_probs = self.options, torch.cat(batch)
        top_scores = log_probs.amax(1, keepdim=True)
        check_top_scores(top_scores.cpu().numpy())
        # Without each frame's best, float32 totals stay small and so keep their precision.
        scaled = (log_probs - top_scores) / options.weights.lm_weight
        lengths = np.array([len(own) for own in batch])
        order = np.argsort(-lengths, kind="stable")  # k2 wants the longest first
        spans = np.stack([0 * lengths, lengths.cumsum() - lengths, lengths], axis=1)[order]
        dense = self.k2.DenseFsaVec(scaled[None], torch.from_numpy(spans.astype(np.int32)))
        most = min(options.max_active, MOST_ACTIVE // len(batch))
        lattices = self.pruned(fsa, dense, min(MIN_ACTIVE, most - 1), most)

        ends = lattices.arcs.row_splits(2)[lattices.arcs.row_splits(1).long()].tolist()
        arcs, origins = lattices.arcs.values().cpu().numpy(), lattices.origin.cpu().numpy()
        found: list[Found | None] = [None] * len(batch)
        for index, first, end in zip(order, ends, ends[1:], strict=False):
            if end > first:
                sources, targets, labels, _ = np.ascontiguousarray(arcs[first:end].T)
                inner = labels != ENDING
                frames = count_frames(sources[inner], targets[inner], targets.max())
                places = np.stack([frames[sources[inner]], labels[inner]]).astype(np.int64)
                taken = batch[index][tuple(torch.from_numpy(places).to(self.device))]
                links = (sources[inner], targets[inner], origins[first:end][inner])
                found[index] = Found(*links, taken.cpu().numpy(), frames, sources[~inner], partial)
        return found

    def read_states(self, found: Found) -> StateLattice:
        order = np.argsort(found.origins)
        arcs = self.network.arcs[found.origins[order]]
        states = np.zeros(len(found.frames), np.int64)
        states[found.targets[order]] = arcs["target"]
        arcs["source"], arcs["target"] = found.sources[order], found.targets[order]
        final_costs = np.full(len(states), np.inf)
        final_costs[found.ends] = (
            0 if found.partial else self.network.final_costs[states[found.ends]]
        )
        log_probs = found.log_probs[order]
        return sort_states(
            StateLattice(arcs, log_probs, found.frames, final_costs, found.partial), states
        )


@njit(cache=True, nogil=True)
def count_frames(sources: np.ndarray, targets: np.ndarray, nodes: int) -> np.ndarray:
    """Each arc takes one frame, and k2 lists them in topological order."""
    frames = np.zeros(nodes, np.int32)
    for index in range(len(sources)):
        frames[targets[index]] = frames[sources[index]] + 1
    return frames
