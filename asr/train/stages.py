"""Remembering which of a recipe's stages have run, and on what."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asr.errors import InputError
from asr.files import digest, read_json, remove, write_json

logger = logging.getLogger(__name__)


class Stages:
    """The stages whose outputs lie in `folder`. The folder must be new, empty, or made by this."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, folder / "stages.json"
        self.drafts = folder / "work" / "drafts"
        self.pending: dict[str, dict[str, Any]] = {}
        if not self.record.exists():
            if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
                raise InputError(f"{folder}: holds other files; name a new or empty folder")
            write_json(self.record, {})
        self.done = read_json(self.record)
        remove(self.drafts)

    def run(self, title: str, inputs: object, output: Path, make: Callable[[Path], Any]) -> Any:
        """`make(output)`, unless it has run on these inputs. Returns what it returned then."""
        if not self.is_current(title, inputs, output):
            self.forget([output])
            self.remember(output, {"key": digest(inputs), "result": make(output)})
        return self.result(output)

    def draft(self, title: str, inputs: object, output: Path, make: Callable[[Path], Any]) -> Path:
        """As `run`, but new output waits elsewhere for `publish`. Returns where it is now.

        So the parts of a model change together, and a failed run leaves the old model whole.
        """
        if self.is_current(title, inputs, output):
            return output
        draft = self.drafts / self.name(output)
        self.pending[self.name(output)] = {"key": digest(inputs), "result": make(draft)}
        return draft

    def publish(self) -> None:
        self.forget([self.folder / name for name in self.pending])
        for name, entry in self.pending.items():
            remove(self.folder / name)
            (self.drafts / name).rename(self.folder / name)
            self.remember(self.folder / name, entry)
        self.pending = {}

    def discard(self, output: Path) -> None:
        """Remove what a stage that is no longer wanted made. A file of the user's own stays."""
        if self.name(output) in self.done:
            self.forget([output])
            remove(output)

    def result(self, output: Path) -> Any:
        """What the stage returned, or None if it has not run."""
        return self.done.get(self.name(output), {}).get("result")

    def is_current(self, title: str, inputs: object, output: Path) -> bool:
        current = self.has_run(inputs, output)
        logger.info("%s%s", title, ": up to date" if current else "")
        return current

    def has_run(self, inputs: object, output: Path) -> bool:
        entry = self.done.get(self.name(output), {})
        current = entry.get("key") == digest(inputs) and output.exists()
        return current and entry["files"].items() <= sizes_in(output).items()

    def name(self, output: Path) -> str:
        return output.relative_to(self.folder).as_posix()

    def forget(self, outputs: list[Path]) -> None:
        if [self.done.pop(name) for name in map(self.name, outputs) if name in self.done]:
            write_json(self.record, self.done)

    def remember(self, output: Path, entry: dict[str, Any]) -> None:
        self.done[self.name(output)] = entry | {"files": sizes_in(output)}
        write_json(self.record, self.done)


def sizes_in(folder: Path) -> dict[str, int]:
    """Nothing for a file, which the user may edit."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
