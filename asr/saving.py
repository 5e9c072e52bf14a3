"""Writing files and folders so that a crash leaves no half of one."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asr.errors import InputError
from asr.files import PathLike, as_text

TEMPORARY = ".asr-partial-"


def cache_folder() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asr"
    except RuntimeError:
        raise InputError("there is no home folder for the cache; set XDG_CACHE_HOME") from None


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


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, open(temporary, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: object) -> None:
    write_text(path, as_text(json.dumps(content, indent=2, ensure_ascii=False)) + "\n")
