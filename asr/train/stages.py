"""Remembering which of a recipe's stages have run, and on what."""

import fcntl
import logging
import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from asr.errors import InputError
from asr.files import digest, read_json
from asr.saving import remove, write_json
from asr.store import checking, require, sizes_in

logger = logging.getLogger(__name__)


class Stages:
    """The stages whose outputs lie in `folder`. The folder must be new, empty, or made by this."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, folder / "stages.json"
        self.drafts = folder / "work" / "drafts"
        self.ready = self.drafts / ".ready.json"
        self.pending: dict[str, dict[str, Any]] = {}
        if not self.record.exists():
            if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
                raise InputError(f"{folder}: holds other files; name a new or empty folder")
            write_json(self.record, {})
        self.lock()
        self.done = read_entries(self.record)
        if self.ready.exists():
            self.finish_publishing()
        remove(self.drafts)

    def lock(self) -> None:
        """For as long as this object lives. Another process would remove its drafts."""
        descriptor = os.open(self.folder / ".stages.lock", os.O_RDWR | os.O_CREAT, 0o666)
        weakref.finalize(self, os.close, descriptor)
        with suppress(OSError):  # some file systems have no locks
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise InputError(f"{self.folder}: another `asr train` is at work here") from None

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
        """The drafts are listed first, so that if this is cut short, the next run finishes it."""
        if self.pending:
            ready = {
                n: own | {"files": sizes_in(self.drafts / n)} for n, own in self.pending.items()
            }
            write_json(self.ready, ready)
            self.finish_publishing()
        self.pending = {}

    def finish_publishing(self) -> None:
        ready = read_entries(self.ready)
        drafts = [own for own in self.drafts.iterdir() if own.name in ready]
        self.forget([self.folder / draft.name for draft in drafts])
        for draft in drafts:
            remove(self.folder / draft.name)
            draft.rename(self.folder / draft.name)
        self.done |= ready
        write_json(self.record, self.done)
        remove(self.ready)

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
        # A file has no sizes, so the user may edit it.
        self.done[self.name(output)] = entry | {"files": sizes_in(output)}
        write_json(self.record, self.done)


def read_entries(path: Path) -> dict[str, dict[str, Any]]:
    entries = read_json(path)
    with checking(path):
        is_sound = all(isinstance(own["files"], dict) for own in entries.values())
        require(is_sound, "it does not list stages")
    return entries
