"""The record that every kind of corpus is read into."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from asr.audio.reading import gathered
from asr.corpora.storage import Audio
from asr.errors import InputError

GENDERS = {"f": "f", "female": "f", "woman": "f", "m": "m", "male": "m", "man": "m"}


@dataclass(frozen=True)
class Utterance:
    """A span of a recording, with what was said in it.

    Those read from a prepared manifest have normalised text and a finite duration. Before that,
    a corpus reader gives the text as it is written, and `math.inf` for "to the end".
    """

    id: str
    speaker: str
    text: str | None  # None: not transcribed. Empty: nothing was said.
    recording: str
    audio: Audio = field(repr=False, hash=False)
    channel: int = 0  # the first, where several are mixed
    start: float = 0.0  # seconds into the recording
    duration: float = math.inf  # seconds
    important: tuple[str, ...] = ()  # its own list, each item as a line of a list file
    gender: str | None = None  # the speaker's: "f" or "m"

    def load(self, rate: int) -> np.ndarray:
        """float32[samples] in −1..1 at `rate` Hz. Thread-safe. Raises `InputError`."""
        return gathered(self.stream(rate), self.id)

    def stream(self, rate: int) -> Iterator[np.ndarray]:
        """The same block by block, at the file's own level."""
        return self.audio.stream(rate, self.start, self.duration)


Listed = tuple[str, Utterance]  # what a corpus reader yields: "file, line N" and what stands there


def parse_gender(written: object) -> str | None:
    """None for anything else, such as Common Voice's "other"."""
    return GENDERS.get(str(written).strip().lower().partition("_")[0])


def parse_seconds(written: str, place: str) -> float:
    """A time in a listing, with a decimal point or a decimal comma."""
    try:
        seconds = float(written.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not abs(seconds) < 1e9:
        raise InputError(f'{place}: time "{written[:60]}" is not a number of seconds')
    return seconds
