"""A speech recogniser: triphone models, FST lattice decoding and scoring."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from asr.errors import InputError

if TYPE_CHECKING:
    from asr.aligner import Aligner
    from asr.recognizer import Recognizer

__all__ = ["Aligner", "InputError", "Recognizer"]


def _give_numba_a_cache() -> None:
    """With nowhere to write, Numba refuses to import a kernel. This process gets a folder then."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    beside = os.path.join(os.path.dirname(__file__), "__pycache__")
    for folder in filter(None, [os.environ.get("NUMBA_CACHE_DIR"), beside, f"{home}/numba"]):
        folder = os.path.abspath(folder)
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if os.path.isdir(folder) and os.access(folder, os.W_OK):
            return
    import atexit
    import shutil
    import tempfile

    # A new and private one, since what lies in it is run.
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="asr-numba-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


with suppress(OSError):
    _give_numba_a_cache()


def __getattr__(name: str) -> Any:
    """These bring Numba with them, which scoring and language modelling do without."""
    if name == "Recognizer":
        from asr.recognizer import Recognizer

        return Recognizer
    if name == "Aligner":
        from asr.aligner import Aligner

        return Aligner
    raise AttributeError(f"module 'asr' has no attribute {name!r}")
