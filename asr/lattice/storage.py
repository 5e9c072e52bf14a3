"""Lattice files: one lattice as gzipped safetensors, or many of those in a zip archive."""

import gzip
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote, unquote

import numpy as np
import safetensors
import safetensors.numpy

from asr.errors import InputError
from asr.files import BLOCK, PathLike, check_packing, reading
from asr.lattice.lattice import ARC, PAUSE, Lattice, Spelling, Weights
from asr.saving import replacing
from asr.store import check_version

KIND, VERSION = "word lattice", 1
SUFFIX = ".lattice"
MALFORMED = (
    safetensors.SafetensorError,
    zlib.error,
    OSError,
    EOFError,
    KeyError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)
FIELDS = ARC.names or ()


def encode_lattice(lattice: Lattice) -> bytes:
    header = {
        "kind": KIND,
        "version": VERSION,
        "words": list(lattice.words),
        "frame_shift": lattice.frame_shift,
        "weights": asdict(lattice.weights),
        "partial": lattice.partial,
        "spellings": [[*span, own] for span, own in lattice.spellings.items()],
        "respelt": lattice.respelt,
    }
    arrays = {name: np.ascontiguousarray(lattice.arcs[name]) for name in FIELDS}
    arrays["frames"] = lattice.frames
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return gzip.compress(safetensors.numpy.save(arrays), compresslevel=1, mtime=0)


def decode_lattice(content: bytes, place: object) -> Lattice:
    return _read_lattice(io.BytesIO(content), place)


def _unpack(file: IO[bytes], place: object) -> bytes:
    content = io.BytesIO()
    with gzip.GzipFile(fileobj=file, mode="rb") as stream:
        while content.write(stream.read(BLOCK)):
            if file.seekable():
                check_packing(place, file.tell(), content.tell())
    return content.getvalue()


def _read_lattice(file: IO[bytes], place: object) -> Lattice:
    try:
        arrays = safetensors.numpy.load(_unpack(file, place))
        header = check_version(json.loads(arrays["header"].tobytes()), place, KIND, VERSION)
        arcs, frames = np.empty(len(arrays["source"]), ARC), arrays["frames"].astype(np.int32)
        for name in FIELDS:
            arcs[name] = arrays[name]
        weights = Weights(**header["weights"])
        spellings = {
            (word, start, end): [Spelling(tuple(units), cost) for units, cost in own]
            for word, start, end, own in header["spellings"]
        }
        words, shift, partial = header["words"], header["frame_shift"], header["partial"]
        respelt = header.get("respelt", False)
        sane = frames.ndim == 1 and {*map(type, words)} <= {str} and isinstance(words, list)
        if not (sane and all(map(math.isfinite, (shift, *astuple(weights)))) and weights.lm_weight):
            raise ValueError("its words, frames or weights are malformed")
        lattice = Lattice(arcs, frames, words, shift, weights, partial, spellings, respelt)
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(f"{place}: not a {KIND} ({error})") from None
    sources, targets, words = arcs["source"], arcs["target"], arcs["word"]
    ordered = (np.diff(sources, prepend=0) >= 0) & (sources < targets) & (targets < len(frames))
    if not len(arcs) or not (ordered & (words >= PAUSE) & (words < len(lattice.words))).all():
        raise InputError(f"{place}: damaged (its arcs do not fit its nodes and words)")
    return lattice


def save_lattice(lattice: Lattice, path: PathLike) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(encode_lattice(lattice))


def load_lattice(path: PathLike) -> Lattice:
    with reading(path), open(path, "rb") as file:
        return _read_lattice(file, path)


@contextmanager
def lattice_archive(path: PathLike) -> Iterator[Callable[[str, bytes], None]]:
    """Yield a function that adds (utterance id, encoded lattice). The archive appears whole."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A ZipInfo is undated, so a rerun writes the same bytes.
        yield lambda name, content: archive.writestr(
            zipfile.ZipInfo(quote(name, safe="") + SUFFIX), content
        )


def read_lattices(path: PathLike) -> Iterator[tuple[str, Lattice]]:
    """(utterance id, lattice) from an archive, or from all the archives in a folder."""
    archives = sorted(Path(path).glob("[!.]*.zip")) if Path(path).is_dir() else [Path(path)]
    if not archives:
        raise InputError(f"{path}: holds no lattice archives")
    for file in archives:
        try:
            with reading(file), zipfile.ZipFile(file) as archive:
                for name, member in _members(archive, file).items():
                    with archive.open(member) as stream:  # which stops at the size that is declared
                        content = stream.read(member.file_size)
                    yield name, decode_lattice(content, f"{file}, {member.filename}")
        except InputError:
            raise
        except (zipfile.BadZipFile, NotImplementedError, OverflowError, ValueError) as error:
            raise InputError(f"{file}: not a lattice archive ({error})") from None


def _members(archive: zipfile.ZipFile, file: Path) -> dict[str, zipfile.ZipInfo]:
    """By utterance id. A folder that a desktop has zipped has other entries too."""
    members: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        name, place = PurePosixPath(member.filename).name, f"{file}, {member.filename}"
        if (
            member.filename.endswith("/")
            or member.filename.startswith("__MACOSX/")
            or name == ".DS_Store"
        ):
            continue
        # zipfile cannot unpack the other methods a little at a time.
        if member.flag_bits & 1 or member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise InputError(f"{place}: zip it again with no password, and with Deflate")
        check_packing(place, member.compress_size, member.file_size)
        name = unquote(name[: -len(SUFFIX)] if name.lower().endswith(SUFFIX) else name)
        if (first := members.setdefault(name, member)) is not member:
            raise InputError(f'{place}: the utterance id "{name}" is in {first.filename} too')
    return members
