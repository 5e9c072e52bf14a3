"""Pronunciation from spelling: a joint-sequence n-gram over graphones, learnt from a lexicon.

Words are read from their end, because endings decide more about the rest (stress, a silent
"e") than beginnings do.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.compiling import njit
from asr.text.graphones import Graphone, align_letters

ORDER = 8
WIDTH = 24  # hypotheses kept after each letter: more is slower, with fewer search errors
BEAM = 10.0  # and how far their cost may lie above the best
STRESS_MARKS = ("1", "ˈ")  # of a phone with primary stress, in ARPAbet and in the IPA
TALLIES = 4  # a word so far has: no phones, phones but no primary stress, one, or more


class Ngrams(NamedTuple):
    """A back-off automaton. Node 0 is the empty history; a node's children are sorted by token."""

    token: np.ndarray  # int32[nodes]: the last of the node's n-gram
    cost: np.ndarray  # float32[nodes]: of that token after the rest
    children: np.ndarray  # int32[nodes + 1]: those of node n are children[n]:children[n + 1]
    suffix: np.ndarray  # int32[nodes]: the node without its oldest token
    backoff: np.ndarray  # float32[nodes]: the cost of going there


@dataclass(frozen=True, eq=False)
class SpellingModel:
    """Knows nothing of a language or a phone set."""

    graphones: Sequence[Graphone]  # by token, sorted by letter
    ngrams: Ngrams
    # The n-gram cannot see that a word has one primary stress, so the search keeps a tally, and
    # pays at the end for how rare that tally is in the lexicon.
    tallies: np.ndarray  # int64[tokens, TALLIES]: the next tally
    tally_costs: np.ndarray  # float64[TALLIES]

    @classmethod
    def learn(
        cls, entries: Sequence[tuple[str, Sequence[str]]], order: int = ORDER
    ) -> "SpellingModel":
        """From (word, phones) pairs."""
        spellings = [_letters(word) for word, _ in entries]
        graphones, tokens, starts = align_letters(spellings, [p[::-1] for _, p in entries])
        stresses = np.array([sum(map(_is_stressed, run)) for _, run in graphones])
        tallies = [
            [min(max(tally, bool(run)) + stress, TALLIES - 1) for tally in range(TALLIES)]
            for (_, run), stress in zip(graphones, stresses, strict=True)
        ]
        per_word = np.add.reduceat(stresses[tokens], starts[:-1])
        words = np.bincount(np.minimum(per_word, TALLIES - 2), minlength=TALLIES - 1) + 0.5
        tally_costs = np.array([np.inf, *-np.log(words / words.sum())])
        ngrams = _estimate(tokens, starts, len(graphones), order)
        return cls(graphones, ngrams, np.array(tallies), tally_costs)

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        """Each letter's tokens."""
        spans: dict[str, tuple[int, int]] = {}
        for token, (letter, _) in enumerate(self.graphones):
            spans[letter] = spans.get(letter, (token, 0))[0], token + 1
        return spans

    def pronounce(self, word: str) -> tuple[str, ...]:
        """The likeliest phones; none if a letter is unknown, or none of them ever sounds."""
        letters = _letters(word)
        if not letters or not self._spans.keys() >= set(letters):
            return ()
        spans = np.array([self._spans[letter] for letter in letters])
        tokens = _search(self.ngrams, spans, self.tallies, self.tally_costs)
        return tuple(phone for token in tokens.tolist() for phone in self.graphones[token][1])[::-1]


def _letters(word: str) -> str:
    """Last letter first. Accents and the parts of Hangul syllables count as letters."""
    return unicodedata.normalize("NFD", word)[::-1]


def _is_stressed(phone: str) -> bool:
    return any(mark in phone for mark in STRESS_MARKS)


