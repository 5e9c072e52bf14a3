"""Word lattices: built from state lattices, searched, and stored."""

from asr.lattice.lattice import PAUSE, Lattice, Weights, Word
from asr.lattice.storage import load_lattice, read_lattices, save_lattice

__all__ = ["PAUSE", "Lattice", "Weights", "Word", "load_lattice", "read_lattices", "save_lattice"]
