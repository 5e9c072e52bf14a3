import math

import numpy as np
import pytest

from asr.errors import InputError
from asr.scoring import score

REFERENCES = {"ann-1": ["the", "cat", "sat"], "ann-2": ["on", "it"], "bob_1": ["a", "red", "hat"]}
HYPOTHESES = {"ann-1": ["the", "bat", "sat", "up"], "ann-2": ["on", "it"], "bob_1": ["a", "hat"]}


def test_rates_follow_their_definitions():
    report = score(REFERENCES, HYPOTHESES)
    assert (report.words, report.correct) == (8, 6)
    assert (report.substitutions, report.deletions, report.insertions) == (1, 1, 1)
    assert (report.correct_rate, report.accuracy, report.wer) == (75, 62.5, 37.5)
    assert report.utterance_accuracy == pytest.approx(100 / 3)
    assert report.cer == pytest.approx(100 * (1 + 3 + 4) / (11 + 5 + 9))


def test_cer_ignores_case_when_words_do():
    assert score({"u": ["Ab"]}, {"u": ["ab"]}).cer == 0
    assert score({"u": ["Ab"]}, {"u": ["ab"]}, case="keep").cer == 50


def test_a_reference_with_no_hypothesis_counts_as_deletions():
    report = score(REFERENCES, {"ann-2": ["on", "it"]})
    assert (report.words, report.deletions, report.missing) == (8, 6, {"ann-1", "bob_1"})
    assert report.by_speaker["bob"].missing == {"bob_1"}


def test_a_hypothesis_with_no_reference_is_refused_unless_skipped():
    hypotheses = {**HYPOTHESES, "eve-1": ["hi"]}
    with pytest.raises(InputError, match='no reference for "eve-1"'):
        score(REFERENCES, hypotheses)
    report = score(REFERENCES, hypotheses, skip_extra=True)
    assert (report.extra, report.wer) == (["eve-1"], 37.5)


def test_speakers_come_from_the_mapping_or_else_the_id():
    def words(speakers):
        return {s: r.words for s, r in score(REFERENCES, HYPOTHESES, speakers).by_speaker.items()}

    assert words(None) == {"ann": 5, "bob": 3}
    assert words({"ann-1": "x", "ann-2": "y", "bob_1": "x"}) == {"x": 6, "y": 2}
    with pytest.raises(InputError, match='no speaker for "ann-2" and 1 more'):
        words({"ann-1": "x"})


def test_rates_over_no_words_are_nan():
    report = score({"a": [], "b": []}, {"a": ["oh"]})
    assert report.insertions == 1
    assert all(map(math.isnan, [report.wer, report.cer, *report.wer_interval()]))


def one_word_utterances(wrong):
    names = [f"s{k // 100}-{k}" for k in range(len(wrong))]
    heard = {name: ["b" if bad else "a"] for name, bad in zip(names, wrong, strict=True)}
    return score({name: ["a"] for name in names}, heard)


def test_intervals_of_one_word_utterances_are_binomial():
    report = one_word_utterances([k % 5 == 0 for k in range(1600)])  # the standard error is 1
    assert report.wer_interval() == pytest.approx((20 - 1.96, 20 + 1.96), abs=0.25)
    assert report.wer_interval(0.68) == pytest.approx((19, 21), abs=0.25)
    assert report.correct_rate_interval() == pytest.approx((80 - 1.96, 80 + 1.96), abs=0.25)


def test_interval_agrees_with_drawing_utterances_one_by_one():
    rng = np.random.default_rng(0)
    words, added = rng.integers(0, 30, 200), rng.integers(0, 5, 200)
    report = score(
        *({str(k): ["a"] * n for k, n in enumerate(ns)} for ns in (words, words + added))
    )
    drawn = rng.integers(200, size=(5000, 200))
    expected = np.percentile(100 * added[drawn].sum(1) / words[drawn].sum(1), [2.5, 97.5])
    assert report.wer_interval(resamples=5000) == pytest.approx(expected, abs=0.15)


def test_interval_depends_on_the_seed_and_not_on_the_order():
    wrong = [k % 3 == 0 for k in range(5000)]
    interval = one_word_utterances(wrong).wer_interval()
    assert one_word_utterances(sorted(wrong)).wer_interval() == interval
    assert one_word_utterances(wrong).wer_interval(seed=1) != interval


def test_drawing_speakers_widens_the_interval_when_they_differ():
    report = one_word_utterances([k < 300 for k in range(1000)])
    assert np.ptp(report.wer_interval(over_speakers=True)) > 5 * np.ptp(report.wer_interval())


def test_one_utterance_has_no_interval():
    assert all(map(math.isnan, one_word_utterances([True]).wer_interval()))
