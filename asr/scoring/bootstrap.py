"""Percentile bootstrap intervals for a rate that is a ratio of two sums."""

import math

import numpy as np


def ratio_interval(
    counts: np.ndarray, totals: np.ndarray, confidence: float, resamples: int, seed: int
) -> tuple[float, float]:
    """Bounds on 100 * sum(counts) / sum(totals) when the units are drawn again with replacement.

    Both arrays are (units,) integers. One unit says nothing about spread, so it gives NaN.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")
    if len(totals) < 2 or not totals.any():
        return math.nan, math.nan
    # Equal units are drawn together: the work stays small, and their order has no effect.
    base = totals.max() + 1
    kinds, sizes = np.unique(counts * base + totals, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(totals), sizes / len(totals), resamples)
    above, below = draws @ (kinds // base), draws @ (kinds % base)
    rates = 100 * above[below > 0] / below[below > 0]
    low, high = np.quantile(rates, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
