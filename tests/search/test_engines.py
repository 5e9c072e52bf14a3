import math
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pytest
from exhaustive import (
    COLUMNS,
    MODEL,
    WORDS,
    as_graph,
    exhaustive_paths,
    lattice_paths,
    random_network,
    random_scores,
)

from asr import lm
from asr.acoustic.model import Scores
from asr.errors import InputError
from asr.graph.network import ARC, NONE, Network
from asr.lattice import Weights
from asr.lattice.storage import encode_lattice
from asr.search import SearchOptions, make_engine

needs_k2 = pytest.mark.skipif(not find_spec("k2"), reason="k2 is not installed")
both_engines = pytest.mark.parametrize("engine", ["native", pytest.param("k2", marks=needs_k2)])
WEIGHTS = Weights(lm_weight=2.0)


def spans(paths):
    """The (word, start, end) of every arc on these paths."""
    return {(*one, end) for path in paths for one, (_, end) in pairwise([*path, (None, None)])}


def decode(engine, network, scores, lattice_beam=500.0):
    options = SearchOptions(500.0, 10**6, lattice_beam, WEIGHTS)
    return make_engine(engine, as_graph(network), options).decode(scores)


@both_engines
@pytest.mark.parametrize("longest", [1, 3])
@pytest.mark.parametrize("epsilons", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_wide_beams_give_exhaustive_searchs_paths_best_and_total(engine, seed, epsilons, longest):
    network, scores = random_network(seed, epsilons, longest), random_scores(seed, 4 + seed % 2)
    expected = exhaustive_paths(network, scores, WEIGHTS.lm_weight)
    lattice = decode(engine, network, scores)
    paths, costs = lattice_paths(lattice), lattice.costs()
    assert len(paths) == len(expected) and not lattice.partial
    assert {pieces: costs[arcs].sum() for pieces, arcs in paths} == pytest.approx(
        expected, abs=1e-3
    )
    best = min(expected, key=expected.get)
    found = [(word.text, round(word.start * 100)) for word in lattice.best_words()]
    assert found == [piece for piece in best if piece[0]]
    total = -math.log(sum(math.exp(-cost) for cost in expected.values()))
    assert lattice.total_cost() == pytest.approx(total, abs=1e-3)


@both_engines
@pytest.mark.parametrize("seed", range(6))
def test_lattice_beam_keeps_what_lies_within_it_and_no_arc_beyond(engine, seed):
    network, scores = random_network(seed, epsilons=True), random_scores(seed, 5)
    expected = exhaustive_paths(network, scores, WEIGHTS.lm_weight)
    limit = min(expected.values()) + 2.5
    lattice = decode(engine, network, scores, lattice_beam=2.5)
    costs = lattice.costs()
    within = [(p, arcs) for p, arcs in lattice_paths(lattice) if costs[arcs].sum() < limit + 2e-3]
    assert {pieces for pieces, _ in within} == {p for p in expected if expected[p] < limit + 2e-3}
    assert spans(pieces for pieces, _ in lattice_paths(lattice)) == spans(p for p, _ in within)


@both_engines
def test_language_and_acoustic_costs_stand_apart(engine):
    network = random_network(3, epsilons=True)
    scores = Scores(np.full((4, COLUMNS), -1.5, np.float32), 0.01)
    lattice = decode(engine, network, scores)
    for pieces, arcs in lattice_paths(lattice)[::37]:
        sentence = [word for word, _ in pieces if word]
        if sentence:
            expected = -lm.perplexity(MODEL, [sentence]).log_prob
            assert lattice.arcs["language"][arcs].sum() == pytest.approx(expected, abs=1e-4)
    durations = lattice.frames[lattice.arcs["target"]] - lattice.frames[lattice.arcs["source"]]
    assert lattice.arcs["acoustic"] == pytest.approx(1.5 * durations)


def chain(length, final):
    """One word of `length` frames."""
    arcs = [(i, i + 1, 1.0, 0, NONE if i else WORDS[0], NONE, not i) for i in range(length)]
    final_costs = np.where(np.arange(length + 1) == final, 0, np.inf)
    return Network(np.array(arcs, ARC), final_costs)


@both_engines
def test_a_path_that_reaches_no_final_state_is_marked_partial(engine):
    lattice = decode(engine, chain(5, final=5), random_scores(0, 3))
    assert lattice.partial and [word.text for word in lattice.best_words()] == ["a"]
    assert not decode(engine, chain(5, final=5), random_scores(0, 5)).partial


@both_engines
def test_a_batch_gives_each_utterance_the_lattice_that_it_gets_alone(engine):
    search = make_engine(engine, as_graph(chain(5, final=5)), SearchOptions())
    batch = [random_scores(seed, frames) for seed, frames in enumerate([3, 5, 7, 1, 5])]
    together = [encode_lattice(search.lattice(paths)) for paths in search.search(batch)]
    assert together == [encode_lattice(search.decode(scores)) for scores in batch]


@both_engines
def test_when_every_path_dies_the_lattice_is_empty_and_partial(engine):
    lattice = decode(engine, chain(2, final=2), random_scores(0, 6))
    assert lattice.partial and lattice.best_words() == []


@pytest.mark.parametrize(
    ("log_probs", "message"),
    [
        (np.zeros((3, COLUMNS + 1)), "shape"),
        (np.zeros((0, COLUMNS)), "shape"),
        (np.array([[0.0] * COLUMNS, [0.0] * (COLUMNS - 1) + [np.nan]]), "frame 1"),
    ],
)
def test_unfit_scores_are_refused(log_probs, message):
    with pytest.raises(InputError, match=message):
        decode("native", chain(2, final=2), Scores(log_probs, 0.01))


@pytest.mark.skipif(bool(find_spec("k2")), reason="k2 is installed")
def test_asking_for_k2_without_it_says_what_to_install():
    with pytest.raises(InputError, match="k2 wheel for torch"):
        decode("k2", chain(2, final=2), random_scores(0, 2))
