"""min(det(H ∘ C ∘ LG)), the graph of a triphone model."""

import logging
from collections.abc import Sequence

import kaldifst
import numpy as np

from asr.acoustic.topology import BEGIN, POSITIONS, SILENCE_UNIT, Topology
from asr.graph import network
from asr.graph.composition import compose, compose_words, labelled_network, optimise
from asr.graph.network import NONE, Network
from asr.graph.openfst import Fst, from_kaldifst, make_arcs
from asr.graph.transcript import PAUSE_PROBABILITY
from asr.graph.words import Sounds, Symbols, lexicon_fst
from asr.lm.automaton import BackoffAutomaton

logger = logging.getLogger(__name__)


def hmm_fst(
    windows: Sequence[Sequence[int]], topology: Topology, symbols: Symbols
) -> tuple[Fst, np.ndarray]:
    """H without its self-loops, and the meaning of its input labels as network.ARC[labels].

    `windows` are C's input labels: three unit symbols (0 beyond an end), or a negated other symbol.
    """
    states = topology.states
    triphones = np.flatnonzero([len(window) == 3 for window in windows])
    others = np.flatnonzero([len(window) == 1 for window in windows])
    units = np.array([windows[label] for label in triphones.tolist()]) - 1
    units[units < 0] = SILENCE_UNIT
    beginning = np.where(np.arange(states) == 0, units[:, 1:2], NONE)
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

    chains = np.zeros((len(triphones), states + 1), np.int32)  # each from state 0 back to it
    inner = chains[:, 1:-1]
    inner[:] = 1 + np.arange(inner.size).reshape(inner.shape)
    outputs = np.where(np.arange(states) == 0, triphones[:, None], 0)
    arcs = [
        make_arcs(1 + inputs.reshape(-1, states), outputs, 0.0, chains[:, 1:]),
        make_arcs(1 + len(keys) + np.arange(len(others)), others, 0.0, 0),
    ]
    sources = np.concatenate([chains[:, :-1].ravel(), np.zeros(len(others), np.int32)])
    final_costs = np.where(np.arange(chains.max() + 1) == 0, 0, np.inf)
    return Fst(sources, np.concatenate(arcs), final_costs), labels


def triphone_network(
    topology: Topology, sounds: Sounds, language_model: BackoffAutomaton
) -> Network:
    """All paths from score columns to the model's words, with self-loops and no epsilons."""
    symbols = Symbols(len(topology.unit_names), delay=1)
    lexicon = lexicon_fst(sounds, topology, symbols, (SILENCE_UNIT, PAUSE_PROBABILITY))
    fst = compose_words(lexicon, language_model)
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
