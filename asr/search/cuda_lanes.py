"""The kernel for CUDA: the per-target pieces of `lanes`, and one block for each utterance."""

from types import FunctionType
from typing import Any

import numpy as np
from numba import config, cuda

from asr.compiling import depends_on
from asr.graph.layout import Layout
from asr.search import kernel
from asr.search.kernel import Settings
from asr.search.workspace import BINS, COSTS, COUNTERS, Workspace

MAX_LANES = 512
NOWHERE = 1 << 30  # past every list; the kernel turns it into a spare place
SIMULATED = bool(config.ENABLE_CUDASIM)
on_device: Any = (lambda plain: plain) if SIMULATED else cuda.jit(device=True, forceinline=True)


def barrier() -> None:
    cuda.syncthreads()


def atomic_min(array: Any, index: Any, value: Any) -> None:
    cuda.atomic.min(array, index, value)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.max(array, index, value)


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.add(array, index, value)


def exchange(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.exch(array, index, value)


def product(one: Any, other: Any) -> Any:
    if SIMULATED:
        return one * other
    return cuda.libdevice.fmul_rn(one, other)


def claim(table: Any, slot: Any, oldest: Any, value: Any) -> Any:
    """A slot changes at most once in a frame, so if the swap fails, it returns the owner."""
    seen = table[slot]
    if seen >= oldest:
        return seen
    owner = cuda.atomic.cas(table, slot, seen, value)
    return value if owner == seen else owner


def reserve(counters: Any, which: Any, count: Any, wanted: Any) -> Any:
    return cuda.atomic.add(counters, which, 1) if wanted else NOWHERE


def prefetch(array: Any, index: Any) -> None:
    """Other warps hide the latency."""


def preload(array: Any) -> None:
    """As for `prefetch`."""


def load_kernel() -> Any:
    """The functions of `kernel` again, as device functions that see the pieces above."""
    atomics = (atomic_min, atomic_max, atomic_add, exchange, claim, reserve)
    pieces = (*atomics, barrier, product, prefetch, preload)
    names = dict(vars(kernel))
    for name, value in vars(kernel).items():
        source = getattr(value, "py_func", value)
        if isinstance(source, FunctionType) and source.__module__ == kernel.__name__:
            names[name] = on_device(FunctionType(source.__code__, names, name))
    names.update({piece.__name__: on_device(piece) for piece in pieces})
    return names["search"]


search = load_kernel()


@depends_on("asr.graph.layout", "asr.search.kernel", "asr.search.workspace")
def search_batch(
    layout: Layout,
    scores: Any,
    top_scores: Any,
    spans: Any,
    settings: Settings,
    arrays: Any,
    starts: Any,
    results: Any,
) -> None:
    """Block b searches frames spans[b, 0] to spans[b, 1], and leaves its counters in results[b].

    `arrays` are the fields of all workspaces up to `kept`; block b's begin at starts[b].
    """
    lane, lanes, block = cuda.threadIdx.x, cuda.blockDim.x, cuda.blockIdx.x
    low, high = starts[block], starts[block + 1]
    work = Workspace(
        arrays[0][low[0] : high[0]],
        arrays[1][low[1] : high[1]],
        arrays[2][low[2] : high[2]],
        arrays[3][low[3] : high[3]],
        arrays[4][low[4] : high[4]],
        arrays[5][low[5] : high[5]],
        arrays[6][low[6] : high[6]],
        arrays[7][low[7] : high[7]],
        arrays[8][low[8] : high[8]],
        arrays[9][low[9] : high[9]],
        cuda.shared.array(BINS, np.int32),
        cuda.shared.array(COUNTERS, np.int32),
        cuda.shared.array(COSTS, np.float32),
    )
    first, end = spans[block, 0], spans[block, 1]
    search(lane, lanes, layout, scores[first:end], top_scores[first:end], settings, work)
    cuda.syncthreads()
    for index in range(lane, COUNTERS, lanes):
        results[block, index] = work.counters[index]


# A multiprocessor has 65,536 registers, and the widest block must fit.
OPTIONS = {} if SIMULATED else {"max_registers": 65536 // MAX_LANES, "cache": True, "lto": False}
launch = cuda.jit(search_batch, **OPTIONS)
