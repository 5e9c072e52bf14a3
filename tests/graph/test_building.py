import itertools
import math

import numpy as np
import pytest
from enumeration import best_timing, random_topology, ways_to_say
from exhaustive import as_graph, exhaustive_paths, lattice_paths, random_network, random_scores

from asr import lm
from asr.acoustic.model import Scores
from asr.errors import InputError
from asr.graph import composition
from asr.graph.building import build_graph, pronounce_vocabulary
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import to_network
from asr.graph.network import remove_epsilons
from asr.graph.triphones import PAUSE_PROBABILITY
from asr.lattice import Weights
from asr.lattice.storage import encode_lattice
from asr.search import SearchOptions, make_engine
from asr.text.lexicon import Lexicon, Pronunciation

# A word of one phone, homophones, a word that begins another, and a weighted variant.
LEXICON = Lexicon(
    {
        "a": (Pronunciation(("A",)),),
        "be": (Pronunciation(("B", "I")),),
        "bee": (Pronunciation(("B", "I")),),
        "bia": (Pronunciation(("B", "I", "A")), Pronunciation(("B", "A"), 0.5)),
    }
)
TEXT = [["a", "bee"], ["be", "a", "bee"], ["bia"], ["a", "bia", "be"], ["a", "a"]]
WIDE = SearchOptions(500.0, 10**6, 500.0, Weights(2.0))


def decode(order, seed, frames):
    topology, model = random_topology("ABI", seed), lm.estimate(TEXT, order)
    log_probs = np.random.RandomState(seed).uniform(-6, 0, (frames, topology.size))
    scores = Scores(log_probs.astype(np.float32), 0.01)
    graph = build_graph(topology, LEXICON, model)
    return topology, model, scores, graph, make_engine("native", graph, WIDE).decode(scores)


@pytest.mark.parametrize(("order", "seed"), [(1, 0), (2, 1), (2, 2)])
def test_each_sentence_costs_what_its_phones_pauses_and_words_add_up_to(order, seed):
    topology, model, scores, _, lattice = decode(order, seed, frames=10)
    found, costs = {}, lattice.costs()
    for pieces, arcs in lattice_paths(lattice):
        sentence = tuple(word for word, _ in pieces if word)
        found[sentence] = min(found.get(sentence, math.inf), costs[arcs].sum())
    expected = {}
    for sentence in (
        s for n in (1, 2, 3) for s in itertools.product(LEXICON.pronunciations, repeat=n)
    ):
        words = [
            [
                (topology.units(v.phones), -math.log(v.probability))
                for v in LEXICON.pronunciations[w]
            ]
            for w in sentence
        ]
        ways = ways_to_say(words, [PAUSE_PROBABILITY] * (len(words) + 1))
        cost = min(
            cost + best_timing(topology, units, scores.log_probs, 0.5)[0] for units, cost in ways
        )
        if cost < math.inf:
            expected[sentence] = cost - lm.perplexity(model, [sentence]).log_prob
    del found[()]
    assert len(expected) > 10 and found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("order", [2, 3])
def test_words_last_as_long_as_their_own_phones_and_carry_their_own_language_cost(order):
    _, model, _, _, lattice = decode(order, 3, frames=12)
    shortest = {}
    for pieces, arcs in lattice_paths(lattice):
        for (word, start), (_, end) in itertools.pairwise([*pieces, (None, 12)]):
            shortest[word] = min(shortest.get(word, 12), end - start)
        if sentence := [word for word, _ in pieces if word]:
            expected = -lm.perplexity(model, [sentence]).log_prob
            assert lattice.arcs["language"][arcs].sum() == pytest.approx(expected, abs=1e-3)
    assert shortest == {None: 3, "a": 3, "be": 6, "bee": 6, "bia": 6}


def test_a_saved_graph_gives_the_same_lattice(tmp_path):
    _, _, scores, graph, lattice = decode(2, 0, frames=20)
    graph.save(tmp_path / "graph")
    loaded = DecodingGraph.load(tmp_path / "graph")
    again = make_engine("native", loaded, WIDE).decode(scores)
    assert loaded.layout.rows.dtype.isalignedstruct
    assert encode_lattice(again) == encode_lattice(lattice)


@pytest.mark.parametrize("seed", range(4))
def test_the_flat_layout_and_epsilon_removal_keep_every_path(seed):
    network, scores = random_network(seed, epsilons=True), random_scores(seed, 4)
    expected = pytest.approx(exhaustive_paths(network, scores, 2.0), abs=1e-4)
    assert exhaustive_paths(to_network(as_graph(network).layout), scores, 2.0) == expected
    assert exhaustive_paths(remove_epsilons(network), scores, 2.0) == expected


def test_another_toolkits_spellings_find_their_pronunciations(caplog):
    found = pronounce_vocabulary(["<s>", "<UNK>", "BEE", "a-be", "日本"], LEXICON, {})
    assert {word: variants[0].phones for word, variants in found.items()} == {
        2: ("B", "I"),
        3: ("A", "B", "I"),
    }
    assert "left out of the graph: 日本" in caplog.text


def test_a_phone_that_the_model_lacks_is_named():
    with pytest.raises(InputError, match='the phone "I"'):
        build_graph(random_topology("AB", 0), LEXICON, lm.estimate(TEXT, 2))


def test_a_graph_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(composition, "MAX_STATES", 5)
    with pytest.raises(InputError, match="over 5 states"):
        build_graph(random_topology("ABI", 0), LEXICON, lm.estimate(TEXT, 2))
