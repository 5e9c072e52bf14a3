"""A transcript, and its lines in each output format. The CLI imports it for `--help`."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from asr.files import as_text

if TYPE_CHECKING:
    from asr.confidence.evidence import Evidence
    from asr.lattice import Lattice, Word

MEASURES = ("confidence", "margin", "gwpp")
TURN = 0.4  # seconds of pause, in which another channel may come in


@dataclass(frozen=True)
class Segment:
    """The words of one piece of speech; never none."""

    words: Sequence[Word]
    confidence: float = 0.0  # that it has no error at all
    reliable: bool = False
    margin: float = math.inf  # what the best path with an OOV costs beyond the best
    gwpp: float = 0.0  # the product of its words'
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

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
    # For each channel, each piece's lattice and the frames before it.
    pieces: Sequence[Sequence[tuple[Lattice, int]]] = field(repr=False)
    damage: str | None = None  # what is wrong with a file that could be read only in part
    rejected: Mapping[str, str] = field(default_factory=dict)  # important words unused, and why
    confidence: float = 0.0  # that it has no error at all
    reliable: bool = False
    calibrated: bool = False  # if not, confidences are only ranks, and nothing is reliable
    unheard: Sequence[tuple[float, float]] = ()  # stretches of speech that gave no words
    threshold: float = field(default=1.0, repr=False)  # the confidence that `reliable` needs

    @cached_property
    def words(self) -> list[Word]:
        words = (word for segment in self.segments for word in segment.words)
        return sorted(words, key=attrgetter("start"))

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)

    @cached_property
    def lattices(self) -> list[Lattice]:
        """One, or one for each channel."""
        from asr.lattice.lattice import join_lattices

        return [join_lattices(*zip(*own, strict=True)) for own in self.pieces]

    @property
    def lattice(self) -> Lattice:
        if len(self.pieces) > 1:
            raise ValueError("each channel has its own lattice; see `lattices`")
        return self.lattices[0]

    @property
    def partial(self) -> bool:
        """No path within the beam finished a word at a piece's end, so that end is in doubt."""
        return any(lattice.partial for own in self.pieces for lattice, _ in own)


def phrases(words: Sequence[Word], pause: float) -> list[Sequence[Word]]:
    """Runs of one channel's words between pauses of at least so many seconds."""
    cuts = [i for i in range(1, len(words)) if words[i].start - words[i - 1].end >= pause]
    return [words[start:end] for start, end in pairwise([0, *cuts, len(words)]) if words]


def merge_channels(channels: Sequence[Transcript]) -> Transcript:
    """Segments become phrases, so that speakers take turns but do not break into each other's."""
    segments = [
        replace(segment, words=[replace(word, channel=number) for word in phrase], evidence=None)
        for number, own in enumerate(channels, 1)
        for segment in own.segments
        for phrase in phrases(segment.words, TURN)
    ]
    spoken = [own for own in channels if own.segments or own.unheard]
    confidence = math.prod(own.confidence for own in spoken) if spoken else 0.0
    is_sure = bool(spoken) and confidence >= channels[0].threshold
    return replace(
        channels[0],
        segments=sorted(segments, key=attrgetter("start")),
        pieces=[own.pieces[0] for own in channels],
        confidence=confidence,
        reliable=is_sure and all(own.reliable for own in spoken),
        unheard=sorted(stretch for own in channels for stretch in own.unheard),
    )


def text_of(words: Sequence[Word], marked: bool = False) -> str:
    """If `marked`, an OOV's units follow it in brackets, which the normaliser drops."""
    return " ".join(f"{w.text}[{w.units}]" if marked and w.units else w.text for w in words)


def json_line(
    name: str, transcript: Transcript, audio: str | None = None, raw: str | None = None
) -> str:
    def present(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if value not in (None, (), math.inf)}

    def rounded(source: Segment | Transcript, *keys: str) -> dict[str, Any]:
        values = ((key, getattr(source, key)) for key in keys)
        return {key: float(f"{v:.6g}") if key in MEASURES else v for key, v in values}

    keys = ("start", "end", "text", "channel", "confidence", "reliable", "margin", "gwpp")
    words = (asdict(word) | {"important": word.important or None} for word in transcript.words)
    record = {
        "id": as_text(name),
        **rounded(transcript, "text", "confidence", "reliable", "calibrated"),
        "words": [present(word) for word in words],
        "segments": [present(rounded(own, *keys)) for own in transcript.segments],
        "unheard": tuple(transcript.unheard),
        "partial": transcript.partial,
        "damage": transcript.damage and as_text(transcript.damage),
        "rejected": transcript.rejected or None,
        "audio": audio,
        "raw": raw,
    }
    return as_text(json.dumps(present(record), ensure_ascii=False))


def kaldi_line(name: str, text: str) -> str:
    return f"{name} {text}".rstrip()


def ctm_lines(recording: str, channel: int, offset: float, words: Sequence[Word]) -> list[str]:
    """`channel` counts from 0, and is for words that have none. `offset` is added to the times."""
    return [
        ctm_line(recording, w.channel or channel + 1, offset + w.start, w.end - w.start, w.text)
        for word in words
        for w in apart(word)
    ]


def ctm_line(recording: str, channel: int, start: float, duration: float, text: str) -> str:
    return f"{recording} {channel} {start:.2f} {duration:.2f} {text}"


def apart(word: Word) -> list[Word]:
    """A listed phrase is one `Word`, whose time its words share evenly."""
    texts = word.text.split(" ")
    each = (word.end - word.start) / len(texts)
    starts = (word.start + number * each for number in range(len(texts)))
    return [
        replace(word, text=text, start=at, end=at + each)
        for text, at in zip(texts, starts, strict=True)
    ]
