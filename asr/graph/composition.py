"""min(det(H ∘ C ∘ min(det(L ∘ G)))), with OpenFst.

Each word's own symbol is part of L's *input*, just after its last phone. So homophones need no
other disambiguation, determinisation cannot move a word away from its sound, and no FST here needs
output labels. C delays phones by one, which puts the symbol just before the word's last phone.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import kaldifst
import numpy as np

from asr.acoustic.topology import BEGIN, POSITIONS, SILENCE_UNIT, STATES, Topology
from asr.errors import InputError
from asr.graph import network
from asr.graph.network import NONE, Network
from asr.graph.openfst import Fst, from_kaldifst, make_arcs, to_kaldifst
from asr.lm.automaton import BackoffAutomaton
from asr.text.lexicon import Pronunciation

logger = logging.getLogger(__name__)
MAX_STATES = 30_000_000  # stops a determinisation before it takes all memory
BACKOFF_WORD = 1  # between L and G, word w is w + 2


@dataclass(frozen=True)
class Symbols:
    """L's input labels: 0, then unit + 1, the back-off symbol, and two symbols for each word.

    A word of one phone takes its second symbol. That one comes before all of the word's sound, so
    it marks the boundary as well.
    """

    units: int

    @property
    def backoff(self) -> int:
        return self.units + 1

    def word(self, word: int, phones: int) -> int:
        return self.backoff + 1 + 2 * word + (phones == 1)

    def meaning(self, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The word or NONE, and the boundary flag, of symbols that are not units."""
        words, single = np.divmod(symbols - self.backoff - 1, 2)
        return np.maximum(words, NONE), (words >= 0) & (single == 1)


def grammar_fst(model: BackoffAutomaton) -> Fst:
    """G. Words that L lacks fall away in the composition."""
    states = np.arange(len(model.final_costs))
    backing = states[model.backoff_states >= 0]
    words = make_arcs(model.words + 2, 0, model.costs, model.targets)
    backoffs = make_arcs(
        BACKOFF_WORD, 0, model.backoff_costs[backing], model.backoff_states[backing]
    )
    sources = np.concatenate([backing, np.repeat(states, np.diff(model.offsets))])
    return Fst(sources, np.concatenate([backoffs, words]), model.final_costs, model.start)


def lexicon_fst(
    pronunciations: Mapping[int, Sequence[Pronunciation]],
    topology: Topology,
    symbols: Symbols,
    pause_probability: float,
) -> Fst:
    """L, with an optional pause at the start and after each word."""
    gap, between = 0, 1
    arcs = [
        (gap, 0, 0, -math.log1p(-pause_probability), between),
        (gap, SILENCE_UNIT + 1, 0, -math.log(pause_probability), between),
        (between, symbols.backoff, BACKOFF_WORD, 0.0, between),
    ]
    count = 2
    for word, variants in pronunciations.items():
        for variant in variants:
            state, output, cost = between, word + 2, -math.log(variant.probability)
            for unit in topology.units(variant.phones):
                arcs.append((state, unit + 1, output, cost, count))
                state, output, cost, count = count, 0, 0.0, count + 1
            arcs.append((state, symbols.word(word, len(variant.phones)), 0, 0.0, gap))
    sources, *fields = np.array(arcs).T
    final_costs = np.where(np.arange(count) == between, 0, np.inf)
    return Fst(sources.astype(np.int32), make_arcs(*fields), final_costs)


