import math
import re
import shutil
import subprocess
from itertools import permutations

import numpy as np
import pytest
from pytest import approx

from asr.scoring import Choice, detection


@pytest.fixture(params=[1, 2, 9], ids=["many ties", "some ties", "no ties"])
def items(request):
    random = np.random.default_rng(request.param)
    confidences = random.random(300).round(request.param)
    return confidences, random.random(300) < confidences**0.5


def test_auc_is_the_share_of_pairs_in_order(items):
    confidences, right = items
    signs = np.sign(confidences[right, None] - confidences[~right])
    assert detection.auc(confidences, right) == approx((signs.mean() + 1) / 2)
    assert detection.auc(50 * confidences - 70, right) == approx((signs.mean() + 1) / 2)


def test_nce_is_zero_for_the_prior_and_one_for_the_truth():
    right = [True, True, True, False]
    assert detection.nce([0.75] * 4, right) == approx(0)
    assert detection.nce([1, 1, 1, 0], right) == approx(1, abs=1e-6)
    assert detection.nce([0.5] * 4, right) == approx(1 - 4 / (2 + 3 * math.log2(4 / 3)))


@pytest.mark.skipif(not shutil.which("sctk"), reason="sclite is not installed")
def test_nce_is_sclites(items, tmp_path):
    confidences, right = items
    confidences[np.argmin(right)] = 1  # a sure mistake
    said = " ".join(f"w{i}" for i in range(len(right)))
    (tmp_path / "stm").write_text(f"a 1 anna 0 999 {said}\n")
    lines = (f"a 1 {i} 0.5 {'xw'[int(right[i])]}{i} {c:.9f}\n" for i, c in enumerate(confidences))
    (tmp_path / "ctm").write_text("".join(lines))
    command = "sctk sclite -r stm stm -h ctm ctm -o sum stdout"
    printed = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    theirs = float(re.search(r"Sum/Avg.* (\S+) +\|", printed)[1])
    assert detection.nce(confidences, right) == approx(theirs, abs=1e-3)


def test_reliability_and_calibration_error_on_paper():
    confidences, right = [0, 0.3, 0.38, 0.9, 1], [False, True, False, True, True]
    mean, share, counts = detection.reliability(confidences, right)
    assert counts.tolist() == [1, 0, 0, 2, 0, 0, 0, 0, 0, 2]
    assert mean[[0, 3, 9]] == approx([0, 0.34, 0.95]) and share[[0, 3, 9]] == approx([0, 0.5, 1])
    assert np.isnan([mean[1], share[1]]).all()
    assert detection.calibration_error(confidences, right) == approx((2 * 0.16 + 2 * 0.05) / 5)


def test_each_point_of_the_curve_flags_what_is_below_its_threshold(items):
    confidences, right = items
    curve = detection.detection_curve(confidences, right)
    assert len(curve.thresholds) == len(set(confidences)) and curve.recall[-1] == 1
    for threshold, recall, precision in zip(*curve, strict=True):
        flagged = confidences < threshold
        assert (recall, precision) == approx((flagged[~right].mean(), (~right[flagged]).mean()))


def test_recall_equals_precision_at_the_equal_point():
    confidences = np.random.default_rng(0).normal(size=200)
    right = confidences + np.random.default_rng(1).normal(size=200) > -1
    threshold, rate = detection.equal_point(confidences, right)
    flagged = confidences < threshold
    assert rate == approx(flagged[~right].mean()) == approx((~right[flagged]).mean())


def test_the_equal_point_is_the_mean_over_all_orders_of_ties():
    confidences, right = [0.1, 0.5, 0.5, 0.5, 0.5, 0.9], [False, True, False, True, True, False]
    orders = (sorted(order, key=confidences.__getitem__) for order in permutations(range(6)))
    expected = np.mean([[not right[i] for i in order[:3]] for order in orders])
    assert detection.equal_point(confidences, right) == approx((0.5, expected))


@pytest.mark.parametrize("precision", [0, 0.7, 0.8, 0.9, 1, 1.1])
def test_the_threshold_for_a_precision_is_the_lowest_that_reaches_it(items, precision):
    confidences, right = items
    enough = (t for t in confidences if right[confidences >= t].mean() >= precision)
    found = detection.threshold_for_precision(confidences, right, precision)
    assert found == min(enough, default=math.inf)


@pytest.mark.filterwarnings("error")
def test_nothing_to_divide_by_gives_nan():
    for right in [], [True, True], [False, False]:
        confidences = [0.2, 0.7][: len(right)]
        assert np.isnan(
            [detection.auc(confidences, right), detection.nce(confidences, right)]
        ).all()
    assert detection.equal_point([0.2, 0.7], [True, True]) == approx((0.2, math.nan), nan_ok=True)
    assert detection.equal_point([0.2, 0.7], [False, False]) == (math.inf, 1)
    assert np.isnan([detection.calibration_error([], []), detection.equal_point([], [])[1]]).all()
    assert detection.threshold_for_precision([], [], 0.5) == math.inf
    assert not detection.detection_curve([], []).thresholds.size


@pytest.mark.parametrize("confidences", [[0.5], [0.5, math.nan], [0.5, 1.5]])
def test_bad_confidences_are_refused(confidences):
    with pytest.raises(ValueError, match="confidence"):
        detection.nce(confidences, [True, False])


@pytest.mark.parametrize(
    ("reference", "words", "right", "said", "missed"),
    [
        ("to new york", ["to", "New York"], [1, 1], ["to", "new york"], {}),
        ("to new cork", ["to", "New York"], [1, 0], ["to", "new cork"], {}),
        ("Room 42.", ["room", "forty", "two"], [1, 1, 1], ["room", "forty", "two"], {}),
        ("forty two", ["42", "more"], [1, 0], ["forty two", None], {}),
        ("thinkengine", ["ThinkEngine"], [1], ["thinkengine"], {}),
        ("a b c d e", ["b", "c"], [1, 1], ["b", "c"], {0: ["a"], 2: ["d", "e"]}),
        ("call anna now", ["call", "<unk>", "now"], [1, 0, 1], ["call", "anna", "now"], {}),
        ("a", [], [], [], {0: ["a"]}),
        ("", [], [], [], {}),
    ],
)
def test_labels(reference, words, right, said, missed):
    labels = detection.label_words({"u": reference.split()}, {"u": words})["u"]
    assert (labels.right.tolist(), labels.said, labels.missed) == (right, said, missed)
    assert labels.exact == (all(right) and not missed)


def test_only_utterances_with_both_sides_are_labelled_and_choices_count():
    references = {"both": [Choice((["OK"], ["okay"]))], "unheard": ["a"]}
    labels = detection.label_words(references, {"both": ["ok"], "extra": ["b"]})
    assert list(labels) == ["both"] and labels["both"].exact
