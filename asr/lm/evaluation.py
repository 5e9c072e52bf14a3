"""Perplexity of a model on a text, with the conventions of KenLM's `query`."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.lm.fields import Lines, WordIndex, join_words, split_lines
from asr.lm.ngram import BOS, EOS, MARKERS, UNK, NgramModel, NgramTable
from asr.lm.sentences import read_unsplit, split_words
from asr.threads import in_threads

T = TypeVar("T")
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

    def __add__(self, other: "Perplexity") -> "Perplexity":
        return Perplexity(
            self.sentences + other.sentences,
            self.words + other.words,
            self.oovs + other.oovs,
            self.known_log_prob + other.known_log_prob,
            self.oov_log_prob + other.oov_log_prob,
            self.normalised,
        )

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
    return measure(model, map(join_words, in_batches(sentences)), as_is)


def perplexity_of_files(
    model: NgramModel, paths: Iterable[PathLike], as_is: bool | None = None
) -> Perplexity:
    """The same for what `read_sentences` reads, without making a string of each word."""
    return measure(model, map(as_lines, in_batches(read_unsplit(paths))), as_is)


def measure(model: NgramModel, batches: Iterable[Lines], as_is: bool | None) -> Perplexity:
    scorable = with_unk(model)
    modes = [False, True] if as_is is None else [not as_is]
    scorers = [Scorer(scorable, normalised) for normalised in modes]
    totals = [Perplexity(normalised=normalised) for normalised in modes]
    for parts in in_threads(lambda batch: [own.score(batch) for own in scorers], batches):
        totals = [total + part for total, part in zip(totals, parts, strict=True)]
    first, last = totals[0], totals[-1]
    result = last if as_is is None and prefers_normalised(model, first, last) else first
    if not result.sentences:
        raise InputError("the text to score has no words")
    if 2 * result.oovs > result.words:
        logger.warning("the model lacks %d of the text's %d words", result.oovs, result.words)
    if result.oovs and scorable is not model:
        logger.warning("the model has no %s, so each OOV gets a probability of 1e-100", UNK)
    return result


def in_batches(sentences: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(sentences)
    while batch := list(islice(remaining, BATCH_SENTENCES)):
        yield batch


def as_lines(sentences: Iterable[str]) -> Lines:
    return split_lines("\n".join([*sentences, ""]).encode())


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
    """Scores one reading of a text."""

    def __init__(self, model: NgramModel, normalised: bool) -> None:
        self.model, self.normalised = model, normalised
        # Of spellings that differ only in case, the likeliest comes last, and so stays.
        ranking = model.tables[0].log_probs.argsort(kind="stable").tolist()
        self.ids = {model.words[i].lower() if normalised else model.words[i]: i for i in ranking}
        self.ids.update({marker: model.words.index(marker) for marker in MARKERS})
        self.index = WordIndex(self.ids)

    def score(self, sentences: Lines) -> Perplexity:
        if self.normalised:
            spoken = filter(None, map(split_words, sentences.strings()))
            sentences = as_lines(map(" ".join, spoken))
        words, lengths = self.index.find(sentences.fields), sentences.widths
        words[words < 0] = self.ids[UNK]
        ngrams = self.ngrams(words, lengths)
        log_probs, oov = self.model.log_probs(ngrams), ngrams[:, -1] == self.ids[UNK]
        known, unknown = float(log_probs[~oov].sum()), float(log_probs[oov].sum())
        return Perplexity(len(lengths), len(words), int(oov.sum()), known, unknown, self.normalised)

    def ngrams(self, words: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each word and each sentence end after its history, int32[tokens, order]."""
        ends = lengths.cumsum()
        columns = [np.insert(words, ends, self.ids[EOS])]
        firsts = ends - lengths + np.arange(len(ends))
        for back in range(1, self.model.order):
            columns.append(np.roll(columns[-1], 1))
            columns[-1][firsts] = self.ids[BOS] if back == 1 else -1
        return np.stack(columns[::-1]).T
