"""Errors on important words, and on the others."""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass

from asr.scoring.report import Report, percent


@dataclass(frozen=True)
class ImportantCounts:
    """An insertion counts against the kind of word that was inserted. Rates are in percent."""

    listed: int = 0  # in the references
    correct: int = 0
    inserted: int = 0
    others: int = 0
    other_errors: int = 0
    turned: int = 0  # other words that came out as listed ones

    def rates(self) -> dict[str, float]:
        """The paper's accuracy counts each listed word that was not said; B-WER only insertions."""
        wrong = self.inserted + self.turned
        return {
            "correct_rate": percent(self.correct, self.listed),
            "accuracy": percent(self.correct - wrong, self.listed),
            "turned_rate": percent(self.turned, self.others),
            "u_wer": percent(self.other_errors, self.others),
            "b_wer": percent(self.listed - self.correct + self.inserted, self.listed),
        }


def count_important(report: Report, listed: Callable[[str], Container[str]]) -> ImportantCounts:
    """`listed` gives an utterance's words, in lower case."""
    counts: Counter[str] = Counter()
    for name, alignment in report.alignments.items():
        words = listed(name)
        for edit, said, heard in alignment.steps():
            is_listed = heard is not None and heard.lower() in words
            if said is None:
                counts["inserted" if is_listed else "other_errors"] += 1
            elif said.lower() in words:
                counts.update(listed=1, correct=edit == "C")
            else:
                counts.update(others=1, other_errors=edit != "C", turned=is_listed)
    return ImportantCounts(**{name: int(count) for name, count in counts.items()})
