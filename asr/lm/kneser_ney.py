"""Interpolated modified Kneser-Ney smoothing: from counts to a back-off model."""

import logging
from collections.abc import Sequence

import numpy as np

from asr.errors import InputError
from asr.lm.counts import BOS_ID, NgramCounts
from asr.lm.hashing import KeyIndex
from asr.lm.ngram import LOG_ZERO, NgramModel, NgramTable, pack, unpack

logger = logging.getLogger(__name__)

FIXED_DISCOUNTS = (0.5, 1.0, 1.5)


def kneser_ney(
    counts: NgramCounts, min_counts: Sequence[int] = (), prior: np.ndarray | None = None
) -> NgramModel:
    """Smooth `counts`. An n-gram of order k + 2 stays if it occurs at least `min_counts[k]` times.

    The last cut-off holds for higher orders too. An n-gram also goes when its history or its
    suffix went. Discounts come from the counts before any cut. What the unigrams give up goes to
    the words evenly, or by `prior`, float[words].

    With adaptation, each text's counts are discounted before they are weighted and merged. A
    discount taken from α times a count would leave the target's histories almost no back-off.
    """
    if any(least < 1 for least in min_counts):
        raise InputError(f"a count cut-off must be at least 1, not {min(min_counts)}")
    cutoffs = [0, *(min_counts or [1])]
    suffixes = find_suffixes(counts)
    # Below the unigrams lies one empty n-gram, which gives every word but <s> the same share.
    probs, kept = np.array([1 / (len(counts.words) - 1)]), np.array([True])
    tables: list[NgramTable] = []
    parts = [(weight, adjust_counts(counts.keys, own, suffixes)) for weight, own in counts.parts]
    for level, keys in enumerate(counts.keys):
        histories, words = unpack(keys)
        least = cutoffs[min(level, len(cutoffs) - 1)]
        keep = np.maximum(counts.counts[level], counts.merged(level)) >= least
        keep &= kept[histories] & kept[suffixes[level]]
        merged, taken = np.zeros((2, len(keys)))
        for weight, adjusted in parts:
            own = adjusted[level]
            merged += weight * own
            taken += weight * choose_discounts(own, level + 1)[np.minimum(own, 3)]
        taken[~keep] = merged[~keep]
        lower = prior if not level and prior is not None else probs[suffixes[level]]
        probs, backoffs = interpolate(merged, taken, histories, len(kept), lower)
        if tables:
            tables[-1].log_backoffs[:] = np.log(backoffs[kept])
        keys = pack((kept.cumsum(dtype=np.int32) - 1)[histories[keep]], words[keep])
        log_probs = np.log(probs[keep]).astype(np.float32)
        tables.append(NgramTable(keys, log_probs, np.zeros_like(log_probs)))
        kept = keep
    tables[0].log_probs[BOS_ID] = LOG_ZERO
    return NgramModel(counts.words, tables)


def find_suffixes(counts: NgramCounts) -> list[np.ndarray]:
    """For each order, the index of each n-gram without its first word, one order down."""
    suffixes = [np.zeros(len(counts.words), np.int32)]
    for lower, keys in zip(counts.keys, counts.keys[1:], strict=False):
        histories, words = unpack(keys)
        suffixes.append(KeyIndex(lower).find(pack(suffixes[-1][histories], words)))
    return suffixes


def adjust_counts(
    keys: Sequence[np.ndarray], counts: Sequence[np.ndarray], suffixes: list[np.ndarray]
) -> list[np.ndarray]:
    """Below the top order, an n-gram counts once for each distinct word that precedes it.

    One that nothing precedes begins with `<s>`, and keeps its own count. `<s>` itself is never
    predicted, so it counts 0.
    """
    adjusted = []
    for own, above, longer in zip(counts, counts[1:], suffixes[1:], strict=False):
        preceding = np.bincount(longer[above > 0], minlength=len(own))
        adjusted.append(np.where(preceding > 0, preceding, own))
    adjusted.append(counts[-1])
    adjusted[0] = np.where(keys[0] == BOS_ID, 0, adjusted[0])
    return adjusted


def choose_discounts(adjusted: np.ndarray, order: int) -> np.ndarray:
    """What to take from a count of 0, 1, 2, and 3 or more.

    D(k) = k − (k + 1) Y n(k + 1) / n(k), where n(k) n-grams have count k, and
    Y = n(1) / (n(1) + 2 n(2)). Unless 0 < D(k) < k for each k, fixed values stand in.
    """
    n = np.bincount(np.minimum(adjusted, 5), minlength=6)
    k = np.arange(1, 4)
    if n[1:5].all():
        discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
        if (discounts > 0).all():
            return np.array([0, *discounts])
    logger.info("too few rare %d-grams to estimate discounts; using %s", order, FIXED_DISCOUNTS)
    return np.array([0, *FIXED_DISCOUNTS])


def interpolate(
    adjusted: np.ndarray, taken: np.ndarray, histories: np.ndarray, size: int, lower: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each n-gram of one order, and the back-off weight of each history.

    p(w | h) = (c(hw) − D(c(hw))) / c(h·) + backoff(h) p(w | h[1:]). backoff(h) is all that was
    taken from c(h·), over c(h·). An n-gram that is cut gives its whole count, so h sums to 1.
    """
    totals, spare = np.bincount(histories, adjusted, size), np.bincount(histories, taken, size)
    backoffs = np.divide(spare, totals, out=np.ones(len(totals)), where=totals > 0)
    probs = (adjusted - taken) / totals[histories]
    probs += backoffs[histories] * lower
    return probs, backoffs
