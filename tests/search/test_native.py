import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exhaustive import as_graph, random_network, random_scores

from asr.graph.network import ARC, NONE, Network
from asr.lattice import Weights
from asr.lattice.storage import encode_lattice
from asr.search import SearchOptions, native
from asr.search.native import NativeEngine
from asr.search.workspace import Room
from asr.threads import in_threads

NARROW = SearchOptions(beam=4.0, max_active=6, lattice_beam=3.0, weights=Weights(2.0))


@pytest.mark.parametrize("room", [Room(1, 64, 99), Room(99, 2, 99), Room(99, 64, 1)])
def test_full_buffers_are_grown_and_change_nothing(room, monkeypatch):
    graph, scores = as_graph(random_network(1, epsilons=True)), random_scores(1, 40)
    expected = NativeEngine(graph, NARROW).decode(scores)
    monkeypatch.setattr(native, "USUAL_FRAMES", 1)
    cramped = NativeEngine(graph, NARROW)
    cramped.room = room
    assert encode_lattice(cramped.decode(scores)) == encode_lattice(expected)
    assert cramped.idle[0][0] != room


def test_lattices_do_not_depend_on_threads_or_earlier_utterances():
    graph = as_graph(random_network(2, epsilons=True))
    utterances = [random_scores(seed, 60 - seed) for seed in range(12)]
    alone = [encode_lattice(NativeEngine(graph, NARROW).decode(scores)) for scores in utterances]
    shared = in_threads(NativeEngine(graph, NARROW).decode, utterances, threads=3)
    assert list(map(encode_lattice, shared)) == alone


def plain_beam_search(network, scores, options):
    """The best cost under the beam alone, with a dictionary for each frame."""
    tokens = {0: 0.0}
    for row in scores.log_probs / options.weights.lm_weight:
        reached = {}
        for source, target, cost, column, *_ in network.arcs.tolist():
            if source in tokens:
                total = tokens[source] + cost - row[column]
                reached[target] = min(reached.get(target, np.inf), total)
        limit = min(reached.values()) + options.beam
        tokens = {state: cost for state, cost in reached.items() if cost <= limit}
    ending = min(cost + network.final_costs[state] for state, cost in tokens.items())
    return ending if ending < np.inf else min(tokens.values())


@pytest.mark.parametrize("seed", range(10))
def test_a_narrow_beam_prunes_as_a_plain_beam_search_does(seed):
    network, scores = random_network(seed, epsilons=False), random_scores(seed, 50)
    options = SearchOptions(beam=1.0, lattice_beam=1.0, weights=Weights(2.0))
    lattice = NativeEngine(as_graph(network), options).decode(scores)
    cost = lattice.costs()[lattice.best_path()].sum()
    assert cost == pytest.approx(plain_beam_search(network, scores, options), abs=1e-3)


def test_max_active_keeps_the_best_states():
    ends = range(1, 41)
    arcs = np.array([(0, end, end / 10, 0, NONE, NONE, True) for end in ends], ARC)
    graph = as_graph(Network(arcs, np.array([np.inf, *(0 for _ in ends)])))
    engine = NativeEngine(graph, SearchOptions(max_active=7))
    states = engine.read_states(engine.search([random_scores(0, 1)])[0].found)
    assert sorted(states.arcs["cost"]) == pytest.approx([end / 10 for end in ends][:7])


def test_a_second_process_compiles_nothing():
    NativeEngine(as_graph(random_network(0, True)), NARROW).decode(random_scores(0, 9)).best_words()
    program = """
from exhaustive import *
from numba.core import event
from asr.search import SearchOptions, make_engine
with event.install_recorder("numba:compile") as recorder:
    engine = make_engine("native", as_graph(random_network(0, True)), SearchOptions())
    engine.decode(random_scores(0, 9)).best_words()
print([str(item.data["dispatcher"]) for _, item in recorder.buffer])
"""
    tests = Path(__file__).parents[1]
    result = subprocess.run([sys.executable, "-c", program], cwd=tests, capture_output=True)
    assert result.stdout.decode().strip() == "[]", result.stderr.decode()
