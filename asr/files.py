"""Reading text files, and writing files and folders so that a crash leaves no half of one."""

import errno
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from asr.errors import InputError

PathLike = str | os.PathLike[str]
TEMPORARY = ".asr-partial-"
NOT_UTF8 = "not UTF-8 text; save it as UTF-8"
LONGEST_LINE = 100_000_000  # characters; a line of results holds a whole recording
LONGEST_TEXT = 1_000_000_000  # characters, of a file that is parsed whole
MOST_PACKING, SMALL = 200, 10_000_000  # how far a file may expand, once it is no longer small
BLOCK = 1 << 16


def cache_folder() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asr"
    except RuntimeError:
        raise InputError("there is no home folder for the cache; set XDG_CACHE_HOME") from None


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
    zipped, size = str(path).lower().endswith(".gz"), 0
    with reading(path), open(path, "rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
            while block := text.read(BLOCK):
                size += len(block)
                if "\0" in block:  # valid UTF-8, but no text has it
                    raise InputError(f"{path}: {NOT_UTF8}")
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


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, which becomes `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        with writing(path, target):
            yield target  # a pipe or a device, such as /dev/stdout
        return
    target = Path(os.path.realpath(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f"{TEMPORARY}{uuid.uuid4().hex[:8]}.{target.name[-50:]}")
    try:
        with writing(path, temporary):
            yield temporary
            # Or a power cut could leave the new name on an empty file.
            for own in filter(Path.is_file, [temporary, *temporary.rglob("*")]):
                with open(own, "rb") as file:
                    os.fsync(file.fileno())
            move_over(temporary, target)
    finally:
        with suppress(OSError):  # it would hide the first error
            remove(temporary)


@contextmanager
def writing(path: PathLike, temporary: Path) -> Iterator[None]:
    """Make a failure to write `temporary` an `OSError` that names `path`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            error.filename = str(error.filename).replace(str(temporary), str(path), 1)
            raise
        # A failed write names no file, and some libraries give only the system's words.
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number), str(path)) from None
        if re.fullmatch(r"\d+ requested and \d+ written", str(error)):  # NumPy's
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from None
        raise


def move_over(new: Path, old: Path) -> None:
    """Rename a file or folder. At every moment, the old one or the new one is there whole."""
    if not (new.is_dir() and old.is_dir()):
        new.replace(old)
        return
    aside = old.with_name(f"{old.name}.old-{uuid.uuid4().hex[:8]}")
    try:
        old.rename(aside)
        new.rename(old)
    finally:
        if aside.exists():
            aside.rename(new if old.exists() else old)
    remove(new)


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def remove_temporaries(folder: Path) -> None:
    """What `replacing` left in the folder when its process was killed."""
    for path in folder.glob(f"{TEMPORARY}*"):
        remove(path)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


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
