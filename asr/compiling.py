"""Keeping Numba's cache honest."""

import importlib
from collections.abc import Callable
from typing import TypeVar

from asr.files import digest, file_digest

F = TypeVar("F", bound=Callable)


def depends_on(*modules: str) -> Callable[[F], F]:
    """Name a function's cache after the other modules whose code or constants it compiles in.

    Numba watches only the function's own file, so it would go on running their old versions.
    """

    def rename(function: F) -> F:
        files = (str(importlib.import_module(module).__file__) for module in modules)
        function.__qualname__ += "_" + digest(*map(file_digest, files))
        return function

    return rename
