"""Reading text files, and writing files and folders so that a crash leaves no half of one."""

import gzip
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asr.errors import InputError

PathLike = str | os.PathLike[str]
TEMPORARY = ".asr-partial-"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asr"


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped line) for each non-blank line of a UTF-8 file, or its .gz."""
    opener: Any = gzip.open if str(path).lower().endswith(".gz") else open
    with reading(path), opener(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if stripped := line.strip():
                yield number, stripped


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a failure to open, unzip or decode `path` into an `InputError` that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, which becomes `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a pipe or a device, such as /dev/stdout
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f"{TEMPORARY}{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield temporary
        if temporary.is_dir() and target.is_dir():
            shutil.rmtree(target)
        temporary.replace(target)
    finally:
        remove(temporary)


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
    with reading(path):
        try:
            return json.loads(Path(path).read_text(encoding="utf-8-sig"))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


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
