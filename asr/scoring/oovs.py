"""How well unknown words were found, and what became of the known ones."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from asr.scoring.report import Report, percent


@dataclass(frozen=True)
class OovCounts:
    """An OOV is found when a marked word aligns to it. Rates are in percent."""

    oovs: int = 0  # in the references
    found: int = 0
    spelt_right: int = 0  # of those found
    false_alarms: int = 0  # marked words that align to a known word, or to none
    known: int = 0
    known_missed: int = 0  # substituted or deleted
    known_inserted: int = 0

    @property
    def recall(self) -> float:
        return percent(self.found, self.oovs)

    @property
    def precision(self) -> float:
        return percent(self.found, self.found + self.false_alarms)

    @property
    def false_alarm_rate(self) -> float:
        """Per known word of the references."""
        return percent(self.false_alarms, self.known)

    @property
    def known_wer(self) -> float:
        return percent(self.known_missed + self.known_inserted, self.known)


def aligned_words(report: Report) -> Iterator[tuple[str, str, str | None, int | None]]:
    """(utterance, edit, reference word, index of the hypothesis word) for every step."""
    for name, alignment in report.alignments.items():
        index = 0
        for edit, said, heard in alignment.steps():
            yield name, edit, said, None if heard is None else index
            index += heard is not None


def count_oovs(
    report: Report, marks: Mapping[str, Sequence[bool]], vocabulary: Container[str]
) -> OovCounts:
    """`marks` says, by utterance, which of the hypothesis's words came out as OOVs."""
    counts: Counter[str] = Counter()
    for name, edit, said, index in aligned_words(report):
        marked = index is not None and marks[name][index]
        if said is not None and said not in vocabulary:
            counts.update(oovs=1, found=marked, spelt_right=marked and edit == "C")
        else:
            counts.update(false_alarms=marked, known=said is not None, known_missed=edit in "SD")
            counts.update(known_inserted=edit == "I" and not marked)
    return OovCounts(**{name: int(count) for name, count in counts.items()})
