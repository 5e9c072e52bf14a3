"""The kernel's per-target pieces, for a CPU thread: one lane, so nothing need be atomic."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from asr.compiling import njit

# The kernel allocates nothing, so it runs without reference counts.
routine = njit(nogil=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
entry = njit(cache=True, nogil=True, _nrt=False)
primitive = njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@primitive
def barrier() -> None:
    pass


@primitive
def atomic_min(array: np.ndarray, index: Any, value: Any) -> None:
    """For floats. It returns nothing, because numba-cuda's may return a stale value."""
    array[index] = min(array[index], value)


@primitive
def atomic_max(array: np.ndarray, index: Any, value: Any) -> Any:
    """For integers."""
    old = array[index]
    array[index] = max(old, value)
    return old


@primitive
def atomic_add(array: np.ndarray, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = old + value
    return old


@primitive
def exchange(array: np.ndarray, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = value
    return old


@primitive
def product(one: Any, other: Any) -> Any:
    """Rounded on its own: fused into a sum, it would give other costs on another target."""
    return one * other


@primitive
def claim(table: np.ndarray, slot: Any, oldest: Any, value: Any) -> Any:
    """Put `value` in the slot if what it holds is below `oldest`. Returns what it holds then."""
    old = table[slot]
    table[slot] = owner = value if old < oldest else old
    return owner


@primitive
def reserve(counters: np.ndarray, which: Any, count: Any, wanted: Any) -> Any:
    """The place for one more item of a list, which is harmless to write even if not `wanted`.

    `count` is the list's length as far as this lane knows. A lone lane knows it, and so writes
    past the end: that needs no branch, and half the branches of a search are coin tosses.
    """
    counters[which] = count + wanted
    return count


@primitive
def preload(array: np.ndarray) -> None:
    """Read floats into the cache, in order. Out of order each would wait for memory by itself."""
    for index in range(0, len(array), 16):
        touch(array, index)


@intrinsic
def touch(typing_context: Any, array: Any, index: Any) -> Any:
    """A load that the compiler must keep. A burst of prefetches does not do as well."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.load_atomic(address_of(context, builder, signature, arguments), "monotonic", 1)
        return context.get_dummy_value()

    return types.none(array, index), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return types.none(array, index), generate


def address_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[index]`, for an intrinsic that takes those two."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
