import itertools
from dataclasses import replace

import numpy as np
import pytest
from enumeration import random_topology
from exhaustive import every_path

from asr import lm
from asr.acoustic.model import Scores
from asr.graph.building import build_graph
from asr.graph.decoding import DecodingGraph
from asr.important.boosting import reweight
from asr.important.targets import prepare
from asr.lattice import Weights, rescoring
from asr.lattice.lattice import join_lattices
from asr.lattice.paths import prune
from asr.lattice.rescoring import rescore, respell
from asr.lattice.storage import decode_lattice, encode_lattice
from asr.lm.automaton import WordModel
from asr.lm.ngram import Example
from asr.lm.respelling import UnitModels
from asr.lm.reweighting import with_weights
from asr.lm.subwords import Piece, estimate_subwords
from asr.search import SearchOptions, make_engine
from asr.text.lexicon import Lexicon, Pronunciation

WORDS = ["a", "b", "ab", "ba", "bb", "aba", "bab", "abb"]
TEXT = [np.random.RandomState(n).choice(WORDS[:5], 1 + n % 4).tolist() for n in range(40)]
LEXICON = Lexicon({word: (Pronunciation(tuple(word.upper())),) for word in WORDS})
TOPOLOGY = random_topology("AB", 0)


def decode(graph, seed, beam=3.0):
    log_probs = np.random.RandomState(seed).uniform(-3, 0, (14, TOPOLOGY.size)).astype(np.float32)
    engine = make_engine("native", graph, SearchOptions(50.0, 10**5, beam, Weights(2.0)))
    return prune(engine.decode(Scores(log_probs, 0.01)), beam)


def listed(lattice):
    """Each path's timed words and cost."""
    costs = lattice.costs()
    return sorted((str(lattice.words_on(p)), costs[p].sum()) for p in every_path(lattice))


def assert_same_paths(found, expected):
    assert len(expected) > 5 and [own[0] for own in found] == [own[0] for own in expected]
    np.testing.assert_allclose([c for _, c in found], [c for _, c in expected], atol=1e-3)


@pytest.fixture(scope="module")
def graph():
    return build_graph(TOPOLOGY, LEXICON, lm.estimate(TEXT, 2), rescoring=lm.estimate(TEXT, 3))


@pytest.mark.parametrize("seed", range(3))
def test_the_first_passes_own_bigram_changes_nothing(graph, seed):
    lattice = join_lattices([decode(graph, seed, 2), decode(graph, seed + 5, 2)], [0, 14])
    assert_same_paths(listed(rescore(lattice, graph.first_model)), listed(lattice))


@pytest.mark.parametrize("order", [1, 3, 4])
def test_every_path_gets_the_cost_of_its_words_under_the_new_model(graph, order):
    lattice, model, expected = decode(graph, order), lm.estimate(TEXT, order), []
    for path in every_path(lattice):
        words = lattice.words_on(path)
        ids = [model.words.index(w) for w in ("<s>", *(word.text for word in words), "</s>")]
        new = -sum(model.log_probs(np.array([ids[: n + 1]]))[0] for n in range(1, len(ids)))
        rest = lattice.costs()[path].sum() - lattice.arcs["language"][path].sum()
        expected.append((str(words), rest + new))
    assert_same_paths(listed(rescore(lattice, WordModel.from_model(model))), sorted(expected))


def test_a_list_on_a_rescored_lattice_equals_rescoring_with_the_reweighted_trigram(graph):
    lattice = join_lattices([decode(graph, 1, 2), decode(graph, 2, 2)], [0, 14])
    targets = prepare(("ba", "b"), 30, TOPOLOGY, graph, lambda: LEXICON)
    changed = WordModel.from_model(with_weights(lm.estimate(TEXT, 3), {"ba": 30, "b": 30}))
    boosted = reweight(rescore(lattice, graph.rescoring), targets, graph)
    assert_same_paths(listed(boosted), listed(rescore(lattice, changed)))


def test_a_word_that_the_new_model_lacks_keeps_its_cost(graph):
    lattice = decode(graph, 0)
    new = rescore(lattice, WordModel.from_model(lm.estimate([["a", "a"]], 2)))
    old, kept = (
        {arc[2:5] for arc in own.arcs.tolist() if arc[2] >= 0 and own.words[arc[2]] != "a"}
        for own in (lattice, new)
    )
    assert old and old == kept


def test_a_lattice_that_would_blow_up_is_pruned_first(graph, monkeypatch):
    lattice = decode(graph, 0, 12)
    whole = rescore(lattice, graph.rescoring)
    monkeypatch.setattr(rescoring, "MAX_ARCS_PER_FRAME", 0.1)
    assert len(rescore(lattice, graph.rescoring).arcs) < 130 < len(whole.arcs)


def test_the_first_sub_word_cost_is_that_of_the_cheapest_division():
    random = np.random.RandomState(0)
    words = [tuple(random.choice(list("AKI"), 1 + n % 5)) for n in range(3000)]
    flags = list(itertools.product((True, False), repeat=2))
    first = estimate_subwords(
        [(w, 1) for w in words], [Piece((p,), *f) for p in "AKI" for f in flags]
    )
    models = UnitModels.learn(first, words, dict(zip("AKI", "AKI", strict=True)))
    assert any(len(piece.phones) > 1 for piece in first.later)

    def cost(pieces):
        total = first.first.get(pieces[0], np.inf)
        for last, piece in itertools.pairwise(pieces):
            backed = first.backoffs.get(last, 0) + first.later.get(piece, np.inf)
            total += min(backed, first.following.get(last, {}).get(piece, np.inf))
        return total

    for word in words[:60]:
        cuts = (c for n in range(len(word)) for c in itertools.combinations(range(1, len(word)), n))
        ways = (list(itertools.pairwise([0, *own, len(word)])) for own in cuts)
        least = min(cost([Piece(word[a:b], not a, b == len(word)) for a, b in w]) for w in ways)
        assert models.first_cost(word) == pytest.approx(least, abs=1e-3)


def test_a_saved_graph_respells_oovs_with_its_second_model_and_only_once(tmp_path):
    model = lm.estimate(TEXT, 2, 2, classes=lm.OovClasses({"ab": "other"}))
    model = replace(model, examples=[Example(word, "other", 1) for word in WORDS[5:]] * 12)
    build_graph(TOPOLOGY, LEXICON, model, rescoring=model).save(tmp_path / "graph")
    graph = DecodingGraph.load(tmp_path / "graph")
    lattice, units = decode(graph, 3), graph.unit_models["other"]
    new = decode_lattice(encode_lattice(respell(lattice, graph.unit_models)), "")
    oovs = np.flatnonzero(lattice.is_oov)
    for arc, span in zip(oovs, lattice.spans(oovs), strict=True):
        ways = lattice.spellings[span]
        changes = rescoring.UNIT_SHARE * units.changes([way.units for way in ways])
        cost, best = min(
            (w.cost + change, w.units) for w, change in zip(ways, changes, strict=True)
        )
        assert new.costs()[arc] - lattice.costs()[arc] == pytest.approx(cost, abs=1e-3)
        assert new.spellings[span][0].units == best
    assert len(oovs) and not np.allclose(new.costs(), lattice.costs())
    assert respell(new, graph.unit_models) is new
