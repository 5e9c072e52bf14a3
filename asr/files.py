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
from typing import Any, NamedTuple

from asr.errors import InputError

PathLike = str | os.PathLike[str]
NOT_UTF8 = "not UTF-8 text; save it as UTF-8"
LONGEST_LINE = 100_000_000  # characters; a line of results holds a whole recording
LONGEST_TEXT = 1_000_000_000  # characters, of a file that is parsed whole
MOST_PACKING, SMALL = 200, 10_000_000  # how far a file may expand, once it is no longer small
BLOCK = 1 << 16
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # no text has a NUL; the rest are undecodable bytes


class Block(NamedTuple):
    text: str
    first: int  # the number of the line that it starts in
    last: int  # and of the last line that ends in it


def read_lines(path: PathLike, strip: bool = True) -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped line) for each non-blank line of a UTF-8 file, or its .gz."""
    for text, first, _ in read_line_blocks(path, BLOCK):
        for number, line in enumerate(text.split("\n"), first):
            line = line.removeprefix("\ufeff")  # each of several joined files brings a BOM
            if stripped := line.strip():
                yield number, stripped if strip else line


def read_line_blocks(path: PathLike, size: int) -> Iterator[Block]:
    """Whole lines, each with its newline, about `size` characters at a time."""
    rest, last = "", 0
    for text, first, last in _read_blocks(path, size):
        end = text.rfind("\n") + 1
        if len(rest) + (text.index("\n") if end else len(text)) > LONGEST_LINE:
            raise InputError(f"{path}, line {first}: over {LONGEST_LINE:,} characters long")
        if end:
            yield Block(rest + text[:end], first, last)
            rest = ""
        rest += text[end:]
    if rest:
        yield Block(rest + "\n", last + 1, last + 1)


def read_text(path: PathLike, longest: int = LONGEST_TEXT) -> str:
    """All of a UTF-8 file, or of its .gz."""
    with reading(path):
        size = os.stat(path).st_size
    text = ""
    for block in _read_blocks(path, BLOCK):
        text += block.text
        if max(size, len(text)) > longest:
            raise InputError(f"{path}: too large; a file of this kind may have {longest:,} bytes")
    return text


def _read_blocks(path: PathLike, size: int) -> Iterator[Block]:
    zipped, unpacked, last = str(path).lower().endswith(".gz"), 0, 0
    with reading(path), open(path, "rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as decoded:
            while text := decoded.read(size):
                first, last, unpacked = last + 1, last + text.count("\n"), unpacked + len(text)
                if ("\0" in text or not text.isascii()) and (bad := _NOT_TEXT.search(text)):
                    line = first + text.count("\n", 0, bad.start())
                    raise InputError(f"{path}, line {line}: {NOT_UTF8}")
                if zipped and file.seekable():
                    check_packing(path, file.tell(), unpacked)
                yield Block(text, first, last)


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


def as_text(name: str) -> str:
    """A file's name may have bytes that are not UTF-8. They are escaped, as in a message."""
    return name.encode(errors="backslashreplace").decode()


def as_id(name: str) -> str:
    """Ids are fields of text files that white space divides."""
    return "_".join(as_text(name).split()) or "_"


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
