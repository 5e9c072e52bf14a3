"""Words as subtitle cues, in SubRip and WebVTT."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from asr.output.transcripts import phrases, text_of

if TYPE_CHECKING:
    from asr.lattice import Word

WIDTH, LINES = 42, 2
SHORTEST, LONGEST = 1000, 7000  # milliseconds
PAUSE = 1.0  # seconds; a longer one always ends a cue


class Cue(NamedTuple):
    start: int  # milliseconds
    end: int
    lines: list[str]


def make_cues(words: Sequence[Word]) -> list[Cue]:
    """A cue has one channel's words. After SHORTEST it gives way to the next, which waits."""
    fitting = [  # even a word too long for a line must fit
        replace(word, text=word.text[start : start + WIDTH])
        for word in words
        for start in range(0, len(word.text), WIDTH)
    ]
    groups = [
        group
        for channel in sorted({word.channel or 0 for word in words})
        for phrase in phrases([word for word in fitting if (word.channel or 0) == channel], PAUSE)
        for group in divided(list(phrase))
    ]
    groups.sort(key=lambda group: group[0].start)
    cues, free = [], 0
    for group, after in zip_longest(groups, groups[1:]):
        start = max(round(1000 * group[0].start), free)
        spoken = round(1000 * min(group[-1].end, after[0].start if after else math.inf))
        free = min(max(spoken, start + SHORTEST), start + LONGEST)
        cues.append(Cue(start, free, balanced(text_of(group))))
    return cues


def divided(words: list[Word]) -> list[list[Word]]:
    """Cut at the longest pause near the middle, until each part fits a cue."""
    brief = 1000 * (words[-1].end - words[0].start) <= LONGEST
    if len(words) == 1 or (brief and len(wrap(text_of(words), WIDTH)) <= LINES):
        return [words]
    third = max(1, len(words) // 3)
    cut = max(
        range(third, len(words) - third + 1),
        key=lambda at: (round(words[at].start - words[at - 1].end, 2), -abs(2 * at - len(words))),
    )
    return divided(words[:cut]) + divided(words[cut:])


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def balanced(text: str) -> list[str]:
    """One line, or two of about the same length."""
    widths = [WIDTH] if len(text) <= WIDTH else range(len(text) // 2, WIDTH + 1)
    return next(lines for width in widths if len(lines := wrap(text, width)) <= LINES)


def clock(milliseconds: int, point: str) -> str:
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{point}{rest:03d}"


def srt_lines(words: Sequence[Word]) -> Iterator[str]:
    for number, (start, end, lines) in enumerate(make_cues(words), 1):
        yield from (str(number), f"{clock(start, ',')} --> {clock(end, ',')}", *lines, "")


def vtt_lines(words: Sequence[Word]) -> Iterator[str]:
    yield from ("WEBVTT", "")
    for start, end, lines in make_cues(words):
        escaped = (html.escape(line, quote=False) for line in lines)
        yield from (f"{clock(start, '.')} --> {clock(end, '.')}", *escaped, "")
