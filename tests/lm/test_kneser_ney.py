import random

import numpy as np
import pytest
from lm.slow import KneserNey, random_text

from asr.errors import InputError
from asr.lm import BOS, estimate, read_arpa

TINY = [[["a"]], [["a", "a", "a"]] * 5, [["a", "b"], [], ["b"]]]


def distribution(model, history):
    ids = [model.words.index(word) for word in history]
    rows = np.array([[*ids, word] for word in range(len(model.words))])
    return dict(zip(model.words, np.exp(model.log_probs(rows)), strict=True))


def listed(model):
    orders = range(1, model.order + 1)
    return {tuple(model.words[i] for i in row) for n in orders for row in model.ngrams(n)}


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("min_counts", [(), (2,), (1, 2), (4, 1)])
@pytest.mark.parametrize("text", [random_text(0), *TINY], ids=["zipf", "word", "repeats", "empty"])
def test_model_equals_the_slow_estimator(text, order, min_counts):
    vocabulary = {word for sentence in text for word in sentence} - {"w3", "w20"} | {"unseen"}
    cutoffs = min_counts or (1,)
    slow = KneserNey(text, order, vocabulary, lambda n: cutoffs[min(n - 2, len(cutoffs) - 1)])
    model = estimate(text, order, vocabulary=vocabulary, min_counts=min_counts)
    assert listed(model) == {g for g in slow.raw if slow.kept(g)} | {(w,) for w in slow.predicted}
    rng = random.Random(1)
    for ngram in rng.choices(list(slow.raw.elements()), k=40):
        probs = distribution(model, ngram[:-1])
        for word in (ngram[-1], "unseen", "<unk>", "</s>"):
            if word != BOS:
                assert probs[word] == pytest.approx(slow.prob(ngram[:-1], word), rel=1e-5)


def test_discounts_are_estimated_where_the_text_allows(caplog):
    caplog.set_level("INFO")
    estimate(random_text(0), 3)
    assert not caplog.text
    estimate(TINY[0], 1)
    assert "1-grams to estimate discounts" in caplog.text


def test_counts_that_give_a_negative_discount_fall_back():
    text = [["b"] * 2 + list("cdefgh") * 3 + ["i"] * 4]  # n1..n4 = 1, 1, 6, 1, so D2 = −4
    spare = 0.5 + 1 + 7 * 1.5
    assert distribution(estimate(text, 1), ())["b"] == pytest.approx((2 - 1 + spare / 10) / 25)


@pytest.mark.parametrize("min_counts", [(), (2,), (1, 3), (3, 1), (1000,)])
@pytest.mark.parametrize("text", [random_text(2, 100, 40), *TINY])
def test_every_history_sums_to_one(text, min_counts):
    model = estimate(text, 4, vocabulary_size=25, min_counts=min_counts)
    for history in {ngram[:3] for ngram in listed(model)} | {()}:
        assert sum(distribution(model, history).values()) == pytest.approx(1, abs=1e-5)


def test_estimates_what_kenlm_estimated_for_its_toy_model(data):
    theirs = read_arpa(data / "formats/arpa/kenlm/toy0.arpa")
    ours = estimate([list("aaba"), list("baab")], 3)
    assert listed(ours) == listed(theirs)
    for ngram in listed(ours) - {(BOS,)}:
        expected = distribution(theirs, ngram[:-1])[ngram[-1]]
        assert distribution(ours, ngram[:-1])[ngram[-1]] == pytest.approx(expected, rel=1e-5)


def test_cutoff_below_one_is_refused():
    with pytest.raises(InputError, match="at least 1, not 0"):
        estimate(TINY[0], 2, min_counts=[0])
