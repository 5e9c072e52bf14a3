"""Moving whole FSTs between numpy and kaldifst, through OpenFst's binary format.

A Python call per arc would take longer than composing the graph.
"""

import struct
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asr.saving import writing

if TYPE_CHECKING:
    import kaldifst

ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
STATE = np.dtype([("final", "<f4"), ("arcs", "<i8")])
CONST_STATE = np.dtype([("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("epsilons", "<u8")])
# Magic number, FST type, arc type, version, flags, properties, start, states, arcs.
VECTOR_HEADER = struct.Struct("<ii6si8siiQqqq")
CONST_HEADER = struct.Struct("<ii5si8siiQqqq")
MAGIC = 2125659606
EXPANDED_AND_MUTABLE = 3


class Fst(NamedTuple):
    """A transducer in the tropical semiring. Label 0 is epsilon."""

    sources: np.ndarray  # int[arcs]
    arcs: np.ndarray  # ARC[arcs]
    final_costs: np.ndarray  # float32[states], infinite where a state is not final
    start: int = 0


def make_arcs(*fields: np.ndarray | float) -> np.ndarray:
    """(inputs, outputs, costs, targets), each an array or one value for all → ARC[arcs]."""
    columns = np.broadcast_arrays(*fields)
    arcs = np.empty(columns[0].shape, ARC)
    for name, column in zip(ARC.names or (), columns, strict=True):
        arcs[name] = column
    return arcs.ravel()


def write_fst(fst: Fst, path: Path) -> None:
    """Write a vector FST, which OpenFst's and Kaldi's programs read."""
    states = np.empty(len(fst.final_costs), STATE)
    states["final"] = fst.final_costs
    states["arcs"] = counts = np.bincount(fst.sources, minlength=len(states))
    # The body is each state's 3 words, followed by 4 for each of its arcs.
    is_state = np.zeros(3 * len(states) + 4 * len(fst.arcs), bool)
    starts = 3 * np.arange(len(states)) + 4 * (counts.cumsum() - counts)
    is_state[starts[:, None] + np.arange(3)] = True
    body = np.empty(len(is_state), "<i4")
    body[is_state] = states.view("<i4")
    body[~is_state] = fst.arcs[np.argsort(fst.sources, kind="stable")].view("<i4")
    with writing(path, path), open(path, "wb") as file:
        sizes = (fst.start, len(states), len(fst.arcs))
        names = (6, b"vector", 8, b"standard")
        file.write(VECTOR_HEADER.pack(MAGIC, *names, 2, 0, EXPANDED_AND_MUTABLE, *sizes))
        file.write(body.data)


def to_kaldifst(fst: Fst) -> "kaldifst.StdVectorFst":
    import kaldifst

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vector.fst"
        write_fst(fst, path)
        return kaldifst.StdVectorFst.read(str(path))


def from_kaldifst(fst: "kaldifst.StdVectorFst") -> Fst:
    import kaldifst

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "const.fst"
        if not kaldifst.StdConstFst(fst).write(str(path)):
            raise OSError(f"{path}: cannot write; is the disk full?")
        with open(path, "rb") as file:
            *_, start, state_count, arc_count = CONST_HEADER.unpack(file.read(CONST_HEADER.size))
            states = np.fromfile(file, CONST_STATE, state_count)
            arcs = np.fromfile(file, ARC, arc_count)
    sources = np.repeat(np.arange(state_count, dtype=np.int32), states["arcs"])
    return Fst(sources, arcs, states["final"].copy(), start)
