"""Where an utterance's samples are kept: in a file, behind a command, or where Lhotse knows."""

import io
import os
import subprocess
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np

from asr.audio.containers import Raw
from asr.audio.reading import audio_info, stream_audio, stream_samples
from asr.errors import InputError, first_line
from asr.threads import once

Record = dict[str, Any]  # one item of a Lhotse manifest, as JSON holds it


class Audio(Protocol):
    @property
    def channels(self) -> tuple[int, ...]:
        """The recording's channels that `stream` mixes; none stands for all."""

    def stream(self, rate: int, start: float, duration: float) -> Iterator[np.ndarray]:
        """Blocks of float32[samples] of a span, in seconds. Raises `InputError`."""

    def describe(self) -> Record:
        """A Lhotse recording, whose id the caller sets. Raises `InputError` if it is unreadable."""

    def files(self) -> list[str]:
        """Paths whose change would change the samples."""


@dataclass(frozen=True)
class AudioFile:
    source: str
    channels: tuple[int, ...] = ()
    held: tuple[int, ...] = ()  # the recording's channels in this file, if not 0, 1, ...
    raw: Raw | None = field(default=None, repr=False)  # no corpus lists one

    kind = "file"

    def open(self) -> str | BinaryIO:
        return self.source

    def stream(self, rate: int, start: float, duration: float) -> Iterator[np.ndarray]:
        columns = [self.held.index(c) for c in self.channels] if self.held else self.channels
        return stream_audio(self.open(), rate, start, duration, columns, self.raw)

    def describe(self) -> Record:
        info = audio_info(self.open())
        held = list(self.held or range(info.channels))[: info.channels]
        return {
            "sources": [{"type": self.kind, "channels": held, "source": self.source}],
            "sampling_rate": info.rate,
            "num_samples": info.frames,
            "duration": info.frames / info.rate,
            "channel_ids": held,
        }

    def files(self) -> list[str]:
        return [self.source]


class AudioCommand(AudioFile):
    """A shell command that writes an audio file to its standard output."""

    kind = "command"

    def open(self) -> BinaryIO:
        stream = io.BytesIO(_output(self.source)())
        stream.name = f"the output of `{self.source}`"
        return stream

    def files(self) -> list[str]:
        return [word.strip("\"'") for word in self.source.split()]


@dataclass(frozen=True)
class LhotseAudio:
    """A recording that only Lhotse can load: transformed, remote, or mixed from several files."""

    recording: Record
    channels: tuple[int, ...]

    def __hash__(self) -> int:
        return hash(str(self.recording["id"]))

    def stream(self, rate: int, start: float, duration: float) -> Iterator[np.ndarray]:
        from lhotse import Recording

        name = f"recording {self.recording['id']}"
        try:
            recording = Recording.from_dict(dict(self.recording))
            duration = min(duration, recording.duration - start)
            samples = recording.load_audio(list(self.channels), start, duration)
        except Exception as error:  # Lhotse's back ends share no error type
            raise InputError(f"{name}: Lhotse cannot load it: {first_line(error)}") from None
        return stream_samples(samples.T, recording.sampling_rate, rate)

    def describe(self) -> Record:
        for path in self.files():
            audio_info(path)
        held = sorted(c for source in self.recording["sources"] for c in source["channels"])
        return {**self.recording, "channel_ids": self.recording.get("channel_ids") or held}

    def files(self) -> list[str]:
        return [each["source"] for each in self.recording["sources"] if each["type"] == "file"]


@dataclass(frozen=True)
class NoAudio:
    """Stands in where a listing has a transcript and nothing to play."""

    cause: str
    channels: tuple[int, ...] = ()

    def stream(self, rate: int, start: float, duration: float) -> Iterator[np.ndarray]:
        raise InputError(self.cause)

    def describe(self) -> Record:
        raise InputError(self.cause)

    def files(self) -> list[str]:
        return []


def locate(written: str, *folders: Path) -> str:
    """The absolute path of a listed file: in the first of `folders` that has it, or the first."""
    if os.path.isabs(written) and (written.isascii() or os.path.exists(written)):
        return written
    spellings = [written, os.path.expanduser(written.replace("\\", "/"))]
    if not written.isascii():  # macOS decomposes the accents of names, and keyboards do not
        plain = spellings[1]
        spellings += unicodedata.normalize("NFC", plain), unicodedata.normalize("NFD", plain)
    paths = [str(folder.absolute() / spelling) for folder in folders for spelling in spellings]
    return next((path for path in paths if os.path.exists(path)), paths[0])


def recipe_folders(listing: Path) -> list[Path]:
    """Where Kaldi's and Lhotse's relative paths may start: here, or where their recipe ran."""
    return [Path.cwd(), *listing.absolute().parents[:3]]


def command_refusal(place: str) -> InputError:
    return InputError(
        f"{place}: this audio comes from a shell command. If you trust the corpus, allow commands "
        "(allow_commands); otherwise convert the audio to files"
    )


@lru_cache(maxsize=2)  # the segments of a recording follow one another
def _output(command: str) -> Callable[[], bytes]:
    return once(partial(_run, command))


def _run(command: str) -> bytes:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"`{command}` failed with status {done.returncode}: {complaint}")
    return done.stdout
