"""Sums over a back-off model's histories, and making each history sum to 1 again."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.lm.ngram import BOS, NgramModel, NgramTable, unpack
from asr.text.important import read_important, spoken_form

logger = logging.getLogger(__name__)


def expectations(model: NgramModel, weights: np.ndarray) -> list[np.ndarray]:
    """Σ weights[w] p(w | h) for every history. Item k has those of k words, in their table's order.

    Only the listed words differ from backoff(h) p(w | h[1:]), so the sum costs one pass.
    """
    sums = [np.array([weights @ np.exp(model.tables[0].log_probs.astype(np.float64))])]
    for order in range(2, model.order + 1):
        table, backoffs = model.tables[order - 1], np.exp(model.tables[order - 2].log_backoffs)
        chosen = np.flatnonzero(weights[unpack(table.keys)[1]])
        histories, words = unpack(table.keys[chosen])
        lower = np.exp(model.log_probs(model.ngrams(order, chosen)[:, 1:]))
        excess = np.exp(table.log_probs[chosen]) - backoffs[histories] * lower
        listed = np.bincount(histories, weights[words] * excess, len(backoffs))
        sums.append(listed + backoffs * of_shortened(model, sums, order - 1))
    return sums


def of_shortened(model: NgramModel, sums: list[np.ndarray], order: int) -> np.ndarray:
    """For each n-gram of `order` as a history h, the item of `sums` that h[1:] backs off to."""
    ngrams = model.ngrams(order)
    values = np.full(len(ngrams), sums[0][0])
    for length in range(1, order):
        found = model.find(ngrams[:, -length:])
        values[found >= 0] = sums[length][found[found >= 0]]
    return values


def reweighted(model: NgramModel, weights: np.ndarray) -> NgramModel:
    """p'(w | h) = x_w p(w | h) / Z(h), with Z(h) = Σ x_w p(w | h). `weights` is x, float[words]."""
    logs = np.log(weights)
    tables = [replace(t, log_probs=t.log_probs + logs[unpack(t.keys)[1]]) for t in model.tables]
    return renormalised(replace(model, tables=tables))


def with_weights(model: NgramModel, weights: Mapping[str, float]) -> NgramModel:
    """`reweighted`, by words in lower case."""
    if not weights:
        return model
    return reweighted(model, np.array([weights.get(word.lower(), 1.0) for word in model.words]))


def read_weights(path: PathLike, weight: float, words: Sequence[str]) -> dict[str, float]:
    """x for the entries of a list that are among `words`. The others are reported."""
    known, given = {word.lower() for word in words}, {}
    for entry in read_important(path):
        if word := next(
            (w for w in (entry.text.lower(), spoken_form(entry.text)) if w in known), ""
        ):
            given[word] = weight * entry.weight
        else:
            logger.warning('"%s" is left out: it is not one word of the model', entry.text)
    if not given:
        raise InputError(f"{path}: none of its entries is a word of the language model")
    return given


def renormalised(model: NgramModel) -> NgramModel:
    """p'(w | h) = p(w | h) / Z(h), and so backoff'(h) = backoff(h) Z(h[1:]) / Z(h)."""
    predicted = np.array([word != BOS for word in model.words], float)
    log_totals = [np.log(totals) for totals in expectations(model, predicted)]
    tables = []
    for order, table in enumerate(model.tables, 1):
        log_probs = np.minimum(table.log_probs - log_totals[order - 1][unpack(table.keys)[0]], 0)
        log_backoffs = table.log_backoffs
        if order < model.order:
            log_backoffs = log_backoffs + of_shortened(model, log_totals, order) - log_totals[order]
        tables.append(NgramTable(table.keys, log_probs.astype("f4"), log_backoffs.astype("f4")))
    return replace(model, tables=tables)
