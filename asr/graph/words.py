"""L: the lexicon and each OOV class's sub-word automaton, from units to words.

Each word's own symbol is part of L's *input*, and ends up just before its last unit. So homophones
need no other disambiguation, determinisation cannot move a word away from its sound, and no FST
after LG needs output labels. A class's symbol comes before the first unit of what it spells.

To G, a class is one more word. So its automaton is copied once for each history that ends in it,
and the language model has only one of those.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from statistics import mode
from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AnyTopology
from asr.graph.network import NONE
from asr.graph.openfst import Fst, make_arcs
from asr.lm.subwords import Piece, SubwordModel
from asr.text.lexicon import Pronunciation

BACKOFF_WORD = 1  # between L and G, word w is w + 2


class Sounds(NamedTuple):
    """Both by the language model's word numbers."""

    words: Mapping[int, Sequence[Pronunciation]]
    classes: Mapping[int, SubwordModel]


@dataclass(frozen=True)
class Symbols:
    """L's input labels: 0, then unit + 1, back-off, two for pieces, and two for each word.

    A word's second symbol comes before all of its sound, so it marks the boundary as well.
    """

    units: int
    delay: int  # the units by which a later composition holds units back behind symbols

    @property
    def backoff(self) -> int:
        return self.units + 1

    def piece(self, ends: bool) -> int:
        return self.backoff + 1 + ends

    def word(self, word: int, leads: bool) -> int:
        return self.backoff + 3 + 2 * word + leads

    def meaning(self, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The word or NONE, and the boundary flag, of symbols that are not units."""
        words, leads = np.divmod(symbols - self.backoff - 3, 2)
        return np.maximum(words, NONE), (words >= 0) & (leads == 1)

    def labels(self, units: Sequence[int], last: int, first: int | None = None) -> list[int]:
        """The units' labels, with symbols that end up before the last and the first of them."""
        labels = [unit + 1 for unit in units]
        labels.insert(len(units) - 1 + self.delay, last)
        if first is not None:
            labels.insert(self.delay, first)
        return labels


class Builder:
    """State 0 lies between words."""

    def __init__(self) -> None:
        self.arcs: list[tuple[int, int, int, float, int]] = []
        self.new_state = count(1).__next__

    def chain(self, state: int, labels: Sequence[int], word: int, cost: float, end: int) -> None:
        for index, label in enumerate(labels, 1):
            target = end if index == len(labels) else self.new_state()
            self.arcs.append((state, label, word, cost, target))
            state, word, cost = target, 0, 0.0


def lexicon_fst(
    sounds: Sounds, topology: AnyTopology, symbols: Symbols, pause: tuple[int, float] | None = None
) -> Fst:
    """`pause` is a unit, and its probability at the start and where the lexicon gives none."""
    builder = Builder()
    builder.chain(0, [symbols.backoff], BACKOFF_WORD, 0.0, 0)

    @cache
    def gap(probability: float | None) -> int:
        if not pause:
            return 0
        if probability is None:
            return gap(pause[1])
        state = builder.new_state()
        builder.chain(state, [0], 0, -math.log1p(-probability), 0)
        builder.chain(state, [pause[0] + 1], 0, -math.log(probability), 0)
        return state

    start, given = gap(None), [v.pause for own in sounds.words.values() for v in own if v.pause]
    # Where a lexicon has learnt them, the commonest is that of the words that were never heard.
    usual = mode(given) if given and 10 * len(given) >= len(sounds.words) else None
    for word, variants in sounds.words.items():
        for variant in variants:
            symbol = symbols.word(word, len(variant.phones) == 1)
            labels = symbols.labels(topology.units(variant.phones), symbol)
            after = gap(variant.pause or usual)
            builder.chain(0, labels, word + 2, -math.log(variant.probability), after)
    for word, model in sounds.classes.items():
        add_class(builder, word, model, topology, symbols, gap(usual))
    sources, *fields = np.array(builder.arcs).T
    final_costs = np.where(np.arange(builder.new_state()) == 0, 0, np.inf)
    return Fst(sources.astype(np.int32), make_arcs(*fields), final_costs, start)


def add_class(
    builder: Builder,
    word: int,
    model: SubwordModel,
    topology: AnyTopology,
    symbols: Symbols,
    gap: int,
) -> None:
    start, later = builder.new_state(), builder.new_state()
    states = {piece: builder.new_state() for piece in model.following}
    builder.chain(0, [0], word + 2, 0.0, start)
    for piece, state in states.items():
        builder.chain(state, [symbols.backoff], 0, model.backoffs[piece], later)
    choices: list[tuple[int, Mapping[Piece, float]]] = [(start, model.first), (later, model.later)]
    for state, costs in choices + [(states[p], after) for p, after in model.following.items()]:
        for piece, cost in costs.items():
            first = symbols.word(word, True) if piece.begins else None
            labels = symbols.labels(topology.units(*piece), symbols.piece(piece.ends), first)
            builder.chain(state, labels, 0, cost, gap if piece.ends else states.get(piece, later))
