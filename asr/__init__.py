"""A speech recogniser: triphone models, FST lattice decoding and scoring."""

from typing import TYPE_CHECKING, Any

from asr.errors import InputError

if TYPE_CHECKING:
    from asr.recognizer import Recognizer

__all__ = ["InputError", "Recognizer"]


def __getattr__(name: str) -> Any:
    """`Recognizer` brings Numba with it, which scoring and language modelling do without."""
    if name == "Recognizer":
        from asr.recognizer import Recognizer

        return Recognizer
    raise AttributeError(f"module 'asr' has no attribute {name!r}")