def _estimate(tokens: np.ndarray, starts: np.ndarray, edge: int, highest: int) -> Ngrams:
    """Interpolated modified Kneser-Ney. Token `edge` stands before and after every word."""
    lengths = np.diff(starts) + 2
    text = np.insert(tokens, np.repeat(starts, 2)[1:-1], edge)
    depth = np.arange(len(text)) - np.repeat(np.cumsum(lengths) - lengths, lengths)

    # Number the n-grams order by order. `ending[i]` is the latest one that ends at position i.
    ending = np.zeros(len(text), np.int64)
    columns = [np.zeros((4, 1), np.int32)]
    bounds = [1]
    for order in range(1, highest + 1):
        at = np.flatnonzero(depth >= order - 1)
        keys = ending[at - 1] * (edge + 1) + text[at]
        keys, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
        example = np.empty(len(keys), np.int64)
        example[index] = at
        # Only the longest n-grams and those that open a word keep their own counts.
        whole = (order == highest) | ((depth[example] == order - 1) & (order > 1))
        level = [*np.divmod(keys, edge + 1), ending[example], counts * whole]
        columns.append(np.array(level, np.int32))
        ending[at] = bounds[-1] + index
        bounds.append(bounds[-1] + len(keys))
    history, token, suffix, counts = np.concatenate(columns, axis=1)
    counts = counts + np.bincount(suffix, minlength=len(counts))

    probability, left_over = np.full(len(counts), 1 / (edge + 1)), np.ones(len(counts))
    for first, last in pairwise(bounds):
        if first < last:
            count, parent = counts[first:last], history[first:last]
            discount = _discounts(count)[np.minimum(count, 3) - 1]
            total = np.bincount(parent, count)[parent]
            left_over[parent] = np.bincount(parent, discount)[parent] / total
            lower = left_over[parent] * probability[suffix[first:last]]
            probability[first:last] = (count - discount) / total + lower
    children = (1 + np.searchsorted(history[1:], np.arange(len(counts) + 1))).astype(np.int32)
    cost, backoff = (-np.log(part).astype(np.float32) for part in (probability, left_over))
    return Ngrams(token.copy(), cost, children, suffix.copy(), backoff)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D(k) = k − (k + 1) Y n(k + 1) / n(k), Y = n(1) / (n(1) + 2 n(2)), for k = 1, 2, 3+."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5] + 1.0
    k = np.arange(1, 4)
    return np.clip(k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1], 0.1, k - 0.02)


@njit(nogil=True, forceinline=True, _nrt=False)
def _successors(
    ngrams: Ngrams,
    node: int,
    low: int,
    high: int,
    budget: float,
    nodes: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill in the node and cost of each token in low:high after `node`; −1 if over `budget`."""
    nodes[: high - low] = -1
    paid = 0.0
    while paid <= budget:
        child, end = ngrams.children[node], ngrams.children[node + 1]
        above = end
        while child < above:
            middle = (child + above) // 2
            if ngrams.token[middle] < low:
                child = middle + 1
            else:
                above = middle
        while child < end and ngrams.token[child] < high:
            slot = ngrams.token[child] - low
            if nodes[slot] < 0:
                nodes[slot], costs[slot] = child, paid + ngrams.cost[child]
            child += 1
        if node == 0:
            break
        paid += ngrams.backoff[node]
        node = ngrams.suffix[node]


@njit(nogil=True, forceinline=True, _nrt=False)
def _admit(costs: np.ndarray, states: np.ndarray, size: int, state: int, cost: float) -> int:
    """The slot for a hypothesis: that of its state, a free one, or the worst; −1 if it loses."""
    worst = 0
    for slot in range(size):
        if states[slot] == state:
            return slot if cost < costs[slot] else -1
        if costs[slot] > costs[worst]:
            worst = slot
    if size < WIDTH:
        return size
    return worst if cost < costs[worst] else -1


@njit(cache=True, nogil=True)
def _search(
    ngrams: Ngrams, spans: np.ndarray, tallies: np.ndarray, tally_costs: np.ndarray
) -> np.ndarray:
    """Beam search for the best tokens, one from each of `spans` (int64[letters, 2])."""
    edge = len(tallies)
    shape = (len(spans) + 1, WIDTH)
    costs, states = np.zeros(shape), np.zeros(shape, np.int64)  # state: node * TALLIES + tally
    sources, tokens = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    next_nodes, next_costs = np.empty(edge, np.int64), np.empty(edge)
    states[0, 0], size = (1 + edge) * TALLIES, 1
    for i in range(len(spans)):
        low, high = spans[i, 0], spans[i, 1]
        kept, cutoff = 0, np.inf
        for source in range(size):
            node, tally = divmod(states[i, source], TALLIES)
            _successors(ngrams, node, low, high, cutoff - costs[i, source], next_nodes, next_costs)
            for token in range(low, high):
                cost = costs[i, source] + next_costs[token - low]
                if next_nodes[token - low] < 0 or cost > cutoff:
                    continue
                state = next_nodes[token - low] * TALLIES + tallies[token, tally]
                slot = _admit(costs[i + 1], states[i + 1], kept, state, cost)
                if slot >= 0:
                    costs[i + 1, slot], states[i + 1, slot] = cost, state
                    sources[i + 1, slot], tokens[i + 1, slot] = source, token
                    kept = max(kept, slot + 1)
                    if tallies[token, tally]:  # a silent path may not end, so it prunes nothing
                        cutoff = min(cutoff, cost + BEAM)
        size = kept

    slot, least = 0, np.inf
    for last in range(size):
        node, tally = divmod(states[-1, last], TALLIES)
        _successors(ngrams, node, edge, edge + 1, np.inf, next_nodes, next_costs)
        cost = costs[-1, last] + next_costs[0] + tally_costs[tally]
        if cost < least:
            slot, least = last, cost
    path = np.empty(len(spans), np.int64)
    for i in range(len(spans), 0, -1):
        path[i - 1], slot = tokens[i, slot], sources[i, slot]
    return path
