"""The counts and rates of a set of aligned utterances."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from asr.errors import InputError
from asr.scoring.alignment import SCLITE_COSTS, Alignment, Costs, align
from asr.scoring.bootstrap import ratio_interval
from asr.scoring.words import FOLDS, Words


class ExtraHypotheses(InputError):
    """Some hypotheses have no reference."""


def score(
    references: Mapping[str, Words],
    hypotheses: Mapping[str, Words],
    speakers: Mapping[str, str] | None = None,
    *,
    costs: Costs = SCLITE_COSTS,
    case: str = "ignore",
    skip_extra: bool = False,
) -> "Report":
    """Align each reference with the hypothesis of the same id.

    A reference with no hypothesis counts as deletions. A hypothesis with no reference is an
    `InputError`, or with `skip_extra` is listed in the report. Without `speakers`, the speaker is
    the id up to its first "-" or "_". `case` is "ignore", "ascii" (ignored in A-Z only) or "keep".
    """
    if case not in FOLDS:
        raise ValueError(f"case must be one of {', '.join(FOLDS)}, not {case!r}")
    extra = [name for name in hypotheses if name not in references]
    if extra and not skip_extra:
        raise ExtraHypotheses(f"no reference for {name_some(extra)}")
    if speakers is not None and (unknown := [n for n in references if n not in speakers]):
        raise InputError(f"no speaker for {name_some(unknown)}")
    pairs = {name: (words, hypotheses.get(name, ())) for name, words in references.items()}
    missing = frozenset(references.keys() - hypotheses.keys())
    return Report(align(pairs, costs, FOLDS[case]), speakers, missing, extra, case)


def name_some(names: Collection[str]) -> str:
    """The first of many ids, for a message."""
    return f'"{min(names)}"' + (f" and {len(names) - 1} more" if len(names) > 1 else "")


@dataclass(frozen=True)
class Report:
    """Rates are in percent, and NaN where there is nothing to divide by. All figures are lazy."""

    alignments: Mapping[str, Alignment] = field(repr=False)
    speakers: Mapping[str, str] | None = field(repr=False)
    missing: frozenset[str]  # references that had no hypothesis
    extra: Sequence[str]  # hypotheses that had no reference, and were left out
    case: str

    @cached_property
    def _edits(self) -> str:
        return "".join(alignment.edits for alignment in self.alignments.values())

    @property
    def utterances(self) -> int:
        return len(self.alignments)

    @cached_property
    def correct(self) -> int:
        return self._edits.count("C")

    @cached_property
    def substitutions(self) -> int:
        return self._edits.count("S")

    @cached_property
    def deletions(self) -> int:
        return self._edits.count("D")

    @cached_property
    def insertions(self) -> int:
        return self._edits.count("I")

    @property
    def words(self) -> int:
        """N = H + S + D, where H counts the correct words."""
        return self.correct + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def correct_rate(self) -> float:
        """H / N"""
        return percent(self.correct, self.words)

    @property
    def accuracy(self) -> float:
        """(H - I) / N"""
        return percent(self.correct - self.insertions, self.words)

    @property
    def wer(self) -> float:
        """(S + D + I) / N"""
        return percent(self.errors, self.words)

    @cached_property
    def utterance_accuracy(self) -> float:
        """The share of utterances with no error."""
        right = sum(not alignment.edits.strip("C") for alignment in self.alignments.values())
        return percent(right, self.utterances)

    @cached_property
    def cer(self) -> float:
        """Levenshtein distance over reference length, in characters, with a space between words."""
        from rapidfuzz.distance.Levenshtein import distance

        fold, errors, characters = FOLDS[self.case], 0, 0
        for alignment in self.alignments.values():
            reference = fold(" ".join(alignment.reference))
            errors += distance(reference, fold(" ".join(alignment.hypothesis)))
            characters += len(reference)
        return percent(errors, characters)

    @cached_property
    def by_speaker(self) -> dict[str, "Report"]:
        groups: dict[str, dict[str, Alignment]] = {}
        for name, alignment in self.alignments.items():
            speaker = _speaker_in(name) if self.speakers is None else self.speakers[name]
            groups.setdefault(speaker, {})[name] = alignment
        return {
            speaker: replace(self, alignments=own, missing=self.missing.intersection(own), extra=())
            for speaker, own in sorted(groups.items())
        }

    def wer_interval(
        self,
        confidence: float = 0.95,
        *,
        over_speakers: bool = False,
        resamples: int = 1000,
        seed: int = 0,
    ) -> tuple[float, float]:
        """Bootstrap bounds on the WER, drawing utterances or whole speakers."""
        return ratio_interval(*self._units("SDI", over_speakers), confidence, resamples, seed)

    def correct_rate_interval(
        self,
        confidence: float = 0.95,
        *,
        over_speakers: bool = False,
        resamples: int = 1000,
        seed: int = 0,
    ) -> tuple[float, float]:
        """Bootstrap bounds on the correct rate, as `wer_interval` gives them for the WER."""
        return ratio_interval(*self._units("C", over_speakers), confidence, resamples, seed)

    def _units(self, letters: str, over_speakers: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each utterance or speaker: how many edits are among `letters`, and its words."""
        if over_speakers:
            units = [report._edits for report in self.by_speaker.values()]
        else:
            units = [alignment.edits for alignment in self.alignments.values()]
        counts = np.sum([[edits.count(letter) for edits in units] for letter in letters], axis=0)
        return counts, np.array([len(edits) - edits.count("I") for edits in units])


def percent(count: int, total: int) -> float:
    return 100 * count / total if total else math.nan


def _speaker_in(name: str) -> str:
    """The start of an id such as 1272-135031-0000 or anna_07."""
    found = re.match(r"[^-]+(?=-)|[^_]+(?=_)", name)
    return found[0] if found else "unknown"
