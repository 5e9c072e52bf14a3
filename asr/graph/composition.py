"""min(det(L ∘ G)), with OpenFst, and what both kinds of graph do with it."""

import logging

import kaldifst
import numpy as np

from asr.errors import InputError
from asr.graph.network import Network, starting_at
from asr.graph.openfst import Fst, make_arcs, to_kaldifst
from asr.graph.words import BACKOFF_WORD
from asr.lm.automaton import BackoffAutomaton

logger = logging.getLogger(__name__)
MAX_STATES = 30_000_000  # stops a determinisation before it takes all memory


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


def compose_words(lexicon: Fst, language_model: BackoffAutomaton) -> kaldifst.StdVectorFst:
    fst = compose(lexicon, to_kaldifst(grammar_fst(language_model)))
    optimise(fst, "LG")
    return fst


def labelled_network(fst: Fst, labels: np.ndarray) -> Network:
    arcs = labels[fst.arcs["input"]]
    arcs["source"], arcs["target"] = fst.sources, fst.arcs["target"]
    arcs["cost"] += fst.arcs["cost"]
    return starting_at(Network(arcs, fst.final_costs), fst.start)
