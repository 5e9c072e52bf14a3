import itertools
import math
from collections import Counter

import numpy as np
import pytest

from asr import lm
from asr.errors import InputError
from asr.lm.automaton import BackoffAutomaton
from asr.lm.ngram import OOV
from asr.lm.subwords import Piece, estimate_subwords
from asr.text.nouns import english_nouns
from asr.text.syllables import divide

NOUNS = {f"w{rank}": ("name", "other")[rank % 2] for rank in range(2, 40, 3)}


def text(seed, count=200, shift=0):
    random = np.random.RandomState(seed)
    ranks = (random.zipf(1.4, random.randint(1, 7)) for _ in range(count))
    return [[f"w{(rank + shift) % 40}" for rank in own] for own in ranks]


def probabilities(model, history):
    """{word: p(word | history)}"""
    rows = [[*map(model.words.index, history), word] for word in range(len(model.words))]
    found = dict(zip(model.words, np.exp(model.log_probs(np.array(rows))), strict=True))
    del found["<s>"]
    return found


def assert_normalised(model):
    words = [word for word in model.words if word != "</s>"]
    for history in itertools.product(words, repeat=model.order - 1):
        assert sum(probabilities(model, history).values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_histories_sum_to_one_and_each_class_has_one_state(order):
    classes = lm.OovClasses(NOUNS, ["name"])
    model = lm.estimate(text(0), order, 12, min_counts=[1, 2], classes=classes, target=text(1, 20))
    assert_normalised(model)
    automaton = BackoffAutomaton.from_model(model)
    for token in (OOV, "<oov:name>"):
        assert len(set(automaton.targets[automaton.words == model.words.index(token)])) == 1


def test_the_class_gets_lambda_times_the_nouns():
    sentences = text(0)
    model = lm.estimate(sentences, 2, 12, classes=lm.OovClasses(NOUNS, noun_share=1))
    counts = Counter(word for sentence in sentences for word in sentence)
    nouns = [word for word in model.words if word in NOUNS]
    oovs = sum(count for word, count in counts.items() if word not in model.words)
    rate = oovs / sum(counts[noun] for noun in nouns)
    for history in ("<s>", "w1", "w5", OOV):
        found = probabilities(model, [history])
        assert found[OOV] == pytest.approx(rate * sum(found[noun] for noun in nouns), rel=0.01)


@pytest.mark.parametrize("size", [None, 12])
def test_a_foreign_model_is_opened(size):
    model = lm.opened(lm.estimate(text(0, 40), 3, size), NOUNS)
    assert_normalised(model)
    assert probabilities(model, [])[OOV] > 0.005


def test_the_lower_layer_travels_in_the_arpa_file(tmp_path):
    classes = lm.OovClasses(NOUNS, ["name"], "morae")
    model = lm.estimate(text(0), 2, 12, classes=classes)
    lm.write_arpa(model, tmp_path / "a.arpa")
    again = lm.read_arpa(tmp_path / "a.arpa")
    assert (again.examples, again.units) == (model.examples, "morae")
    assert {example.kind for example in again.examples} == {"name", "other"}
    peer = pytest.importorskip("kenlm").Model(str(tmp_path / "a.arpa"))
    ours = lm.perplexity(model, [["w1", OOV, "w2"]], as_is=True).log_prob
    assert peer.score(f"w1 {OOV} w2") * math.log(10) == pytest.approx(ours, abs=1e-3)


def test_adaptation_merges_counts_with_alpha():
    source, target = text(0), text(1, 30, shift=7)
    merged = lm.count_ngrams(source, 3, 15, target=target, alpha=5)
    repeated = lm.count_ngrams(source + 5 * target, 3, 15)
    assert merged.words == repeated.words
    assert all((merged.merged(level) == repeated.counts[level]).all() for level in range(3))
    models = [lm.estimate(source, 2, target=target, alpha=alpha) for alpha in (0.01, 1, 20)]
    assert_normalised(models[2])
    found = [lm.perplexity(model, text(2, shift=7), as_is=True).including_oovs for model in models]
    assert found == sorted(found, reverse=True)


def test_background_words_share_what_the_text_leaves():
    background = {"x": 0.9, "y": 0.09, "w1": 0.01}
    model = lm.estimate(text(0, 30), 2, classes=lm.OovClasses(NOUNS), background=background)
    assert_normalised(model)
    found = probabilities(model, ["w1"])
    assert found["x"] == pytest.approx(10 * found["y"], rel=1e-3)


def test_an_unknown_class_is_refused():
    with pytest.raises(InputError, match='"plant" is not one of name, other'):
        lm.OovClasses(NOUNS, ["plant"])


def test_english_nouns_have_their_kinds():
    nouns = english_nouns(places=True)
    kinds = [nouns.get(word) for word in ("anne", "london", "table", "quickly")]
    assert kinds == ["name", "place", "other", None]


def test_syllables_and_morae():
    words = [tuple(w.split()) for w in ("S T R EY1", "EH1 K S T R AH0", "HH M", "k a N p a i")]
    words.append(("p", "a", "N"))
    syllables, morae = (
        ["|".join(map(" ".join, word)) for word in divide(words, own)] for own in (False, True)
    )
    assert syllables == ["S T R EY1", "EH1 K|S T R AH0", "HH|M", "k a N|p a|i", "p a N"]
    assert morae[3:] == ["k a|N|p a|i", "p a|N"]


@pytest.mark.parametrize("units", ["syllables", "phones", "flat"])
def test_the_subword_automaton_is_normalised_and_allows_only_legal_steps(units):
    random, sides = np.random.RandomState(0), (True, False)
    words = [(tuple(random.choice(list("aikst"), random.randint(1, 7))), 4) for _ in range(9000)]
    alphabet = [Piece((p,), b, e) for p in "aikstz" for b in sides for e in sides]
    model = estimate_subwords(words, alphabet, units)
    assert all(piece.begins for piece in model.first) and not any(p.begins for p in model.later)
    assert {*alphabet} <= {*model.first, *model.later}
    assert (max(len(piece.phones) for piece in model.later) > 1) == (units != "flat")
    assert sum(math.exp(-cost) for cost in model.first.values()) == pytest.approx(1)
    for piece, listed in model.following.items():
        costs = [listed.get(p, model.backoffs[piece] + cost) for p, cost in model.later.items()]
        assert not piece.ends and sum(math.exp(-cost) for cost in costs) == pytest.approx(1)
