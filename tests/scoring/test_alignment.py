import random
from itertools import product

import pytest

from asr.errors import InputError
from asr.scoring import SCLITE_COSTS, UNIT_COSTS, Choice, score, sequences


def aligned(reference, hypothesis, **options):
    return score({"u": reference}, {"u": hypothesis}, **options).alignments["u"]


def every_alignment(reference, hypothesis):
    if not reference and not hypothesis:
        yield ""
    if reference and hypothesis:
        last = "C" if reference[-1] == hypothesis[-1] else "S"
        yield from (edits + last for edits in every_alignment(reference[:-1], hypothesis[:-1]))
    if hypothesis:
        yield from (edits + "I" for edits in every_alignment(reference, hypothesis[:-1]))
    if reference:
        yield from (edits + "D" for edits in every_alignment(reference[:-1], hypothesis))


def every_wording(words):
    options = [
        [(word,)] if isinstance(word, str) else [w for b in word.branches for w in every_wording(b)]
        for word in words
    ]
    return [sum(parts, ()) for parts in product(*options)]


def cost(edits, costs=SCLITE_COSTS):
    return costs.substitution * edits.count("S") + costs.gap * sum(map(edits.count, "DI"))


def random_words(rng, most, choices=0.0):
    return [
        Choice(tuple(random_words(rng, 2, choices / 3) for _ in range(2)))
        if rng.random() < choices
        else rng.choice("abc")
        for _ in range(rng.randint(0, most))
    ]


@pytest.mark.parametrize("costs", [SCLITE_COSTS, UNIT_COSTS])
@pytest.mark.parametrize("batch_cells", [50, 10**6])
def test_sequences_get_the_first_cheapest_of_all_alignments(monkeypatch, costs, batch_cells):
    monkeypatch.setattr(sequences, "BATCH_CELLS", batch_cells)
    rng = random.Random(0)
    references, hypotheses = ({str(k): random_words(rng, 5) for k in range(300)} for _ in range(2))
    for name, alignment in score(references, hypotheses, costs=costs).alignments.items():
        candidates = every_alignment(references[name], hypotheses[name])
        assert alignment.edits == min(candidates, key=lambda edits: cost(edits, costs))


def test_choices_get_the_cheapest_of_all_wordings():
    rng = random.Random(1)
    for _ in range(200):
        sides = random_words(rng, 3, 0.4), random_words(rng, 3, 0.4)
        wordings = list(product(*map(every_wording, sides)))
        found = aligned(*sides)
        assert (tuple(found.reference), tuple(found.hypothesis)) in wordings
        assert found.edits in every_alignment(found.reference, found.hypothesis)
        assert cost(found.edits) == min(cost(e) for w in wordings for e in every_alignment(*w))


@pytest.mark.parametrize("costs", [SCLITE_COSTS, UNIT_COSTS])
def test_a_choice_of_one_wording_breaks_ties_as_plain_words_do(costs):
    rng = random.Random(2)
    for _ in range(200):
        reference, hypothesis = random_words(rng, 20), random_words(rng, 20)
        plain = aligned(reference, hypothesis, costs=costs)
        assert aligned([Choice((reference,))], hypothesis, costs=costs) == plain


def test_three_substitutions_win_the_tie_with_a_correct_word_and_four_gaps():
    assert aligned(list("abc"), list("xya")).edits == "SSS"


def test_sclite_costs_accept_more_errors_for_more_correct_words():
    assert aligned(list("abcde"), list("dexyz")).edits == "DDDCCIII"
    assert aligned(list("abcde"), list("dexyz"), costs=UNIT_COSTS).edits == "SSSSS"


def test_steps_pair_the_words_as_they_were_spelt():
    steps = list(aligned(["A", "b", "c"], ["a", "c", "d"]).steps())
    assert steps == [("C", "A", "a"), ("D", "b", None), ("C", "c", "c"), ("I", None, "d")]


@pytest.mark.parametrize(("case", "edits"), [("ignore", "CCC"), ("ascii", "CSS"), ("keep", "SSS")])
def test_case_setting_decides_which_spellings_match(case, edits):
    assert (
        aligned(["Cat", "École", "cafe\u0301"], ["cat", "école", "café"], case=case).edits == edits
    )


def test_an_hour_of_speech_aligns_as_one_utterance():
    words = [str(k) for k in range(10_000)]
    edits = aligned(words, words[100:] + ["x"] * 50).edits
    assert edits == "D" * 100 + "C" * 9900 + "I" * 50


def test_an_utterance_too_long_for_memory_is_refused():
    with pytest.raises(InputError, match="utterance u: 50000 words"):
        aligned(["a"] * 50_000, ["a"] * 50_000)


def test_a_string_is_not_scored_letter_by_letter():
    with pytest.raises(TypeError, match="list of words"):
        aligned("the cat", ["the", "cat"])
