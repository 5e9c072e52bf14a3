import itertools
import math
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from enumeration import random_topology

from asr import lm
from asr.acoustic.checkpoint import TokenLexicon
from asr.acoustic.model import Scores
from asr.acoustic.tokens import TokenTopology
from asr.graph.building import build_graph
from asr.important.boosting import boost
from asr.important.spotting import Beam, Frames, Units, spot
from asr.important.targets import form_chains, plain_forms, prepare
from asr.important.trie import letter_symbols, letter_trie, tokens_of
from asr.lattice import Weights
from asr.lattice.storage import decode_lattice, encode_lattice
from asr.search import SearchOptions, make_engine
from asr.text.important import Entry, as_entries, spoken_forms
from asr.text.lexicon import Lexicon, Pronunciation

needs_k2 = pytest.mark.skipif(not find_spec("k2"), reason="k2 is not installed")
TEXT = [["a", "ab"], ["ab", "ba", "a"], ["bb"], ["a", "a", "ab"], ["ab", "b", "ba"]]
LEXICON = Lexicon({w: (Pronunciation(tuple(w.upper())),) for w in ("a", "b", "ab", "ba", "bb")})
LETTERS = TokenTopology(("<pad>", "|", *"abcdefghijklmnopqrstuvwxyz"), 0)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_reweighted_model_is_the_old_one_times_the_weights_renormalised(order):
    model = lm.estimate(TEXT, order)
    weights = np.array([{"ab": 50, "b": 0.2}.get(word, 1.0) for word in model.words])
    changed, same = (lm.reweighted(model, own) for own in (weights, np.ones(len(weights))))
    words = [number for number, word in enumerate(model.words) if word != "<s>"]
    for history in itertools.product(range(len(model.words)), repeat=order - 1):
        rows = np.array([[*history, word] for word in words])
        old = np.exp(model.log_probs(rows))
        expected = old * weights[words] / (old @ weights[words])
        np.testing.assert_allclose(np.exp(changed.log_probs(rows)), expected, rtol=1e-4)
        np.testing.assert_allclose(np.exp(same.log_probs(rows)), old, rtol=1e-4)


