"""The native engine on a GPU. torch owns all its memory, so running out is torch's one error."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import cuda

from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import Layout
from asr.search import cuda_lanes
from asr.search.engine import check_top_scores
from asr.search.native import Kept, NativeEngine
from asr.search.options import SearchOptions
from asr.search.workspace import COUNTERS, FULL, KEPT, KEPT_LINKS, PARTIAL, Room

warnings.filterwarnings("ignore", "(?s).*Grid size .* under-utilization")  # small batches do occur
SLACK = 1  # the one field of a workspace that must start at zero


class CudaEngine(NativeEngine):
    """One thread at a time may search. In Numba's simulator, `device` is "cpu"."""

    def __init__(
        self, graph: DecodingGraph, options: SearchOptions, device: str, lanes: int = 512
    ) -> None:
        if not cuda.is_available():
            raise InputError("numba-cuda finds no GPU; it needs an NVIDIA driver for CUDA 13")
        if not 1 <= lanes <= cuda_lanes.MAX_LANES:
            raise InputError(f"a block has 1 to {cuda_lanes.MAX_LANES} lanes, not {lanes}")
        super().__init__(graph, options)
        self.device, self.lanes = torch.device(device), lanes
        if self.device.type == "cuda" and self.device.index is None:
            self.device = torch.device("cuda", torch.cuda.current_device())
        self.context = cuda.gpus[self.device.index or 0]
        with self.context:
            self.uploaded = Layout(*map(self.upload, self.layout))

    def upload(self, array: np.ndarray) -> Any:
        content = torch.from_numpy(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        return for_kernel(content.to(self.device), array.shape, array.dtype)

    def stream(self) -> Any:
        """torch's, so that the kernel runs after its inputs are made and before they are freed."""
        handle = self.device.type == "cuda" and torch.cuda.current_stream(self.device).cuda_stream
        return cuda.external_stream(handle) if handle else 0

    def search_frames(self, batch: Sequence[Any]) -> list[Kept | None]:
        parts = [torch.as_tensor(own, dtype=torch.float32, device=self.device) for own in batch]
        scores, lengths = torch.cat(parts), np.array([len(own) for own in parts])
        top_scores = scores.amax(1)
        check_top_scores(top_scores.cpu().numpy())
        spans = np.stack([lengths.cumsum() - lengths, lengths.cumsum()], axis=1)
        found: list[Kept | None] = [None] * len(batch)
        # Blocks start in order, so the longest go first and the short ones fill the gaps.
        rooms = dict.fromkeys(np.argsort(-lengths, kind="stable").tolist(), self.room)
        while rooms:
            with self.context:
                outcomes = self.launch(scores, top_scores, spans[list(rooms)], list(rooms.values()))
            waiting, rooms = rooms, {}
            for (index, room), (full, kept) in zip(waiting.items(), outcomes, strict=True):
                if full:
                    rooms[index] = room.enlarged(full, lengths[index])
                elif len(kept.links):
                    found[index] = kept
        return found

    def launch(
        self, scores: torch.Tensor, top_scores: torch.Tensor, spans: np.ndarray, rooms: list[Room]
    ) -> list[tuple[int, Kept]]:
        """One block for each span of frames. Returns each one's counters[FULL] and links."""
        shapes = [
            room.shapes(end - first)
            for room, (first, end) in zip(rooms, spans.tolist(), strict=True)
        ]
        kinds = [kind for _, kind in shapes[0]]
        starts = np.cumsum([[0] * len(kinds), *([n for n, _ in own] for own in shapes)], axis=0)
        buffers = [
            torch.empty(length * kind.itemsize, dtype=torch.uint8, device=self.device)
            for length, kind in zip(starts[-1].tolist(), kinds, strict=True)
        ]
        buffers[SLACK].zero_()
        results = torch.zeros(len(spans), COUNTERS, dtype=torch.int32, device=self.device)
        cuda_lanes.launch[len(spans), self.lanes, self.stream()](
            self.uploaded,
            for_kernel(scores, scores.shape, np.dtype("f4")),
            for_kernel(top_scores, top_scores.shape, np.dtype("f4")),
            self.upload(spans),
            self.settings,
            tuple(map(for_kernel, buffers, starts[-1:].T.tolist(), kinds)),
            self.upload(starts),
            for_kernel(results, results.shape, np.dtype("i4")),
        )
        counters = results.cpu().numpy()  # waits for the kernel: both use one stream
        counts = np.where(counters[:, FULL], 0, counters[:, KEPT_LINKS])
        rows = buffers[-1].view(-1, KEPT.itemsize)
        used = [rows[first : first + n] for first, n in zip(starts[:-1, -1], counts, strict=True)]
        kept = np.split(torch.cat(used).cpu().numpy().reshape(-1).view(KEPT), counts.cumsum()[:-1])
        return [
            (int(own[FULL]), Kept(links, bool(own[PARTIAL])))
            for own, links in zip(counters, kept, strict=True)
        ]


def for_kernel(tensor: torch.Tensor, shape: Sequence[int], kind: np.dtype) -> Any:
    """The contiguous tensor's memory, as an array of any type that the kernel can take."""
    if cuda_lanes.SIMULATED:
        return np.ndarray(shape, (np.record, kind) if kind.names else kind, tensor.numpy())
    interface = {"shape": tuple(shape), "typestr": kind, "data": (tensor.data_ptr(), False)}
    return cuda.from_cuda_array_interface({**interface, "version": 3}, owner=tensor)
