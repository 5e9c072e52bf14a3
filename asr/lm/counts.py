"""Counting the n-grams of a text over a chosen vocabulary."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from operator import add

import numpy as np

from asr.errors import InputError
from asr.lm.hashing import KeyIndex
from asr.lm.ngram import BOS, EOS, MARKERS, UNK, pack

BOS_ID, EOS_ID = map(MARKERS.index, (BOS, EOS))
ALPHA = 50.0


@dataclass(frozen=True, eq=False)
class NgramCounts:
    """How often each n-gram occurs in sentences that have one `<s>` before and one `</s>` after.

    Item k of `keys` and `counts` holds order k + 1, laid out as in `asr.lm.ngram`.
    """

    words: Sequence[str]  # the markers, then the vocabulary in code-point order
    keys: Sequence[np.ndarray]  # int64[n], ascending
    counts: Sequence[np.ndarray]  # int64[n]; 0 only for a word that the text lacks
    target: Sequence[np.ndarray] = ()  # how many of `counts` come from the adaptation's target
    alpha: float = 1.0
    unknown: Mapping[str, float] = field(default_factory=dict)  # merged counts of other words

    @property
    def parts(self) -> list[tuple[float, Sequence[np.ndarray]]]:
        """The weight and the counts of each text."""
        if not self.target:
            return [(1.0, self.counts)]
        source = [both - own for both, own in zip(self.counts, self.target, strict=True)]
        return [(1.0, source), (self.alpha, self.target)]

    def merged(self, level: int) -> np.ndarray:
        """O(w) = O_source(w) + α O_target(w), for the n-grams of order `level` + 1."""
        return reduce(add, (weight * counts[level] for weight, counts in self.parts))


def count_ngrams(
    sentences: Iterable[Sequence[str]],
    order: int,
    vocabulary_size: int | None = None,
    vocabulary: Collection[str] | None = None,
    *,
    target: Iterable[Sequence[str]] | None = None,
    alpha: float = ALPHA,
    always: Collection[str] = (),
    stand_in: Callable[[str], str] = lambda word: UNK,
) -> NgramCounts:
    """Count n-grams up to `order`. A word outside the vocabulary counts as its `stand_in`.

    The vocabulary is every word of `vocabulary`, in the text or not, or else every word of the
    text. `vocabulary_size` keeps the most frequent of those; the three markers and `always` come
    on top. Each sentence of `target` weighs `alpha` times as much as the others.
    """
    if order < 1:
        raise InputError(f"the n-gram order must be at least 1, not {order}")
    if vocabulary_size is not None and vocabulary_size < 1:
        raise InputError(f"the vocabulary size must be at least 1, not {vocabulary_size}")
    if not 1e-3 <= alpha <= 1e6:
        raise InputError(f"alpha must lie between 0.001 and 1e6, not {alpha}")
    seen, tokens, split = number_words(sentences, target)
    source, adapted = (np.bincount(own, minlength=len(seen)) for own in np.split(tokens, [split]))
    frequencies = dict(zip(seen, (source + alpha * adapted).tolist(), strict=True))
    chosen = choose_vocabulary(frequencies, vocabulary_size, vocabulary)
    words = [*MARKERS, *sorted({*chosen, *always})]
    ids = {word: number for number, word in enumerate(words)}
    unknown = {word: frequencies[word] for word in seen if word not in ids}
    ids |= {word: ids[stand_in(word)] for word in (UNK, *unknown)}
    tokens = np.array([ids[word] for word in seen], np.int32)[tokens]

    keys = [np.arange(len(words), dtype=np.int64)]
    counts, targeted = ([np.bincount(tokens[at:], minlength=len(words))] for at in (0, split))
    ending = tokens  # the index of the n-gram that ends at each token, or −1
    for length in range(2, order + 1):
        inside = (ending[:-1] >= 0) & (tokens[1:] != BOS_ID)
        occurrences = pack(ending[:-1][inside], tokens[1:][inside])
        distinct, frequency = np.unique(occurrences, return_counts=True)
        keys.append(distinct)
        counts.append(frequency)
        if target is not None:
            own = distinct.searchsorted(occurrences[np.count_nonzero(inside[:split]) :])
            targeted.append(np.bincount(own, minlength=len(distinct)))
        if length < order:
            ending = np.full_like(tokens, -1)
            ending[1:][inside] = KeyIndex(distinct).find(occurrences)
    return NgramCounts(words, keys, counts, () if target is None else targeted, alpha, unknown)


def number_words(
    source: Iterable[Sequence[str]], target: Iterable[Sequence[str]] | None
) -> tuple[list[str], np.ndarray, int]:
    """The distinct words, markers first; both texts as int32 indices; where the second starts."""
    ids = defaultdict(count(len(MARKERS)).__next__, {w: i for i, w in enumerate(MARKERS)})
    text, total = array("i"), 0
    for sentences in (source, target or ()):
        split = len(text)
        for sentence in sentences:
            text.fromlist([BOS_ID, *map(ids.__getitem__, sentence), EOS_ID])
            total += 1
    tokens = np.frombuffer(text, np.int32)
    if len(tokens) == 2 * total:
        raise InputError("the language-model text has no words")
    if np.count_nonzero((tokens == BOS_ID) | (tokens == EOS_ID)) != 2 * total:
        raise InputError(f"a sentence holds {BOS} or {EOS}; leave the sentence markers out")
    return list(ids), tokens, split


def choose_vocabulary(
    frequencies: dict[str, float], size: int | None, given: Collection[str] | None
) -> list[str]:
    """Ties in frequency go by spelling, so that the order of the sentences does not matter."""
    words = sorted(set(frequencies if given is None else given).difference(MARKERS))
    if given is not None and frequencies.keys().isdisjoint(words):
        raise InputError("no word of the text is in the vocabulary; is their letter case the same?")
    return sorted(sorted(words, key=lambda word: -frequencies.get(word, 0))[:size])
