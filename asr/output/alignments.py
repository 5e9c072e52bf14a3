"""A transcript with its times, and its formats: CTM and Praat's TextGrid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asr.output.transcripts import ctm_line


class Interval(NamedTuple):
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Alignment:
    words: list[Interval]
    phones: list[Interval]  # none from a pretrained CTC model, whose tokens are not sounds
    duration: float
    doubtful: list[Interval]  # stretches whose sound is not their words'; a pause has none


def ctm_lines(recording: str, channel: int, offset: float, tier: Sequence[Interval]) -> list[str]:
    """`channel` counts from 0. `offset` is added to the times."""
    return [
        ctm_line(recording, channel + 1, offset + start, end - start, text)
        for text, start, end in tier
    ]


def textgrid_lines(alignment: Alignment, offset: float = 0.0) -> Iterator[str]:
    """In Praat's long text form. `offset` is added to the times."""

    def span(indent: int, start: float, end: float) -> Iterator[str]:
        yield f"{' ' * indent}xmin = {round(offset + start, 6)}"
        yield f"{' ' * indent}xmax = {round(offset + end, 6)}"

    tiers = {"words": alignment.words} | ({"phones": alignment.phones} if alignment.phones else {})
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "")
    yield from span(0, 0, alignment.duration)
    yield from ("tiers? <exists>", f"size = {len(tiers)}", "item []:")
    for number, (name, tier) in enumerate(tiers.items(), 1):
        intervals = list(with_pauses(tier, alignment.duration))
        yield f"    item [{number}]:"
        yield from ('        class = "IntervalTier"', f'        name = "{name}"')
        yield from span(8, 0, alignment.duration)
        yield f"        intervals: size = {len(intervals)}"
        for index, (text, start, end) in enumerate(intervals, 1):
            yield f"        intervals [{index}]:"
            yield from span(12, start, end)
            yield '            text = "{}"'.format(text.replace('"', '""'))


def with_pauses(tier: Sequence[Interval], duration: float) -> Iterator[Interval]:
    """A tier must cover its whole time."""
    reached = 0.0
    for own in (*tier, Interval("", duration, duration)):
        if own.start > reached:
            yield Interval("", reached, own.start)
        if own.end > own.start:
            yield own
        reached = own.end
