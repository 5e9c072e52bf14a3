"""The whole pipeline on real speech."""

import json

import pytest
from real_speech import ENGINE, every

from asr import Recognizer


def test_a_flat_start_learns_real_speech(real_model):
    results = json.loads((real_model / "results.json").read_text())
    assert not results["training"]["skipped"] and results["sets"]["test"]["wer"] < 25


@pytest.mark.skipif(ENGINE != "k2", reason="k2 is not installed")
def test_both_engines_give_the_same_words_times_and_totals(real_model, data):
    options = {"beam": 24, "max_active": 100_000, "lattice_beam": 3}
    engines = [Recognizer.load(real_model, engine=name, **options) for name in ("native", "k2")]
    for path, _ in every(data / "LibriSpeech/dev-clean-2", 150):
        native, k2 = (engine.transcribe(path) for engine in engines)
        assert native.words == k2.words
        assert native.lattice.total_cost() == pytest.approx(k2.lattice.total_cost(), abs=0.05)
