"""The whole pipeline on real speech."""

import json
import shutil
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest
import yaml
from real_speech import CONFIG, ENGINE, every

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
        assert [astuple(w)[:3] for w in native.words] == [astuple(w)[:3] for w in k2.words]
        confidences = [[word.confidence for word in own.words] for own in (native, k2)]
        assert confidences[0] == pytest.approx(confidences[1], abs=0.05)
        assert native.lattice.total_cost() == pytest.approx(k2.lattice.total_cost(), abs=0.05)


def test_the_whole_pipeline_runs_as_one_recipe(real_model, data, tmp_path):
    """Both papers' methods in one graph, rescored and calibrated, on k2 where it is installed."""
    inputs, out = real_model.parent, shutil.copytree(real_model, tmp_path / "model")
    rows = (f"{path}\t{text}\n" for path, text in every(data / "LibriSpeech/dev-clean-2", 61))
    (tmp_path / "dev.tsv").write_text("audio\ttext\n" + "".join(rows))
    (tmp_path / "names").write_text("little\nking\ntime\nman\nday\nthree\n")
    stages = yaml.safe_load(CONFIG)["stages"]
    command = [
        *(sys.executable, "-m", "recipes.pipeline", "--engine", ENGINE, "--out", out),
        *("--train", inputs / "train.tsv", "--dev", tmp_path / "dev.tsv"),
        *("--test", inputs / "test.tsv", "--text", inputs / "text"),
        *("--important", tmp_path / "names", "--set", f"stages={json.dumps(stages)}"),
        *("--set", "language_model.vocabulary_size=1500", "--set", "language_model.min_counts=[1]"),
        *("--set", "language_model.oov.units=phones", "--set", "decoding.max_active=2000"),
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    titles, _, cells = (out / "decode/pipeline.md").read_text().splitlines()
    row = dict(zip(titles[2:-2].split(" | "), cells[2:-2].split(" | "), strict=True))
    assert float(row["Accuracy"]) > 50 and float(row["Word AUC"]) > 0.75 and int(row["OOVs spelt"])
    first = json.loads((out / "decode/test/results.jsonl").read_text().splitlines()[0])
    assert first["calibrated"] and 0 <= first["confidence"] <= 1