def hmm_fst(
    windows: Sequence[Sequence[int]], topology: Topology, symbols: Symbols
) -> tuple[Fst, np.ndarray]:
    """H without its self-loops, and the meaning of its input labels as network.ARC[labels].

    `windows` are C's input labels: three unit symbols (0 beyond an end), or a negated other symbol.
    """
    triphones = np.flatnonzero([len(window) == 3 for window in windows])
    others = np.flatnonzero([len(window) == 1 for window in windows])
    units = np.array([windows[label] for label in triphones.tolist()]) - 1
    units[units < 0] = SILENCE_UNIT
    beginning = np.where(np.arange(STATES) == 0, units[:, 1:2], NONE)
    keys = (beginning + 1) * topology.size + topology.columns(units)
    keys, inputs = np.unique(keys, return_inverse=True)

    labels = np.zeros(1 + len(keys) + len(others), network.ARC)
    labels["column"] = labels["word"] = labels["unit"] = NONE
    emitting, silent = labels[1 : 1 + len(keys)], labels[1 + len(keys) :]
    begun, emitting["column"] = keys // topology.size - 1, keys % topology.size
    emitting["unit"] = begun
    emitting["boundary"] = (begun == SILENCE_UNIT) | ((begun >= 0) & (begun % POSITIONS == BEGIN))
    emitting["cost"] = topology.exit_costs[emitting["column"]]
    negated = np.array([windows[label][0] for label in others.tolist()])
    silent["word"], silent["boundary"] = symbols.meaning(-negated)

    chains = np.zeros((len(triphones), STATES + 1), np.int32)  # each from state 0 back to it
    chains[:, 1:-1] = 1 + np.arange(len(triphones) * (STATES - 1)).reshape(-1, STATES - 1)
    outputs = np.where(np.arange(STATES) == 0, triphones[:, None], 0)
    arcs = [
        make_arcs(1 + inputs.reshape(-1, STATES), outputs, 0.0, chains[:, 1:]),
        make_arcs(1 + len(keys) + np.arange(len(others)), others, 0.0, 0),
    ]
    sources = np.concatenate([chains[:, :-1].ravel(), np.zeros(len(others), np.int32)])
    final_costs = np.where(np.arange(chains.max() + 1) == 0, 0, np.inf)
    return Fst(sources, np.concatenate(arcs), final_costs), labels


def compose(left: Fst, right: kaldifst.StdVectorFst) -> kaldifst.StdVectorFst:
    first = to_kaldifst(left)
    kaldifst.arcsort(first, sort_type="olabel")
    kaldifst.arcsort(right, sort_type="ilabel")
    return kaldifst.compose(first, right)


def optimise(fst: kaldifst.StdVectorFst, name: str) -> None:
    """Determinise and minimise in place."""
    try:
        stopped = kaldifst.determinize_star(fst, max_states=MAX_STATES, use_log=True)
    except RuntimeError:
        stopped = True
    if stopped:
        raise InputError(
            f"the graph has over {MAX_STATES:,} states; use a language model of lower order, "
            "or with count cut-offs"
        )
    kaldifst.minimize_encoded(fst)
    logger.info("%s: %s states", name, f"{fst.num_states:,}")


def compose_network(
    topology: Topology,
    pronunciations: Mapping[int, Sequence[Pronunciation]],
    language_model: BackoffAutomaton,
    pause_probability: float,
) -> Network:
    """All paths from score columns to the model's words, with self-loops and no epsilons."""
    symbols = Symbols(len(topology.phones) * POSITIONS)
    lexicon = lexicon_fst(pronunciations, topology, symbols, pause_probability)
    fst = compose(lexicon, to_kaldifst(grammar_fst(language_model)))
    optimise(fst, "LG")
    used = np.unique(lexicon.arcs["input"])
    fst, windows = kaldifst.compose_context(used[used >= symbols.backoff].tolist(), 3, 1, fst)
    logger.info("CLG: %s states", f"{fst.num_states:,}")
    hmms, labels = hmm_fst(windows, topology, symbols)
    fst = compose(hmms, fst)
    optimise(fst, "HCLG")
    result = labelled_network(from_kaldifst(fst), labels)
    del fst
    result = network.renumber(network.remove_epsilons(result))
    return network.add_self_loops(result, topology.loop_costs)


def labelled_network(fst: Fst, labels: np.ndarray) -> Network:
    numbers = np.arange(len(fst.final_costs), dtype=np.int32)
    numbers[[0, fst.start]] = fst.start, 0
    arcs = labels[fst.arcs["input"]]
    arcs["source"], arcs["target"] = numbers[fst.sources], numbers[fst.arcs["target"]]
    arcs["cost"] += fst.arcs["cost"]
    return Network(arcs, fst.final_costs[numbers])
