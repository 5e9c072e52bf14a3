"""Lattices from and to a file or folder of any format that we know."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from asr.errors import InputError
from asr.files import PathLike, read_lines, reading
from asr.lattice.kaldi import DEFAULTS, Scales, read_kaldi, write_kaldi
from asr.lattice.lattice import Lattice, Spell
from asr.lattice.slf import read_slf, write_slf
from asr.lattice.storage import (
    SUFFIX,
    encode_lattice,
    lattice_archive,
    load_lattice,
    read_lattices,
    save_lattice,
)
from asr.saving import replacing

Named = tuple[str, Lattice]
KALDI_SUFFIXES = (".ark", ".txt")
IN_FOLDERS = (".zip", SUFFIX, ".slf", ".slf.gz", ".lat", ".lat.gz")
FST_MAGIC = (2125659606).to_bytes(4, "little")


def read_any(
    path: PathLike, words: PathLike | None = None, scales: Scales = DEFAULTS
) -> Iterator[Named]:
    """(utterance id, lattice) from our files, SLF or Kaldi text, or from a folder of them.

    `words` and `scales` are for Kaldi text, whose word table otherwise lies beside it.
    """
    found: dict[str, Path] = {}
    for file in lattice_files(path):
        for named in read_file(file, words, scales):
            if (first := found.setdefault(named[0], file)) != file:
                raise InputError(f'{file}: the utterance id "{named[0]}" is in {first} too')
            yield named
    if not found:
        raise InputError(f"{path}: holds no lattices")


def lattice_files(path: PathLike) -> list[Path]:
    """The file itself, or those in the folder; of a decode folder, those in its `lattices`."""
    if not (path := Path(path)).is_dir():
        return [path]
    folder = path / "lattices" if (path / "lattices").is_dir() else path
    return sorted(file for file in folder.glob("[!.]*") if file.name.lower().endswith(IN_FOLDERS))


def read_file(path: Path, words: PathLike | None, scales: Scales) -> Iterable[Named]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return read_lattices(path)
    if suffix == SUFFIX:
        return [(unquote(path.stem), load_lattice(path))]
    with reading(path), gzip.open(path) if suffix == ".gz" else path.open("rb") as stream:
        if FST_MAGIC in stream.read(1024):
            raise InputError(f"{path}: is binary; make it text with lattice-copy ark:IN ark,t:OUT")
    # Both toolkits name files .lat. Only an id can hold "=" in Kaldi's, and every line does in SLF.
    lines = list(islice((line for _, line in read_lines(path) if not line.startswith("#")), 2))
    if not lines:
        return []
    is_slf = suffix == ".slf" or all("=" in line for line in lines)
    return read_slf(path) if is_slf else read_kaldi(path, words, scales)


def write_any(
    lattices: Iterable[Named],
    path: PathLike,
    words: PathLike | None = None,
    scales: Scales = DEFAULTS,
    spell: Spell | None = None,
) -> None:
    """The name chooses the format. One without a suffix is a new folder of SLF files."""
    path, lattices = Path(path), distinct(lattices)
    suffix = path.suffix.lower()
    if not suffix or path.is_dir():
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path}: already exists; SLF files go into a new or empty folder")
        with replacing(path) as folder:
            folder.mkdir()
            for name, lattice in lattices:
                stem = quote(name, safe="").replace(".", "%2E", name.startswith("."))
                write_slf(lattice, folder / f"{stem}.slf", name, spell)
    elif suffix in KALDI_SUFFIXES:
        write_kaldi(lattices, path, words, scales, spell)
    elif suffix == ".zip":
        with lattice_archive(path) as add:
            for name, lattice in lattices:
                add(name, encode_lattice(lattice))
    elif suffix == ".slf":
        name, lattice = only(lattices, f"{path} takes one lattice (a folder takes many)")
        write_slf(lattice, path, name, spell)
    elif suffix == SUFFIX:
        save_lattice(only(lattices, f"{path} takes one lattice (a .zip takes many)")[1], path)
    else:
        raise InputError(f"{path}: name it .lattice, .zip, .slf, .ark or .txt, or give a folder")


def distinct(lattices: Iterable[Named]) -> Iterator[Named]:
    names = set()
    for name, lattice in lattices:
        if name in names:
            raise InputError(f'two lattices have the utterance id "{name}"')
        names.add(name)
        yield name, lattice


def only(lattices: Iterable[Named], reason: str) -> Named:
    first, *more = islice(lattices, 2)
    if more:
        raise InputError(f'{reason}; choose one, as in --utterance "{first[0]}"')
    return first
