"""Where the commands write. Each check comes before the work, so that none of it is in vain."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TextIO, TypeVar

from asr.errors import InputError
from asr.saving import write_lines

T = TypeVar("T")


@dataclass(frozen=True)
class Writer(Generic[T]):
    """One of a command's formats."""

    suffix: str
    lines: Callable[[T], Iterable[str]]
    stands_alone: bool = False  # several results cannot share one stream

    def write(self, result: T, path: Path | None) -> None:
        """To standard output if there is no `path`."""
        if path:
            write_lines(path, self.lines(result))
        else:
            sys.stdout.write("".join(f"{line}\n" for line in self.lines(result)))
            sys.stdout.flush()


def check_output(out: Path, inputs: Iterable[Path] = ()) -> None:
    """A file that may replace any other but an input, under whatever name."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder; the output must be a file")
    if out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: is also an input; give the output another name")
    check_writable(out)


def new_files(folder: Path, names: Mapping[str, str]) -> dict[str, Path]:
    """By id, the paths of files with these names, none of which may be taken."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file; --out takes a folder")
    owners: dict[str, str] = {}
    for key, name in names.items():
        if owners.setdefault(name, key) != key:
            raise InputError(f"{folder / name}: would be written for both {owners[name]} and {key}")
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name}: would be overwritten; move it, or name another folder"
            )
    check_writable(folder / "any")
    return {key: folder / name for key, name in names.items()}


def check_writable(out: Path) -> None:
    """A file or folder is made beside its name, but a device is written to as it is."""
    if out.exists() and not (out.is_file() or out.is_dir()):
        return
    above = next(filter(Path.exists, Path(os.path.realpath(out)).parents), Path("/"))
    if not above.is_dir():
        raise InputError(f"{above}: is a file, so nothing can be written inside it")
    if not os.access(above, os.W_OK):
        raise InputError(f"{above}: is read-only; put the output elsewhere")


class StandardOutput:
    """The stream, but a failure to write names it, and is not met again when Python exits."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        return self.attempt(self.stream.write, text)

    def flush(self) -> None:
        self.attempt(self.stream.flush)

    def attempt(self, action: Callable[..., Any], *arguments: str) -> Any:
        try:
            return action(*arguments)
        except UnicodeEncodeError as error:
            cause = f"{error.encoding} lacks {error.object[error.start]!a}"
            raise InputError(f"standard output: {cause}; set PYTHONIOENCODING=utf-8") from None
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
            error.filename = "standard output"
            raise
