"""Lattice search: the native kernel on a CPU or a GPU, and k2."""

from importlib.metadata import version
from importlib.util import find_spec

from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.search.engine import Engine
from asr.search.options import SearchOptions

__all__ = ["Engine", "SearchOptions", "choose_engine", "make_engine"]


def choose_engine(name: str, device: str) -> str:
    """`auto` is k2 on a CUDA device where k2 is installed, and otherwise native."""
    if name not in ("auto", "native", "k2"):
        raise InputError(f'engine "{name}" is not one of auto, native and k2')
    if name == "k2" and not find_spec("k2"):
        raise InputError(
            f"the k2 engine needs the k2 wheel for torch {version('torch')}; see "
            "https://k2-fsa.github.io/k2/installation/, or use the native engine"
        )
    if name == "auto":
        name = "k2" if device != "cpu" and find_spec("k2") else "native"
    if name == "native" and device != "cpu" and not find_spec("numba_cuda"):
        raise InputError("the native engine on a GPU needs numba-cuda: install asr's `cuda` extra")
    return name


def make_engine(
    name: str, graph: DecodingGraph, options: SearchOptions, device: str = "cpu"
) -> Engine:
    if choose_engine(name, device) == "k2":
        from asr.search.k2_engine import K2Engine

        return K2Engine(graph, options, device)
    if device == "cpu":
        from asr.search.native import NativeEngine

        return NativeEngine(graph, options)
    from asr.search.cuda import CudaEngine

    return CudaEngine(graph, options, device)
