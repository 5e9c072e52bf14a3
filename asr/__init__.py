"""A speech recogniser: triphone models, FST lattice decoding and scoring."""

from typing import TYPE_CHECKING, Any

from asr.errors import InputError

if TYPE_CHECKING:
    from asr.aligner import Aligner
    from asr.recognizer import Recognizer

__all__ = ["Aligner", "InputError", "Recognizer"]


def __getattr__(name: str) -> Any:
    """These bring Numba with them, which scoring and language modelling do without."""
    if name == "Recognizer":
        from asr.recognizer import Recognizer

        return Recognizer
    if name == "Aligner":
        from asr.aligner import Aligner

        return Aligner
    raise AttributeError(f"module 'asr' has no attribute {name!r}")
