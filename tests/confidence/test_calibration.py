import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from asr import InputError, models
from asr.confidence.calibration import Calibration
from asr.confidence.diagnosis import diagnose
from asr.confidence.evidence import Evidence
from asr.confidence.frames import ctc_probability
from asr.scoring.detection import calibration_error
from asr.train.calibration import Case, TooLittle, fit, safe_threshold


def cases(count, seed):
    """A word is right with the probability σ(3 + 2 gwpp), and wrong by an OOV if it is rare."""
    random = np.random.RandomState(seed)
    for _ in range(count):
        features = {name: random.randn(4) for name in ("gwpp", "rarity")} | {"narrow": np.zeros(4)}
        right = random.rand(4) < 1 / (1 + np.exp(-3 - 2 * features["gwpp"]))
        evidence = Evidence([], features, {"narrow": 0.0}, None, 0, 0)
        yield Case(evidence, right, features["rarity"] > 0, bool(right.all()))


def test_a_fit_is_honest_on_other_speech_and_keeps_the_wanted_precision(tmp_path):
    fit(list(cases(3000, 0)), 0.9).save(tmp_path / "c.json")
    calibration, unseen = Calibration.load(tmp_path / "c.json"), list(cases(3000, 1))
    found = [diagnose(case.evidence, calibration) for case in unseen]
    exact, right = np.array([c.exact for c in unseen]), np.concatenate([c.right for c in unseen])
    words, in_doubt, oov = (np.concatenate([own[n] for own in found]) for n in (1, 4, 5))
    assert calibration_error(words, right) < 0.015
    assert calibration_error([own.confidence for own in found], exact) < 0.03
    accepted = exact[[not own.suspect for own in found]]
    assert len(accepted) > 300 and accepted.mean() == pytest.approx(0.9, abs=0.03)
    assert right[in_doubt].mean() < 0.55
    assert (oov == np.concatenate([case.oov for case in unseen]))[in_doubt].mean() > 0.9
    assert not any(own.in_doubt.any() for own in found if not own.suspect)


def test_a_few_lucky_segments_do_not_set_the_threshold():
    assert safe_threshold(np.array([0.6, 0.5, 0.4]), np.array([True, True, False]), 0.95) > 1


def test_too_little_speech_is_refused():
    with pytest.raises(TooLittle, match="too few"):
        fit(list(cases(10, 0)), 0.9)


def test_a_damaged_calibration_is_refused(tmp_path):
    stored = json.loads(Path(models.__file__).with_name("calibration.json").read_text())
    for change in ({"word": []}, {"threshold": None}, {"oov": {"base": "nan"}}):
        (tmp_path / "c.json").write_text(json.dumps(stored | change))
        with pytest.raises(InputError, match=r"c\.json: damaged"):
            Calibration.load(tmp_path / "c.json")
    with pytest.raises(InputError, match="no feature"):
        diagnose(next(cases(1, 0)).evidence, replace(Calibration(), word={"colour": 1.0}))


@pytest.mark.parametrize("tokens", [(), (1,), (1, 1), (1, 2, 1)])
def test_ctcs_sum_is_that_over_every_alignment(tokens):
    frames = np.random.RandomState(0).dirichlet(np.ones(3), 5)
    expected = sum(
        frames[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if tuple(n for n, _ in itertools.groupby(path) if n) == tokens
    )
    labels = np.array([0, *(own for token in tokens for own in (token, 0))])
    assert ctc_probability(np.log(frames), labels) == pytest.approx(expected)
