"""The folder format of acoustic models and graphs: a versioned JSON manifest and .npy arrays."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asr.errors import InputError
from asr.files import PathLike, read_json, replacing, write_json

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
            array = np.ascontiguousarray(array)
            np.save(temporary / f"{name}.npy", array)
            checksums[name] = zlib.crc32(array.data)
        header = {"kind": kind, "version": version, "arrays": checksums}
        write_json(temporary / MANIFEST, {**header, **facts})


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
    if kind_of(path) == kind:
        own = {MANIFEST, *(f"{name}.npy" for name in read_json(path / MANIFEST).get("arrays", ()))}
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
    arrays = {}
    for name, checksum in manifest["arrays"].items():
        path = Path(folder) / f"{name}.npy"
        try:
            # Copy-on-write arrays count as writable, so Numba needs no second compilation.
            arrays[name] = np.asarray(np.load(path, mmap_mode="c"))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path}: damaged or missing ({error})") from None
        if zlib.crc32(arrays[name].data) != checksum:
            raise InputError(f"{path}: damaged (its checksum is not the manifest's)")
    return manifest, arrays
