"""From lists of n-grams, in any order, to a model's sorted tables."""

from typing import NamedTuple

import numpy as np

from asr.errors import InputError
from asr.lm.ngram import NgramModel, NgramTable, pack


class Section(NamedTuple):
    """N-grams of one order, as a file lists them."""

    ngrams: np.ndarray  # int32[n, order]
    log_probs: np.ndarray  # float32[n]; NaN for a history that the file leaves out
    log_backoffs: np.ndarray  # float32[n]
    lines: np.ndarray  # int32[n]


def join(sections: list[Section]) -> Section:
    return Section(*map(np.concatenate, zip(*sections, strict=True)))


def assemble(path: object, words: list[str], sections: list[Section]) -> NgramModel:
    """Sort the sections into tables.

    A pruned file may list an n-gram without its history. That history is added, with the
    probability that back-off gives it and a weight of 1, which changes no score.
    """
    tables: list[NgramTable] = []
    model = NgramModel(words, tables)
    while (level := len(tables)) < len(sections):
        ngrams, log_probs, log_backoffs, lines = sections[level]
        histories = model.find(ngrams[:, :-1]) if level else np.zeros(len(ngrams), np.int32)
        if (histories < 0).any():
            absent = np.unique(ngrams[histories < 0, :-1], axis=0)
            tables.pop()
            zeros = np.zeros(len(absent), np.float32)
            added = Section(absent, zeros + np.nan, zeros, zeros.astype(np.int32))
            sections[level - 1] = join([sections[level - 1], added])
            continue
        keys = pack(histories, ngrams[:, -1])
        ranking = keys.argsort(kind="stable")
        keys = keys[ranking]
        if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
            first, second = ranking[repeats[0] : repeats[0] + 2]
            ngram = " ".join(words[word] for word in ngrams[first])
            raise InputError(f'{path}, line {lines[second]}: "{ngram}" repeats line {lines[first]}')
        if (blank := np.isnan(log_probs)).any():
            weights = tables[-1].log_backoffs[histories[blank]]
            log_probs[blank] = weights + model.log_probs(ngrams[blank, 1:])
        tables.append(NgramTable(keys, log_probs[ranking], log_backoffs[ranking]))
    tables[-1].log_backoffs[:] = 0  # the top order is never a history
    return model
