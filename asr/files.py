"""Reading text files, within limits, and hashing them."""

import gzip
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from asr.errors import InputError

PathLike = str | os.PathLike[str]
NOT_UTF8 = "not UTF-8 text; save it as UTF-8"
LONGEST_LINE = 100_000_000  # characters; a line of results holds a whole recording
LONGEST_TEXT = 1_000_000_000  # characters, of a file that is parsed whole
MOST_PACKING, SMALL = 200, 10_000_000  # how far a file may expand, once it is no longer small
BLOCK = 1 << 16
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # no text has a NUL; the rest are undecodable bytes


def read_lines(path: PathLike, strip: bool = True) -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped line) for each non-blank line of a UTF-8 file, or its .gz."""
    count, rest = 0, ""
    for block in chain(_read_blocks(path), "\n"):
        lines = block.split("\n")
        rest += lines[0]
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{path}, line {count + 1}: over {LONGEST_LINE:,} characters long")
        if len(lines) > 1:
            lines[0], rest = rest, lines.pop()
            for number, line in enumerate(lines, count + 1):
                line = line.removeprefix("\ufeff")  # each of several joined files brings a BOM
                if stripped := line.strip():
                    yield number, stripped if strip else line
            count += len(lines)


def read_text(path: PathLike, longest: int = LONGEST_TEXT) -> str:
    """All of a UTF-8 file, or of its .gz."""
    with reading(path):
        size = os.stat(path).st_size
    text = ""
    for block in _read_blocks(path):
        text += block
        if max(size, len(text)) > longest:
            raise InputError(f"{path}: too large; a file of this kind may have {longest:,} bytes")
    return text


def _read_blocks(path: PathLike) -> Iterator[str]:
    zipped, size, line = str(path).lower().endswith(".gz"), 0, 1
    with reading(path), open(path, "rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as text:
            while block := text.read(BLOCK):
                size += len(block)
                if ("\0" in block or not block.isascii()) and (bad := _NOT_TEXT.search(block)):
                    line += block.count("\n", 0, bad.start())
                    raise InputError(f"{path}, line {line}: {NOT_UTF8}")
                line += block.count("\n")
                if zipped and file.seekable():
                    check_packing(path, file.tell(), size)
                yield block


def check_packing(place: object, packed: int, unpacked: int) -> None:
    """Refuse a compression bomb, by the sizes of what has been read of it."""
    if unpacked > max(SMALL, MOST_PACKING * packed):
        raise InputError(
            f"{place}: expands over {MOST_PACKING} times; if you trust it, unpack it first"
        )


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a failure to open, unzip or decode `path` into an `InputError` that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path}: {NOT_UTF8}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_json(path: PathLike) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: object, line: int = 1) -> Any:
    """`text` starts on that `line` of the file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except RecursionError:
        cause = "nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    raise InputError(f"{path}, line {line}: broken JSON ({cause})")


def file_digest(path: PathLike) -> str:
    """A hash of the file's content."""
    digest = hashlib.sha256()
    with reading(path), open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


def digest(*parts: object) -> str:
    """A hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
