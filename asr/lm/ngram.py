"""The back-off n-gram model, stored as a trie of sorted arrays.

An n-gram's key packs the index of its history (its first n − 1 words, in the table one order
down) with its last word. Tables are sorted by key, so a history's continuations lie together in
word order. Unigrams have history 0, so a unigram's index is its word id.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from asr.lm.hashing import KeyIndex

BOS, EOS, UNK = "<s>", "</s>", "<unk>"
MARKERS = (UNK, BOS, EOS)
OOV = "<oov>"  # the class of unknown words that no other class, such as <oov:name>, takes
OTHER = "other"  # its name
LOG_ZERO = -99 * math.log(10)  # what ARPA files give to an event that cannot happen


Units = Literal["syllables", "morae", "phones", "flat"]


class Example(NamedTuple):
    """A rare word, for the sub-word model of its OOV class to learn from."""

    word: str
    kind: str
    weight: float


def class_token(name: str) -> str:
    return OOV if name == OTHER else f"<oov:{name}>"


def class_name(word: str) -> str | None:
    """The OOV class that `word` is the token of, if any."""
    if word == OOV:
        return OTHER
    return word[5:-1] if word.startswith("<oov:") and word.endswith(">") else None


def member_word(name: str, text: str) -> str:
    """A member of a class that a list fills, as a word of its own: <author>Anne Shirley."""
    return f"<{name}>{text}"


def split_member(word: str) -> tuple[str | None, str]:
    """Its class, if `word` is a member of one, and its text."""
    name, _, text = word[1:].partition(">") if word[:1] == "<" else ("", "", "")
    return (name, text) if text else (None, word)


def pack(histories: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The int64 keys of n-grams. A key is negative where either part is −1."""
    keys = np.left_shift(histories, 32, dtype=np.int64)
    keys |= words
    return keys


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The int32 history indices and last words of `keys`."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@dataclass(frozen=True, eq=False)
class NgramTable:
    """The n-grams of one order."""

    keys: np.ndarray  # int64[n], ascending
    log_probs: np.ndarray  # float32[n]
    log_backoffs: np.ndarray  # float32[n], the weight of the n-gram as a history

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)


@dataclass(frozen=True, eq=False)
class NgramModel:
    """`words[i]` is the word with id i; `tables[k]` holds order k + 1.

    The history of every n-gram is an n-gram of the model. Its suffix need not be.
    """

    words: Sequence[str]
    tables: Sequence[NgramTable]
    examples: Sequence[Example] = ()  # with OOV classes: their lower layer, until it is pronounced
    units: Units = "syllables"

    @property
    def order(self) -> int:
        return len(self.tables)

    def ngrams(self, order: int, indices: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The word ids, int32[n, order], of all or some n-grams of one order."""
        columns = []
        for table in reversed(self.tables[:order]):
            indices, words = unpack(table.keys[indices])
            columns.append(words)
        return np.stack(columns[::-1], axis=1)

    def find(self, ngrams: np.ndarray) -> np.ndarray:
        """The index of each row of int[n, k] in the table of order k, or −1."""
        indices = ngrams[:, 0]
        for column in range(1, ngrams.shape[1]):
            indices = self.tables[column].index.find(pack(indices, ngrams[:, column]))
        return indices

    def log_probs(self, ngrams: np.ndarray) -> np.ndarray:
        """log p(last word | the words before it), float64[n], for each row of int[n, k].

        p(w | h) is the listed value if there is one, and otherwise backoff(h) p(w | h[1:]).
        In a history, −1 stands for no word.
        """
        words = ngrams[:, -1]
        log_probs = self.tables[0].log_probs.take(words).astype(np.float64)
        for order in range(2, min(ngrams.shape[1], self.order) + 1):
            lower, table = self.tables[order - 2], self.tables[order - 1]
            histories = self.find(ngrams[:, -order:-1])
            listed = table.index.find(pack(histories, words))
            rows = np.flatnonzero((listed < 0) & (histories >= 0))
            log_probs[rows] += lower.log_backoffs.take(histories.take(rows))
            if len(table):
                log_probs = np.where(listed < 0, log_probs, table.log_probs.take(listed))
        return log_probs
