"""Posteriors, the margin, n-best lists and confusion networks, against listing every path."""

import math
from collections import defaultdict

import numpy as np
import pytest
from awkward import assert_valid, awkward_lattice
from exhaustive import every_path
from rapidfuzz.distance.Levenshtein import distance

from asr.confidence.measures import oov_margin, word_gwpps
from asr.lattice.confusion import align_paths, confusion_network, minimum_risk_words
from asr.lattice.lattice import ARC, PAUSE, Lattice, Weights, join_lattices
from asr.lattice.paths import label_arcs, n_best, prune, sentences
from asr.lattice.posteriors import posteriors
from asr.lattice.reranking import rerank

seeds = pytest.mark.parametrize("seed", range(8))


def texts_of(lattice, path):
    return tuple(word.text for word in lattice.words_on(path))


def shares_of(paths, costs):
    weights = np.array([math.exp(-costs[path].sum()) for path in paths])
    return weights / weights.sum()


@seeds
def test_an_arcs_posterior_is_the_share_of_the_paths_through_it(seed):
    lattice = awkward_lattice(seed)
    paths, expected = every_path(lattice), np.zeros(len(lattice.arcs))
    for path, share in zip(paths, shares_of(paths, lattice.costs()), strict=True):
        expected[path] += share
    np.testing.assert_allclose(posteriors(lattice), expected, atol=1e-9)


@seeds
def test_gwpp_sums_the_same_word_at_overlapping_times_under_both_exponents(seed):
    lattice = awkward_lattice(seed)
    heard = lattice.arcs["acoustic"].astype(float) / 3
    paths = every_path(lattice)
    shares = shares_of(paths, 0.3 * heard + 1.7 * (lattice.costs() - heard))
    expected = [
        sum(
            share
            for path, share in zip(paths, shares, strict=True)
            for own in lattice.words_on(path)
            if own.text == word.text and own.start < word.end and word.start < own.end
        )
        for word in lattice.best_words()
    ]
    np.testing.assert_allclose(word_gwpps(lattice, None, 0.3, 1.7), np.minimum(expected, 1))


def test_the_margin_is_the_best_path_with_an_oov_less_the_best_path():
    margins = []
    for lattice in map(awkward_lattice, range(40)):
        costs = [(lattice.costs()[p].sum(), lattice.arcs["word"][p]) for p in every_path(lattice)]
        best = min(cost for cost, _ in costs)
        for spell, oovs in ((None, {0, 1}), (lambda units: ("joe", True), {0})):
            expected = min(cost for cost, words in costs if oovs & {*words}) - best
            margins.append(oov_margin(lattice, spell))
            assert margins[-1] == pytest.approx(expected, abs=1e-3)
    assert 0 in margins and max(margins) > 1
    assert oov_margin(Lattice.silent(5, 0.01, Weights())) == math.inf


@seeds
def test_n_best_lists_each_word_sequence_once_by_its_cheapest_path(seed):
    lattice, least = awkward_lattice(seed), defaultdict(lambda: math.inf)
    for path in every_path(lattice):
        words = texts_of(lattice, path)
        least[words] = min(least[words], lattice.costs()[path].sum())
    found = n_best(lattice, 15)
    assert [own.cost for own in found] == pytest.approx(sorted(least.values())[:15], abs=1e-4)
    for own in found:
        assert least[tuple(word.text for word in own.words)] == pytest.approx(own.cost, abs=1e-4)
    assert len(n_best(lattice, 10**6)) == len(least)


@seeds
def test_pruning_keeps_just_the_arcs_of_paths_within_the_beam(seed):
    lattice = awkward_lattice(seed)
    paths, best = every_path(lattice), lattice.distances()[0][-1]
    near = {arc for path in paths if lattice.costs()[path].sum() <= best + 1 for arc in path}
    pruned = prune(lattice, 1)
    assert_valid(pruned)
    assert sorted(pruned.costs()) == sorted(lattice.costs()[sorted(near)])
    assert pruned.best_words() == lattice.best_words()


@seeds
def test_the_networks_risk_is_a_close_upper_bound_on_the_expected_errors(seed):
    lattice = awkward_lattice(seed)
    paths, labels = every_path(lattice), label_arcs(lattice)
    shares = shares_of(paths, lattice.costs())

    def risk(words):
        said = [word.text for word in words]
        return shares @ [distance(said, list(texts_of(lattice, path))) for path in paths]

    best = labels.of_arcs[lattice.best_path()]
    network = align_paths(lattice, labels, best[best != PAUSE], lattice.costs())
    assert 1 - 1e-9 <= network.risk / risk(lattice.best_words()) <= 1.15
    assert risk(minimum_risk_words(lattice)) <= network.risk + 1e-9
    for slot in confusion_network(lattice):
        assert sum(share for _, share in slot) == pytest.approx(1, abs=2e-3)


def test_minimum_risk_can_choose_words_that_are_on_no_path():
    """a b c (0.4), a d e (0.3) and f d c (0.3) agree on a d c."""
    arcs = []
    for number, (words, share) in enumerate([((0, 1, 2), 0.4), ((0, 3, 4), 0.3), ((5, 3, 2), 0.3)]):
        nodes = (0, 1 + number, 4 + number, 7)
        arcs += [(*nodes[n : n + 2], w, 0, -math.log(share) / 3, 0, 0) for n, w in enumerate(words)]
    arcs = np.array([*sorted(arcs), (7, 8, PAUSE, 0, 1, 0, 0)], ARC)
    lattice = Lattice(arcs, np.array([0, 1, 1, 1, 2, 2, 2, 3, 3], np.int32), "abcdef", 0.01)
    assert [word.text for word in lattice.best_words()] == list("abc")
    assert [word.text for word in minimum_risk_words(lattice)] == list("adc")
    assert [slot[0][1] for slot in confusion_network(lattice)] == pytest.approx([0.7, 0.6, 0.7])


def test_reranking_gives_each_sentence_its_best_sequence_under_the_mixed_cost():
    parts = [awkward_lattice(1), awkward_lattice(2)]
    joined = join_lattices(parts, [0, int(parts[0].frames[-1])])
    assert [len(own.arcs) for own in sentences(joined)] == [len(own.arcs) for own in parts]
    expected = []
    for part in parts:
        mixed = (
            (cost + 0.5 * (len(text) - part.arcs["language"][path].sum()), text)
            for words, cost, path in n_best(part, 20)
            for text in [" ".join(word.text for word in words)]
        )
        expected.append(min(mixed))
    reranked = rerank(joined, lambda texts: np.array([*map(len, texts)], float))
    text = " ".join(word.text for word in reranked.best_words())
    assert text == " ".join(text for _, text in expected)
    assert text != " ".join(word.text for word in joined.best_words())
    assert reranked.distances()[0][-1] == pytest.approx(sum(c for c, _ in expected), abs=1e-3)
    assert reranked.frames[-1] == joined.frames[-1] and (np.diff(reranked.frames) >= 0).all()
