"""One pass over the results, which keeps the least reliable passages and tallies all of them."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest, nsmallest
from operator import attrgetter
from typing import NamedTuple

from asr.batching import in_batches
from asr.files import as_id
from asr.output.report.records import Result, Segment, Word
from asr.scoring.detection import Labels, label_words
from asr.scoring.words import Words

BATCH_WORDS = 20_000  # are aligned at once, and are all that is held beside the kept passages
WHOLE = 1e8  # seconds: the end of an utterance that has no words to tell its length by
Grouped = list[tuple[Segment, list[Word]]]


class Step(NamedTuple):
    """A result word, with what the reference has in its place. A deletion has no `word`."""

    word: Word | None
    right: bool | None = None  # None: there is no reference
    said: str | None = None


@dataclass(frozen=True, eq=False)
class Passage:
    """What the page lists: a segment, a result with no words, or speech that gave none."""

    result: Result  # without its words
    segment: Segment
    steps: Sequence[Step] = ()

    @property
    def errors(self) -> int:
        return sum(step.right is False for step in self.steps)

    @property
    def seconds(self) -> float:
        return self.segment.end - self.segment.start

    @property
    def rank(self) -> tuple:
        """Lowest for the least reliable. Without confidences, for the one with most errors."""
        own = self.segment
        return own.confidence is None, bool(own.reliable), own.confidence or 0, -self.errors


class Judged(NamedTuple):
    """The items that have both a confidence and a reference."""

    confidences: list[float]
    right: list[bool]

    def add(self, confidence: float | None, right: bool | None) -> None:
        if confidence is not None and right is not None:
            self.confidences.append(confidence)
            self.right.append(right)


@dataclass
class Review:
    passages: list[Passage] = field(default_factory=list)  # least reliable first
    unheard: list[Passage] = field(default_factory=list)  # longest first
    counts: Counter[str] = field(default_factory=Counter)  # over all results, kept or not
    words: Judged = field(default_factory=lambda: Judged([], []))
    utterances: Judged = field(default_factory=lambda: Judged([], []))

    def add(self, result: Result, segments: Grouped, labels: Labels | None) -> None:
        bare = replace(result, words=(), segments=None, unheard=None)
        passages = [
            Passage(bare, segment, steps)
            for (segment, _), steps in zip(segments, _steps(segments, labels), strict=True)
        ]
        self.passages += passages
        self.unheard += [Passage(bare, Segment(*span)) for span in result.unheard or ()]
        self.utterances.add(result.confidence, labels.exact if labels else None)
        for word, right, _ in (step for own in passages for step in own.steps):
            self.words.add(word.confidence if word else None, right)
        rated = {result.confidence, *(word.confidence for word in result.words)} != {None}
        self.counts.update(
            results=1,
            rated=rated,
            uncalibrated=rated and not result.calibrated,
            referenced=labels is not None,
            segments=len(segments),
            unreliable=sum(own.confidence is not None and not own.reliable for own, _ in segments),
            unheard=len(result.unheard or ()),
            words=len(result.words),
            oov=sum(word.status == "oov" for word in result.words),
            mismatch=sum(word.status == "mismatch" for word in result.words),
        )


def review_results(
    results: Iterable[Result], references: Mapping[str, Words], limit: int
) -> Review:
    """Keep at most `limit` segments, and as many stretches of speech that gave no words."""
    review = Review()
    for batch in in_batches(results, lambda result: 1 + len(result.words), BATCH_WORDS):
        grouped = {result.id: _by_segment(result) for result in batch}
        keys = {name: as_id(name) for name in grouped}
        labels = label_words(
            {name: references[key] for name, key in keys.items() if key in references},
            {name: [w.text for _, words in own for w in words] for name, own in grouped.items()},
        )
        for result in batch:
            review.add(result, grouped[result.id], labels.get(result.id))
        review.passages = nsmallest(limit, review.passages, attrgetter("rank"))
        review.unheard = nlargest(limit, review.unheard, attrgetter("seconds"))
    return review


def _by_segment(result: Result) -> Grouped:
    """Each word goes to the last segment of its channel that starts before its middle."""
    segments = sorted(result.segments or (), key=attrgetter("start"))
    if not segments or (len(segments) == 1 and result.confidence is not None):
        start = min((word.start for word in result.words), default=0)
        end = max((word.end for word in result.words), default=WHOLE)
        channel = segments[0].channel if segments else None
        whole = Segment(start, end, channel, result.confidence, result.reliable)
        return [(whole, list(result.words))]
    grouped: Grouped = [(segment, []) for segment in segments]
    channels: dict[int | None, Grouped] = {}
    for group in grouped:
        channels.setdefault(group[0].channel, []).append(group)
    for word in result.words:
        own = channels.get(word.channel, grouped)
        after = bisect_right(own, (word.start + word.end) / 2, key=lambda group: group[0].start)
        own[max(after - 1, 0)][1].append(word)
    return grouped


def _steps(segments: Grouped, labels: Labels | None) -> Iterator[list[Step]]:
    """Each segment's. Words deleted between two segments go to the earlier."""
    if labels is None:
        yield from ([Step(word) for word in words] for _, words in segments)
        return
    missed = {at: [Step(None, False, said) for said in own] for at, own in labels.missed.items()}
    index = 0
    for _, words in segments:
        steps = missed.pop(0, [])
        for word in words:
            steps.append(Step(word, bool(labels.right[index]), labels.said[index]))
            index += 1
            steps += missed.pop(index, [])
        yield steps
