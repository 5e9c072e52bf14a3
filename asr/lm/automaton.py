"""An n-gram model as a deterministic automaton with back-off, for graphs and Numba kernels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.compiling import njit
from asr.lm.ngram import BOS, EOS, NgramModel, unpack


class BackoffAutomaton(NamedTuple):
    """A state is a history that some n-gram continues; state 0 is the empty history.

    The arcs of state s are `offsets[s]:offsets[s + 1]`. No arc carries `<s>` or `</s>`.
    """

    start: int
    offsets: np.ndarray  # int32[states + 1]
    words: np.ndarray  # int32[arcs], ascending within a state
    costs: np.ndarray  # float32[arcs]
    targets: np.ndarray  # int32[arcs]
    backoff_states: np.ndarray  # int32[states], −1 at state 0
    backoff_costs: np.ndarray  # float32[states]
    final_costs: np.ndarray  # float32[states], the cost of </s> with back-off included

    @classmethod
    def from_model(cls, model: NgramModel) -> "BackoffAutomaton":
        """An automaton in which every sentence costs exactly what it costs in `model`."""
        bos, eos = model.words.index(BOS), model.words.index(EOS)
        states = number_states(model, bos, eos)
        arcs = []
        exits = [(np.array([-1]), np.zeros(1), -model.log_probs(np.array([[eos]])))]
        for order, table in enumerate(model.tables, 1):
            histories, words = unpack(table.keys)
            sources = states[order - 1][histories]
            chosen = (sources >= 0) & (words != bos) & (words != eos)
            targets, folded = enter(model, states, model.ngrams(order, chosen))
            arcs.append((sources[chosen], words[chosen], folded - table.log_probs[chosen], targets))
            if order < model.order:
                chosen = states[order] >= 0
                ngrams = model.ngrams(order, chosen)
                targets, folded = enter(model, states, ngrams[:, 1:])
                endings = np.column_stack([ngrams, np.full(len(ngrams), eos)])
                exits.append(
                    (targets, folded - table.log_backoffs[chosen], -model.log_probs(endings))
                )
        sources, words, costs, targets = map(np.concatenate, zip(*arcs, strict=True))
        backoff_states, backoff_costs, final_costs = map(np.concatenate, zip(*exits, strict=True))
        return cls(
            start=int(states[1][bos]) if model.order > 1 else 0,
            offsets=sources.searchsorted(np.arange(len(final_costs) + 1)).astype(np.int32),
            words=words,
            costs=costs,
            targets=targets,
            backoff_states=backoff_states.astype(np.int32),
            backoff_costs=backoff_costs.astype(np.float32),
            final_costs=final_costs.astype(np.float32),
        )


@dataclass(frozen=True, eq=False)
class WordModel:
    """An automaton with its words."""

    words: Sequence[str]
    automaton: BackoffAutomaton

    @classmethod
    def from_model(cls, model: NgramModel) -> "WordModel":
        return cls(model.words, BackoffAutomaton.from_model(model))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By the words in lower case."""
        return {word.lower(): number for number, word in enumerate(self.words)}

    def number(self, words: Sequence[str]) -> np.ndarray:
        """int64[words]; −1 for one that the model lacks."""
        return np.array([self.numbers.get(word.lower(), -1) for word in words], np.int64)

    def sentence_costs(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """float64[sentences], their ends included."""
        words = self.number([word for own in sentences for word in own])
        return sum_costs(self.automaton, words, np.cumsum([0, *map(len, sentences)]))

    def arrays(self) -> dict[str, np.ndarray]:
        vocabulary = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        start = np.array([self.automaton.start])
        return {**self.automaton._asdict(), "start": start, "vocabulary": vocabulary}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "WordModel":
        tables = (arrays[name] for name in BackoffAutomaton._fields[1:])
        automaton = BackoffAutomaton(int(arrays["start"][0]), *tables)
        return cls(arrays["vocabulary"].tobytes().decode().split("\n"), automaton)


def number_states(model: NgramModel, bos: int, eos: int) -> list[np.ndarray]:
    """Item k gives the state of each n-gram of order k, or −1 for one that needs none.

    Numbers rise with order and index, so the tables list arcs in the order of their states.
    """
    states, total = [np.zeros(1, np.int32)], 1
    for order in range(1, model.order):
        histories, words = unpack(model.tables[order - 1].keys)
        continued = np.zeros(len(words), bool)
        longer, following = unpack(model.tables[order].keys)
        continued[longer[following != bos]] = True
        # Some toolkits list n-grams that run across sentences. No sentence reaches those.
        needed = continued & (states[-1][histories] >= 0) & (words != bos) & (words != eos)
        if order == 1:
            needed[bos] = True  # even if nothing continues it: no arc could carry its weight
        states.append(np.where(needed, total + needed.cumsum() - 1, -1).astype(np.int32))
        total += int(needed.sum())
    return states


def enter(
    model: NgramModel, states: list[np.ndarray], ngrams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The state of each row's longest suffix that has one, and the cost of backing off to it.

    Any next word would back off from the longer suffixes, so their weights can be paid now.
    """
    targets, costs = np.zeros(len(ngrams), np.int32), np.zeros(len(ngrams), np.float32)
    for order in range(1, min(ngrams.shape[1], model.order - 1) + 1):
        indices = model.find(ngrams[:, -order:])
        rows = np.flatnonzero(indices >= 0)
        found, weights = states[order][indices[rows]], model.tables[order - 1].log_backoffs
        costs[rows] = np.where(found >= 0, 0, costs[rows] - weights[indices[rows]])
        targets[rows[found >= 0]] = found[found >= 0]
    return targets, costs


@njit(cache=True, nogil=True, _nrt=False)
def advance(automaton: BackoffAutomaton, state: int, word: int) -> tuple[float, int]:
    """The cost of `word` in `state`, and the next state. A word with no arc costs infinity."""
    cost = 0.0
    while state >= 0:
        first, end = automaton.offsets[state], automaton.offsets[state + 1]
        arc = first + np.searchsorted(automaton.words[first:end], word)
        if arc < end and automaton.words[arc] == word:
            return cost + automaton.costs[arc], automaton.targets[arc]
        cost += automaton.backoff_costs[state]
        state = automaton.backoff_states[state]
    return np.inf, 0


@njit(cache=True, nogil=True)
def sum_costs(automaton: BackoffAutomaton, words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    costs = np.zeros(len(starts) - 1)
    for index in range(len(costs)):
        state = automaton.start
        for word in words[starts[index] : starts[index + 1]]:
            cost, state = advance(automaton, state, word)
            costs[index] += cost
        costs[index] += automaton.final_costs[state]
    return costs
