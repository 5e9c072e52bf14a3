"""Keeping Numba's cache honest."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

from asr.files import digest, file_digest

F = TypeVar("F", bound=Callable)


def njit(cache: bool = False, **options: Any) -> Callable[[Callable], Any]:
    """Numba's, but a cache that is full, damaged or nowhere to be had costs only a compilation."""

    def decorate(function: Callable) -> Any:
        compiled = numba.njit(**options)(function)
        # The attributes are private, and absent if NUMBA_DISABLE_JIT is set.
        with suppress(RuntimeError, AttributeError):
            if cache:
                compiled.enable_caching()
                compiled._cache._cache_file = CacheFiles(compiled._cache._cache_file)
        return compiled

    return decorate


class CacheFiles:
    """One function's. Each entry says what it was compiled for, as the index can be wrong.

    Numba writes the index first and takes no lock, so after a full disk or a race between two
    processes, it leads to the code of an older source, another signature or another processor.
    """

    def __init__(self, files: Any) -> None:
        self.files, self.flush = files, files.flush
        self.version = (files._source_stamp, numba.__version__)

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged pickle may raise anything
            label, code = self.files.load(key)
            return code if label == (key, self.version) else None

    def save(self, key: Any, code: Any) -> None:
        with suppress(OSError):
            try:
                self.files.load(key)
            except Exception:
                self.flush()
            self.files.save(key, ((key, self.version), code))


def depends_on(*modules: str) -> Callable[[F], F]:
    """Name a function's cache after the other modules whose code or constants it compiles in.

    Numba watches only the function's own file, so it would go on running their old versions.
    """

    def rename(function: F) -> F:
        files = (str(importlib.import_module(module).__file__) for module in modules)
        function.__qualname__ += "_" + digest(*map(file_digest, files))
        return function

    return rename
