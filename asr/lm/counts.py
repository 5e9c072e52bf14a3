"""Counting the n-grams of a text over a chosen vocabulary."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from asr.errors import InputError
from asr.lm.ngram import BOS, EOS, MARKERS, UNK, pack

UNK_ID, BOS_ID, EOS_ID = map(MARKERS.index, (UNK, BOS, EOS))


@dataclass(frozen=True, eq=False)
class NgramCounts:
    """How often each n-gram occurs in sentences that have one `<s>` before and one `</s>` after.

    Item k of `keys` and `counts` holds order k + 1, laid out as in `asr.lm.ngram`.
    """

    words: Sequence[str]  # the markers, then the vocabulary in code-point order
    keys: Sequence[np.ndarray]  # int64[n], ascending
    counts: Sequence[np.ndarray]  # int64[n]; 0 only for a word that the text lacks


def count_ngrams(
    sentences: Iterable[Sequence[str]],
    order: int,
    vocabulary_size: int | None = None,
    vocabulary: Collection[str] | None = None,
) -> NgramCounts:
    """Count n-grams up to `order`. Words outside the vocabulary count as `<unk>`.

    The vocabulary is every word of `vocabulary`, in the text or not, or else every word of the
    text. `vocabulary_size` keeps the most frequent of those; the three markers come on top.
    """
    if order < 1:
        raise InputError(f"the n-gram order must be at least 1, not {order}")
    if vocabulary_size is not None and vocabulary_size < 1:
        raise InputError(f"the vocabulary size must be at least 1, not {vocabulary_size}")
    seen, tokens = number_words(sentences)
    frequencies = dict(zip(seen, np.bincount(tokens).tolist(), strict=True))
    words = [*MARKERS, *choose_vocabulary(frequencies, vocabulary_size, vocabulary)]
    ids = {word: number for number, word in enumerate(words)}
    tokens = np.array([ids.get(word, UNK_ID) for word in seen], np.int32)[tokens]

    keys = [np.arange(len(words), dtype=np.int64)]
    counts = [np.bincount(tokens, minlength=len(words))]
    ending = tokens  # the index of the n-gram that ends at each token, or −1
    for length in range(2, order + 1):
        inside = (ending[:-1] >= 0) & (tokens[1:] != BOS_ID)
        occurrences = pack(ending[:-1][inside], tokens[1:][inside])
        distinct, frequency = np.unique(occurrences, return_counts=True)
        keys.append(distinct)
        counts.append(frequency)
        if length < order:
            ending = np.full_like(tokens, -1)
            ranks = np.arange(len(distinct), dtype=np.int32).repeat(frequency)
            ending[1:][np.flatnonzero(inside)[occurrences.argsort()]] = ranks
    return NgramCounts(words, keys, counts)


def number_words(sentences: Iterable[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """The distinct words, markers first, and the text as int32 indices into them."""
    ids = defaultdict(count(len(MARKERS)).__next__, {w: i for i, w in enumerate(MARKERS)})
    text, total = array("i"), 0
    for sentence in sentences:
        text.fromlist([BOS_ID, *map(ids.__getitem__, sentence), EOS_ID])
        total += 1
    tokens = np.frombuffer(text, np.int32)
    if len(tokens) == 2 * total:
        raise InputError("the language-model text has no words")
    if np.count_nonzero((tokens == BOS_ID) | (tokens == EOS_ID)) != 2 * total:
        raise InputError(f"a sentence holds {BOS} or {EOS}; leave the sentence markers out")
    return list(ids), tokens


def choose_vocabulary(
    frequencies: dict[str, int], size: int | None, given: Collection[str] | None
) -> list[str]:
    """Ties in frequency go by spelling, so that the order of the sentences does not matter."""
    words = sorted(set(frequencies if given is None else given).difference(MARKERS))
    if given is not None and frequencies.keys().isdisjoint(words):
        raise InputError("no word of the text is in the vocabulary; is their letter case the same?")
    return sorted(sorted(words, key=lambda word: -frequencies.get(word, 0))[:size])
