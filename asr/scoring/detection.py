"""How well confidences tell right items from wrong ones, and how true they are as probabilities.

`confidences` is float[n], higher being surer, and `right` is bool[n]. Only `nce`, `reliability`
and `calibration_error` need probabilities. A measure that has nothing to divide by is NaN.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.scoring.alignment import Alignment
from asr.scoring.report import score
from asr.scoring.words import Words, rewrite
from asr.text.normalise import normalise

BINS = 10
SUREST = 1e-7  # as in sclite, so that one sure mistake does not make the NCE infinite


@dataclass(frozen=True)
class Labels:
    """One utterance's result words against its reference."""

    right: np.ndarray  # bool[words]
    said: list[str | None]  # the reference's words in each one's place; None for an insertion
    exact: bool  # no error at all, deletions included
    missed: dict[int, list[str]]  # deletions, by how many result words begin before them


class Reliability(NamedTuple):
    """Arrays [bins]. The first two are NaN where a bin is empty."""

    confidence: np.ndarray  # the mean
    right: np.ndarray  # the share
    counts: np.ndarray


class Curve(NamedTuple):
    """Finding the wrong items by flagging those below each threshold. Arrays float[points]."""

    thresholds: np.ndarray  # rising; the last is infinite and flags everything
    recall: np.ndarray
    precision: np.ndarray


def auc(confidences: ArrayLike, right: ArrayLike) -> float:
    """The chance that a right item is surer than a wrong one. A tie counts half."""
    _, items, wrong = _levels(confidences, right)
    pairs = wrong.sum() * (items - wrong).sum()
    return float((items - wrong) @ (wrong.cumsum() - wrong / 2) / pairs) if pairs else math.nan


def nce(confidences: ArrayLike, right: ArrayLike) -> float:
    """Normalised cross entropy: 1 - H(confidences) / H(the share that is right, for every item),

    where H(p) = -sum(log p, over right items) - sum(log(1 - p), over wrong ones).
    """
    values, labels = _checked(confidences, right, probabilities=True)
    if labels.all() or not labels.any():
        return math.nan

    def entropy(p: np.ndarray) -> float:
        return -np.log(np.where(labels, p, 1 - p).clip(SUREST, 1 - SUREST)).sum()

    return float(1 - entropy(values) / entropy(labels.mean()))


def reliability(confidences: ArrayLike, right: ArrayLike, bins: int = BINS) -> Reliability:
    """In bins of equal width. Each holds its lower edge, and the last holds 1 too."""
    values, labels = _checked(confidences, right, probabilities=True)
    index = np.minimum((values * bins).astype(int), bins - 1)
    total, hits, counts = (np.bincount(index, each, bins) for each in (values, labels, None))
    sizes = np.where(counts, counts, np.nan)
    return Reliability(total / sizes, hits / sizes, counts)


def calibration_error(confidences: ArrayLike, right: ArrayLike, bins: int = BINS) -> float:
    """ECE = sum(count * |mean confidence - share right|, over bins) / n"""
    mean, share, counts = reliability(confidences, right, bins)
    return float(np.nansum(counts * abs(mean - share)) / counts.sum()) if counts.any() else math.nan


def detection_curve(confidences: ArrayLike, right: ArrayLike) -> Curve:
    """A point for each distinct confidence, flagging it and all below it."""
    levels, items, wrong = _levels(confidences, right)
    found = wrong.cumsum()
    thresholds = np.append(levels, math.inf)[1:]
    return Curve(thresholds, found / (wrong.sum() or math.nan), found / items.cumsum())


def equal_point(confidences: ArrayLike, right: ArrayLike) -> tuple[float, float]:
    """(threshold, rate) where recall equals precision: as many items are flagged as are wrong.

    Where that count ends among tied items, the threshold is their confidence, and the rate is
    the expected one if the rest of the count is drawn from them at random.
    """
    levels, items, wrong = _levels(confidences, right)
    count, flagged = wrong.sum(), items.cumsum()
    threshold = np.append(levels, math.inf)[np.searchsorted(flagged, count, "right")]
    found = np.interp(count, np.append(0, flagged), np.append(0, wrong.cumsum()))
    return float(threshold), float(found / count) if count else math.nan


def threshold_for_precision(confidences: ArrayLike, right: ArrayLike, precision: float) -> float:
    """The lowest confidence such that items at or above it are right that often; inf if none."""
    levels, items, wrong = (each[::-1] for each in _levels(confidences, right))
    shares = (items - wrong).cumsum() / items.cumsum()
    return float(levels[shares >= precision].min(initial=math.inf))


def label_words(
    references: Mapping[str, Words], hypotheses: Mapping[str, Sequence[str]]
) -> dict[str, Labels]:
    """For the utterances that both have. Both sides are normalised.

    A result word may be several spoken ones ("New York", "42"), and is right only if all are.
    One that is none, such as "<unk>", is wrong.
    """
    parts = {
        name: [normalise(text) or [text] for text in texts]
        for name, texts in hypotheses.items()
        if name in references
    }
    report = score(
        {name: rewrite(references[name], normalise) for name in parts},
        {name: [part for word in words for part in word] for name, words in parts.items()},
    )
    return {name: _labels(own, parts[name]) for name, own in report.alignments.items()}


def _labels(alignment: Alignment, parts: list[list[str]]) -> Labels:
    owners = (index for index, word in enumerate(parts) for _ in word)
    right, index = np.ones(len(parts), bool), -1
    said: list[list[str]] = [[] for _ in parts]
    missed: dict[int, list[str]] = {}
    for edit, word, _ in alignment.steps():
        if edit != "D":
            index = next(owners)
            right[index] &= edit == "C"
        if word is not None:
            (missed.setdefault(index + 1, []) if edit == "D" else said[index]).append(word)
    exact = not alignment.edits.strip("C")
    return Labels(right, [" ".join(words) or None for words in said], exact, missed)


def _levels(confidences: ArrayLike, right: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct confidences, rising; the items at each; and the wrong ones among those."""
    values, labels = _checked(confidences, right)
    levels, index, items = np.unique(values, return_inverse=True, return_counts=True)
    return levels, items, np.bincount(index, ~labels, len(levels))


def _checked(
    confidences: ArrayLike, right: ArrayLike, probabilities: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    values, labels = np.asarray(confidences, np.float64), np.asarray(right, bool)
    if values.ndim != 1 or values.shape != labels.shape:
        raise ValueError(f"confidences of shape {values.shape} against labels of {labels.shape}")
    if np.isnan(values).any():
        raise ValueError("a confidence is NaN")
    if probabilities and ((values < 0) | (values > 1)).any():
        raise ValueError("confidences must lie between 0 and 1")
    return values, labels