@pytest.mark.parametrize("engine", ["native", pytest.param("k2", marks=needs_k2)])
@pytest.mark.parametrize("seed", range(4))
def test_a_list_gives_the_best_path_and_cost_of_a_rebuilt_graph(engine, seed):
    topology, model = random_topology("AB", seed), lm.estimate(TEXT, 2)
    log_probs = np.random.RandomState(seed).uniform(-6, 0, (15, topology.size)).astype(np.float32)
    weights = np.array([{"ba": 30, "bb": 60, "a": 0.3}.get(word, 1.0) for word in model.words])
    graphs = [build_graph(topology, LEXICON, own) for own in (model, lm.reweighted(model, weights))]
    options = SearchOptions(500.0, 10**6, 500.0, Weights(2.0))
    plain, rebuilt = (
        make_engine(engine, g, options).decode(Scores(log_probs, 0.01)) for g in graphs
    )
    entries = as_entries({"ba": 1, "bb": 2, "a": 0.01})
    targets = prepare(
        entries, 30, topology, graphs[0], partial(form_chains, topology, lambda: LEXICON)
    )
    boosted = boost(plain, log_probs, targets, graphs[0])
    assert boosted.best_words() == rebuilt.best_words()
    assert boosted.distances()[0][-1] == pytest.approx(rebuilt.distances()[0][-1], abs=0.01)
    assert boosted.total_cost() == pytest.approx(rebuilt.total_cost(), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_spotting_finds_each_forms_best_labelling_in_any_tokens(seed):
    topology, forms = (
        TokenTopology(("▁a", "▁ab", "▁", "a", "b", "ba", "<pad>"), 6),
        ["aba", "a b", "bb"],
    )
    costs, least = np.random.RandomState(seed).uniform(0, 9, (5, 8)).astype(np.float32), {}
    for labels in itertools.product(range(7), repeat=5):
        text = "".join(topology.tokens[n] for n, _ in itertools.groupby(labels) if n != 6)
        cost = costs[range(5), labels].sum()
        least[text.replace("▁", "")] = min(least.get(text.replace("▁", ""), math.inf), cost)
    tokens, free = tokens_of(topology), np.zeros(8, np.float32)
    ends = Frames(np.array([0, *[np.inf] * 5]), np.array([*[np.inf] * 5, 0]))
    trie = letter_trie(letter_symbols(forms, tokens), tokens)
    found = spot(
        trie,
        -costs,
        1.0,
        np.zeros(5, np.float32),
        Units(free, free, 6),
        ends,
        Beam(99.0, 0.0, 99.0, 0.0),
    )
    for number, form in enumerate(forms):
        best = found["cost"][found["form"] == number].min()
        assert best == pytest.approx(least[form.replace(" ", "")], abs=1e-4)


@pytest.fixture(scope="module")
def hear():
    """Decode letters that were heard clearly, but for those in capitals."""
    words = [
        "call",
        "the",
        "think",
        "engine",
        "operator",
        "incorporated",
        "fee",
        "be",
        "now",
        "knight",
        "night",
    ]
    model = replace(lm.estimate([words], 1, classes=lm.OovClasses({})), units="flat")
    graph = build_graph(LETTERS, TokenLexicon(LETTERS), model)
    engine = make_engine("native", graph, SearchOptions(35, 1000, 15, Weights(0.55)))

    def hear(text, entries, weight=None):
        labels = [own for letter in text.replace(" ", "|") + "|" for own in (letter, "<pad>")]
        log_probs = np.full((len(labels), len(LETTERS.tokens)), -25, np.float32)
        for row, label in zip(log_probs, labels, strict=True):
            row += 20 * label.isupper()
            row[LETTERS.tokens.index(label.lower())] = 0
        scores = Scores(LETTERS.columns(log_probs), 0.02)
        targets = prepare(as_entries(entries), weight, LETTERS, graph, None)
        lattice = boost(engine.decode(scores), scores.log_probs, targets, graph)
        lattice = decode_lattice(encode_lattice(lattice), "")
        return " ".join(
            word.text for word in lattice.best_words(spell=graph.spell)
        ), targets.rejected

    return hear


@pytest.mark.parametrize(
    ("heard", "entries", "expected"),
    [
        ("call think engine now", ["ThinkEngine"], "call ThinkEngine now"),
        ("call zoe operator", ["Zoë", "OPERATOR"], "call Zoë OPERATOR"),
        ("call r two d two", ["R2-D2"], "call R2-D2"),
        ("call kaBsar kaBsar", ["Kazsar"], "call Kazsar Kazsar"),
        ("call the operator", ["Kazsar", "thee"], "call the operator"),
        ("call fee be now", ["Phoebe"], "call fee be now"),
        ("call fee be now", [Entry("Phoebe", 1, ("fee be",))], "call Phoebe now"),
        ("the Knight", ["Kazsar"], "the knight"),
        ("the Knight", {"knight": 1e-4}, "the night"),
        ("call   the operator", ["A", "I"], "call the operator"),
        ("call operators now", ["Operator"], "call operators now"),
        ("call incorporated now", {"Operator": 1e6}, "call incorporated now"),
    ],
)
def test_listed_words_come_out_in_the_users_spelling_and_others_stay(
    hear, heard, entries, expected
):
    assert hear(heard, entries) == (expected, {})


def test_entries_that_cannot_be_used_come_back_with_their_reasons(hear):
    entries = ["***", "日本", Entry("東京", 1, ("tokyo",)), Entry("Kazsar", 0.5), "x" * 200]
    text, rejected = hear("call tokyo", [*entries, "To Kyo"])
    assert text == "call 東京" and set(rejected) == {"***", "日本", "Kazsar", "x" * 200, "To Kyo"}


def test_the_quick_way_to_a_spoken_form_is_taken_only_where_it_is_right():
    random = np.random.RandomState(0)
    texts = ["".join(random.choice(list("mrsaAMé' -2\t"), random.randint(6))) for _ in range(5000)]
    forms, others = plain_forms(tuple(texts), 100)
    plain = sorted(set(range(len(texts))) - set(others))
    assert len(plain) > 300 and all([forms[n]] == spoken_forms(Entry(texts[n])) for n in plain)


def test_silence_stays_empty_under_a_long_list(hear):
    words = ["".join(own) for own in itertools.product("aehnost", repeat=4)][:2000]
    assert hear("       ", words) == ("", {})
