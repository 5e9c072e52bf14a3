"""A GMM's scores one at a time, for a search that needs few of them."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from asr.compiling import njit

VECTOR = 16  # components that a CPU takes at once
SUMS = 8  # that are kept apart, so that no product waits for the one before


class Terms(NamedTuple):
    """Log-likelihoods not yet worked out: each is max(frames[frame] @ coefficients[column])."""

    frames: np.ndarray  # float32[frames, width], which is a multiple of SUMS
    coefficients: np.ndarray  # float32[columns, vectors, width, VECTOR]
    step: int
    tops: np.ndarray  # float32: the highest log-likelihood of one frame in `step`


def lay_out_frames(frames: np.ndarray) -> np.ndarray:
    return np.pad(np.ascontiguousarray(frames), [(0, 0), (0, -frames.shape[1] % SUMS)])


def lay_out_coefficients(coefficients: np.ndarray) -> np.ndarray:
    """From float32[columns, components, width]. Copies of a component fill the last vector."""
    columns, components, width = coefficients.shape
    filled = np.pad(coefficients, [(0, 0), (0, -components % VECTOR), (0, 0)], "edge")
    vectors = filled.reshape(columns, -1, VECTOR, width).transpose(0, 1, 3, 2)
    shape = (*vectors.shape[:2], width + -width % SUMS, VECTOR)
    memory = np.zeros(np.prod(shape) + VECTOR, np.float32)
    # No vector may straddle two lines of the cache.
    aligned = memory[-memory.ctypes.data // 4 % VECTOR :][: np.prod(shape)].reshape(shape)
    aligned[:, :, :width] = vectors
    return aligned


@njit(nogil=True, forceinline=True, _nrt=False)
def log_prob(coefficients: np.ndarray, column: int, frame: np.ndarray) -> Any:
    best = np.float32(-np.inf)
    for vector in range(coefficients.shape[1]):
        best = max(best, best_product(frame, coefficients[column, vector]))
    return best


@intrinsic
def best_product(typing_context: Any, frame: Any, matrix: Any) -> Any:
    """max(frame @ matrix). As plain loops it takes six times as long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, rows = (
            context.make_array(kind)(context, builder, own)
            for kind, own in zip(signature.args, arguments, strict=True)
        )
        vector, number, flags = ir.VectorType(ir.FloatType(), VECTOR), cgutils.intp_t, ["fast"]
        zeros, firsts = vector([0.0] * VECTOR), ir.VectorType(cgutils.int32_t, VECTOR)(None)
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(SUMS)]
        vectors = builder.bitcast(rows.data, vector.as_pointer())
        with cgutils.for_range_slice(builder, number(0), values.nitems, number(SUMS)) as (at, _):
            for offset, total in enumerate(sums):
                index = [builder.add(at, number(offset))]
                value = builder.load(builder.gep(values.data, index))
                lone = builder.insert_element(zeros, value, number(0))
                row = builder.load(builder.gep(vectors, index), align=4)
                product = builder.fmul(builder.shuffle_vector(lone, zeros, firsts), row, "", flags)
                builder.store(builder.fadd(builder.load(total), product, "", flags), total)
        whole = zeros
        for total in sums:
            whole = builder.fadd(whole, builder.load(total), "", flags)
        kind, name = (
            ir.FunctionType(ir.FloatType(), [vector]),
            f"llvm.vector.reduce.fmax.v{VECTOR}f32",
        )
        highest = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(highest, [whole], fastmath=flags)

    return types.float32(frame, matrix), generate
