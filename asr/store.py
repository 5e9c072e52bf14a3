"""The folder format of acoustic models and graphs: a versioned JSON manifest and .npy arrays."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from asr.errors import InputError, first_line
from asr.files import PathLike, read_json
from asr.saving import cache_folder, replacing, write_json

MANIFEST = "manifest.json"


def save_folder(
    folder: PathLike, kind: str, version: int, facts: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write the folder whole, or not at all."""
    check_replaceable(folder, kind)
    with replacing(folder) as temporary:
        temporary.mkdir()
        checksums = {}
        for name, array in arrays.items():
            save_array(temporary / f"{name}.npy", array := np.ascontiguousarray(array))
            checksums[name] = zlib.crc32(array.data)
        header = {"kind": kind, "version": version, "arrays": checksums}
        write_json(temporary / MANIFEST, {**header, **facts})


def save_array(path: Path, array: np.ndarray) -> None:
    with open(path, "wb") as file:
        # Given the file itself, NumPy misses a disk that fills during the last block.
        np.save(SimpleNamespace(write=file.write), array)


def sizes_in(folder: Path) -> dict[str, int]:
    """Of the files in a folder, by their paths within it. Nothing for a file."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def kind_of(folder: PathLike) -> Any:
    """What the folder's manifest says that it holds, or None."""
    path = Path(folder) / MANIFEST
    manifest = read_json(path) if path.is_file() else None
    return manifest.get("kind") if isinstance(manifest, dict) else None


def check_replaceable(folder: PathLike, kind: str) -> None:
    """Saving replaces a folder, so refuse one that holds anything but an earlier `kind`."""
    path = Path(folder)
    if not path.exists():
        return
    own = set()
    if kind_of(path) == kind and isinstance(
        names := read_json(path / MANIFEST).get("arrays"), dict
    ):
        own = {MANIFEST, *(f"{name}.npy" for name in names)}
    if not path.is_dir() or any(entry.name not in own for entry in path.iterdir()):
        raise InputError(f"{folder}: holds other things than a whole {kind}; name a new folder")


def read_manifest(folder: PathLike, kind: str, version: int) -> dict[str, Any]:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: no {kind} here ({MANIFEST} is missing)")
    return check_version(read_json(path), path, kind, version)


def check_version(manifest: Any, place: object, kind: str, version: int) -> dict[str, Any]:
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{place}: not a {kind}")
    if not isinstance(manifest.get("version"), int | float):
        raise InputError(f"{place}: damaged (its version is not a number)")
    if manifest.get("version") not in range(1, version + 1):
        raise InputError(
            f"{place}: {kind} format {manifest.get('version')}, but this release reads up to "
            f"{version}; upgrade asr"
        )
    return manifest


def load_folder(
    folder: PathLike, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest, and the arrays by mmap. Kernels trust their indices, hence the checksums."""
    manifest = read_manifest(folder, kind, version)
    with checking(Path(folder) / MANIFEST):
        checksums = manifest["arrays"].items()
        require(all(Path(name).name == name for name, _ in checksums), "an array lies elsewhere")
    arrays = {}
    for name, checksum in checksums:
        with checking(path := Path(folder) / f"{name}.npy"):
            require(path.is_file(), "it is missing")
            # Copy-on-write arrays count as writable, so Numba needs no second compilation.
            arrays[name] = np.asarray(np.lib.format.open_memmap(path, mode="c"))
            require(zlib.crc32(arrays[name].data) == checksum, "its checksum is not the manifest's")
    return manifest, arrays


@contextmanager
def checking(place: PathLike) -> Iterator[None]:
    """Whatever goes wrong in making sense of what is stored at `place`, it is damaged."""
    try:
        yield
    except (InputError, OSError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else first_line(error)
        advice = ""
        with suppress(InputError, ValueError, IndexError):
            entry = cache_folder() / Path(place).relative_to(cache_folder()).parts[0]
            advice = f"; delete {entry} to have it made again"
        raise InputError(f"{place}: damaged ({cause}){advice}") from None


def require(condition: Any, otherwise: str) -> None:
    """For use within `checking`, as are the next two."""
    if not condition:
        raise ValueError(otherwise)


def check_array(
    name: str, array: np.ndarray, kind: Any, *shape: int | None, within: range | None = None
) -> None:
    """`kind` is a dtype or a list of them. None in `shape` stands for any length."""
    kinds = kind if isinstance(kind, list) else [kind]
    require(array.dtype in kinds, f"{name} has the type {array.dtype}")
    pairs = zip(shape, array.shape, strict=False)
    fits = array.ndim == len(shape) and all(wanted in (None, own) for wanted, own in pairs)
    require(fits, f"{name} has the shape {array.shape}")
    if within is not None and array.size:
        is_within = within.start <= array.min() and array.max() < within.stop
        require(is_within, f"{name} has a value out of range")


def check_names(name: str, names: Any) -> None:
    is_text = isinstance(names, list | tuple) and all(isinstance(own, str) for own in names)
    require(is_text, f"{name} is not a list of names")
