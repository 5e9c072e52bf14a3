"""A transcript, and its lines in each output format."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from asr.lattice import Lattice, Word


@dataclass(frozen=True)
class Transcript:
    words: Sequence[Word]
    lattice: Lattice = field(repr=False)

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def partial(self) -> bool:
        """No path within the beam finished a word at the audio's end, so the end is in doubt."""
        return self.lattice.partial


def json_line(name: str, transcript: Transcript) -> str:
    words = [asdict(word) for word in transcript.words]
    record = {"id": name, "text": transcript.text, "words": words, "partial": transcript.partial}
    return json.dumps(record, ensure_ascii=False)


def kaldi_line(name: str, text: str) -> str:
    return f"{name} {text}".rstrip()


def ctm_lines(recording: str, channel: int, offset: float, words: Sequence[Word]) -> list[str]:
    """`channel` counts from 0, and is written from 1. `offset` is added to the words' times."""
    return [
        f"{recording} {channel + 1} {offset + w.start:.2f} {w.end - w.start:.2f} {w.text}"
        for w in words
    ]
