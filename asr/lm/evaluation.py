"""Perplexity of a model on a text, with the conventions of KenLM's `query`."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.errors import InputError
from asr.lm.ngram import BOS, EOS, MARKERS, UNK, NgramModel, NgramTable
from asr.lm.sentences import split_words

logger = logging.getLogger(__name__)

MISSING_UNK_LOG_PROB = -100 * math.log(10)  # KenLM's value for a model without <unk>
BATCH_SENTENCES = 10_000
MIN_GAIN = 0.05


@dataclass(frozen=True)
class Perplexity:
    """Totals over a text. Every word and every sentence end is one predicted token."""

    sentences: int = 0
    words: int = 0
    oovs: int = 0  # words that the model lacks, which are scored as <unk>
    known_log_prob: float = 0.0
    oov_log_prob: float = 0.0
    normalised: bool = False  # whether the text was normalised, or scored as it is

    @property
    def log_prob(self) -> float:
        return self.known_log_prob + self.oov_log_prob

    @property
    def including_oovs(self) -> float:
        return per_token(self.log_prob, self.words + self.sentences)

    @property
    def excluding_oovs(self) -> float:
        return per_token(self.known_log_prob, self.words + self.sentences - self.oovs)


def per_token(log_prob: float, tokens: int) -> float:
    """exp(−log p / tokens)."""
    with np.errstate(over="ignore"):
        return float(np.exp(-log_prob / tokens))


def perplexity(
    model: NgramModel, sentences: Iterable[Sequence[str]], as_is: bool | None = None
) -> Perplexity:
    """Score `sentences`, as they are or normalised and put into the model's letter case.

    By default both are tried, and `prefers_normalised` chooses.
    """
    scorable = with_unk(model)
    modes = [False, True] if as_is is None else [not as_is]
    scorers = [Scorer(scorable, normalised) for normalised in modes]
    remaining = iter(sentences)
    while batch := list(islice(remaining, BATCH_SENTENCES)):
        for scorer in scorers:
            scorer.add(batch)
    first, last = scorers[0].total, scorers[-1].total
    result = last if as_is is None and prefers_normalised(model, first, last) else first
    if not result.sentences:
        raise InputError("the text to score has no words")
    if 2 * result.oovs > result.words:
        logger.warning("the model lacks %d of the text's %d words", result.oovs, result.words)
    if result.oovs and scorable is not model:
        logger.warning("the model has no %s, so each OOV gets a probability of 1e-100", UNK)
    return result


def prefers_normalised(model: NgramModel, written: Perplexity, normalised: Perplexity) -> bool:
    """Normalise if that leaves fewer OOVs.

    A model with mixed case, punctuation or digits has conventions of its own. Normalising would
    find a few more words even in text that follows them, so there it must gain `MIN_GAIN` of all.
    """
    gain = written.oovs - normalised.oovs
    if gain <= 0 or not normalised.words:
        return False
    if gain > MIN_GAIN * written.words:
        return True
    words = " ".join(word for word in model.words if word not in MARKERS)
    return words in (words.lower(), words.upper()) and split_words(words) == words.lower().split()


def with_unk(model: NgramModel) -> NgramModel:
    if UNK in model.words:
        return model
    unigrams = NgramTable(
        np.arange(len(model.words) + 1),
        np.append(model.tables[0].log_probs, np.float32(MISSING_UNK_LOG_PROB)),
        np.append(model.tables[0].log_backoffs, np.float32(0)),
    )
    return NgramModel([*model.words, UNK], [unigrams, *model.tables[1:]])


class Scorer:
    """Adds up one reading of a text."""

    def __init__(self, model: NgramModel, normalised: bool) -> None:
        self.model = model
        self.total = Perplexity(normalised=normalised)
        # Of spellings that differ only in case, the likeliest comes last, and so stays.
        ranking = model.tables[0].log_probs.argsort(kind="stable").tolist()
        self.ids = {model.words[i].lower() if normalised else model.words[i]: i for i in ranking}
        self.ids.update({marker: model.words.index(marker) for marker in MARKERS})

    def add(self, sentences: Sequence[Sequence[str]]) -> None:
        total, order = self.total, self.model.order
        if total.normalised:
            sentences = [words for given in sentences if (words := split_words(" ".join(given)))]
        if not sentences:
            return
        unk, opening = self.ids[UNK], [-1] * order + [self.ids[BOS]]
        ids: list[int] = []
        for sentence in sentences:
            ids += [*opening, *(self.ids.get(word, unk) for word in sentence), self.ids[EOS]]
        # The padding keeps a history from reaching into the sentence before.
        ngrams = sliding_window_view(np.array(ids, np.int32), order + 1)
        ngrams = ngrams[(ngrams[:, -1] >= 0) & (ngrams[:, -2] >= 0), 1:]
        log_probs, oov = self.model.log_probs(ngrams), ngrams[:, -1] == unk
        self.total = Perplexity(
            total.sentences + len(sentences),
            total.words + len(ngrams) - len(sentences),
            total.oovs + int(oov.sum()),
            total.known_log_prob + float(log_probs[~oov].sum()),
            total.oov_log_prob + float(log_probs[oov].sum()),
            total.normalised,
        )
