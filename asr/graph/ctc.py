"""LG over tokens, with CTC's blanks and repeats: the graph of a pretrained encoder.

Composing with CTC's own FST would lose the places where words and pauses begin. Back-off stays an
epsilon here: removing it would give every history an arc for each of hundreds of tokens.
"""

import numpy as np

from asr.acoustic.tokens import TokenTopology
from asr.graph import network
from asr.graph.composition import compose_words, labelled_network
from asr.graph.network import ARC, NONE, Network, arcs_leaving
from asr.graph.openfst import from_kaldifst
from asr.graph.words import Sounds, Symbols, lexicon_fst
from asr.lm.automaton import BackoffAutomaton

KEPT = -2  # the column of an epsilon arc that `remove_epsilons` must leave


def ctc_network(
    topology: TokenTopology, sounds: Sounds, language_model: BackoffAutomaton
) -> Network:
    symbols = Symbols(len(topology.tokens), delay=0)
    lexicon = lexicon_fst(sounds, topology, symbols)
    labels = np.zeros(lexicon.arcs["input"].max() + 1, ARC)
    labels["column"] = labels["word"] = labels["unit"] = NONE
    tokens, others = labels[1 : symbols.backoff], labels[symbols.backoff :]
    tokens["column"] = tokens["unit"] = np.arange(len(tokens))
    others["word"], others["boundary"] = symbols.meaning(np.arange(symbols.backoff, len(labels)))
    labels["column"][[symbols.backoff, *(symbols.word(w, True) for w in sounds.classes)]] = KEPT
    arcs, final_costs = labelled_network(
        from_kaldifst(compose_words(lexicon, language_model)), labels
    )
    arcs["boundary"] |= np.isfinite(final_costs)[arcs["source"]] & (arcs["column"] >= 0)
    joined = network.remove_epsilons(Network(arcs, final_costs))
    joined.arcs["column"][joined.arcs["column"] == KEPT] = NONE
    return add_blanks(network.renumber(joined), topology)


def add_blanks(tokens: Network, topology: TokenTopology) -> Network:
    """Let each token repeat and be followed by blanks, and never follow itself without one.

    A state gets a copy for each token that can come last before it, and one for the blank. Copies
    that an epsilon leads to only pass tokens on, so that each path stands once. The final states
    are those between words, where a blank begins a pause.
    """
    width, blank, start = topology.size + 1, topology.blank, topology.size
    between = np.isfinite(tokens.final_costs)

    def key(states: np.ndarray, last: np.ndarray | int, passing: np.ndarray | bool) -> np.ndarray:
        return (states.astype(np.int64) * width + last) * 2 + passing

    is_epsilon = tokens.arcs["column"] == NONE
    entered, columns = tokens.arcs["target"][~is_epsilon], tokens.arcs["column"][~is_epsilon]
    begun = key(np.zeros(2), np.array([start, blank]), False)
    new = np.unique(
        np.concatenate([begun, key(entered, columns, False), key(entered, blank, False)])
    )
    found, epsilons = [], Network(tokens.arcs[is_epsilon], tokens.final_costs)
    while len(new):
        found.append(new)
        arcs, owners = arcs_leaving(epsilons, new // (2 * width))
        new = np.unique(key(arcs["target"], (new // 2 % width)[owners], True))
    keys = np.unique(np.concatenate(found))
    states, lasts, passing = keys // (2 * width), keys // 2 % width, keys % 2 == 1

    arcs, owners = arcs_leaving(tokens, states)
    is_epsilon = arcs["column"] == NONE
    targets = key(arcs["target"], np.where(is_epsilon, lasts[owners], arcs["column"]), is_epsilon)
    arcs["source"], arcs["target"] = owners, keys.searchsorted(targets)
    arcs = arcs[arcs["column"] != lasts[owners]]

    blanks = np.where(between[states], topology.pause, blank)
    looping = np.flatnonzero(~passing & (lasts != start))
    loops = plain_arcs(looping, looping, np.where(lasts == blank, blanks, lasts)[looping])
    leaving = np.flatnonzero(~passing & (lasts != blank))
    resting = keys.searchsorted(key(states[leaving], blank, False))
    rests = plain_arcs(leaving, resting, blanks[leaving])
    rests["boundary"] = between[states[leaving]]
    final_costs = np.where(passing, np.inf, tokens.final_costs[states]).astype(np.float32)
    first = int(keys.searchsorted(begun[0]))
    return network.starting_at(Network(np.concatenate([arcs, loops, rests]), final_costs), first)


def plain_arcs(sources: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> np.ndarray:
    arcs = np.zeros(len(sources), ARC)
    arcs["source"], arcs["target"], arcs["column"] = sources, targets, columns
    arcs["word"] = arcs["unit"] = NONE
    return arcs
