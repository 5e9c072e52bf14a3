"""A transcript, and its lines in each output format."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from asr.lattice import Lattice, Word


@dataclass(frozen=True)
class Segment:
    """The words of one piece of speech; never none."""

    words: Sequence[Word]

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def channel(self) -> int | None:
        return self.words[0].channel

    @property
    def text(self) -> str:
        return text_of(self.words)


@dataclass(frozen=True)
class Transcript:
    segments: Sequence[Segment]
    lattices: Sequence[Lattice] = field(repr=False)  # one, or one for each channel
    damage: str | None = None  # what is wrong with a file that could be read only in part

    @cached_property
    def words(self) -> list[Word]:
        words = (word for segment in self.segments for word in segment.words)
        return sorted(words, key=attrgetter("start"))

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def lattice(self) -> Lattice:
        if len(self.lattices) > 1:
            raise ValueError("each channel has its own lattice; see `lattices`")
        return self.lattices[0]

    @property
    def partial(self) -> bool:
        """No path within the beam finished a word at a piece's end, so that end is in doubt."""
        return any(lattice.partial for lattice in self.lattices)


def merge_channels(channels: Sequence[Transcript]) -> Transcript:
    segments = [
        Segment([replace(word, channel=number) for word in segment.words])
        for number, own in enumerate(channels, 1)
        for segment in own.segments
    ]
    lattices = [own.lattice for own in channels]
    return Transcript(sorted(segments, key=attrgetter("start")), lattices, channels[0].damage)


def text_of(words: Sequence[Word], marked: bool = False) -> str:
    """If `marked`, an OOV's units follow it in brackets, which the normaliser drops."""
    return " ".join(f"{w.text}[{w.units}]" if marked and w.units else w.text for w in words)


def json_line(name: str, transcript: Transcript) -> str:
    def present(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if value is not None}

    keys = ("start", "end", "text", "channel")
    record = {
        "id": name,
        "text": transcript.text,
        "words": [present(asdict(word)) for word in transcript.words],
        "segments": [present({k: getattr(own, k) for k in keys}) for own in transcript.segments],
        "partial": transcript.partial,
        "damage": transcript.damage,
    }
    return json.dumps(present(record), ensure_ascii=False)


def kaldi_line(name: str, text: str) -> str:
    return f"{name} {text}".rstrip()


def ctm_lines(recording: str, channel: int, offset: float, words: Sequence[Word]) -> list[str]:
    """`channel` counts from 0, and is for words that have none. `offset` is added to the times."""
    return [
        f"{recording} {w.channel or channel + 1} {offset + w.start:.2f} "
        f"{w.end - w.start:.2f} {w.text}"
        for w in words
    ]
