"""Lattice search: the native kernel, and k2."""

from importlib.util import find_spec

from asr.errors import InputError
from asr.graph.decoding import DecodingGraph
from asr.search.engine import Engine, SearchOptions

__all__ = ["Engine", "SearchOptions", "make_engine"]


def make_engine(
    name: str, graph: DecodingGraph, options: SearchOptions, device: str = "cpu"
) -> Engine:
    """`auto` is k2 on a CUDA device where k2 is installed, and otherwise native, on the CPU."""
    if name == "auto":
        name = "k2" if device != "cpu" and find_spec("k2") else "native"
    if name == "native":
        from asr.search.native import NativeEngine

        return NativeEngine(graph, options)
    if name == "k2":
        from asr.search.k2_engine import K2Engine

        return K2Engine(graph, options, device)
    raise InputError(f'engine "{name}" is not one of auto, native and k2')
