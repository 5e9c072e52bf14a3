"""The whole pipeline on half an hour of LibriSpeech, with k2 decoding where it is installed."""

import json
from importlib.util import find_spec

import pytest

from asr import Recognizer

ENGINE = "k2" if find_spec("k2") else "native"
CONFIG = f"""
stages:
  - {{mixtures: 4, iterations: 14, realignments: 10}}
  - {{states: 500, mixtures: 4, iterations: 8, realignments: 2}}
decoding: {{engine: {ENGINE}}}
"""


def every(part, step):
    """(audio path, text) of every so many utterances."""
    rows = [
        (listing.with_name(f"{name}.flac"), text)
        for listing in sorted(part.glob("*/*/*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in listing.read_text().splitlines())
    ]
    return rows[::step]


@pytest.fixture(scope="module")
def model(data, asr, tmp_path_factory):
    """Its language model has read the dev transcripts, so that it gets most words right."""
    folder, corpus = tmp_path_factory.mktemp("real"), data / "LibriSpeech"
    for name, part, step in [("train", "train-clean-5", 10), ("test", "dev-clean-2", 50)]:
        rows = (f"{path}\t{text}\n" for path, text in every(corpus / part, step))
        (folder / f"{name}.tsv").write_text("audio\ttext\n" + "".join(rows))
    (folder / "text").write_text(
        "".join(f"{text}\n" for _, text in every(corpus / "dev-clean-2", 1))
    )
    (folder / "config.yaml").write_text(CONFIG)
    asr(
        *("train", folder / "config.yaml", "--out", folder / "model", "--text", folder / "text"),
        *("--train", folder / "train.tsv", "--test", folder / "test.tsv"),
        *("--set", "language_model.min_counts=[1]"),
    )
    return folder / "model"


def test_a_flat_start_learns_real_speech(model):
    results = json.loads((model / "results.json").read_text())
    assert not results["training"]["skipped"] and results["sets"]["test"]["wer"] < 25


@pytest.mark.skipif(ENGINE != "k2", reason="k2 is not installed")
def test_both_engines_give_the_same_words_times_and_totals(model, data):
    options = {"beam": 24, "max_active": 100_000, "lattice_beam": 3}
    engines = [Recognizer.load(model, engine=name, **options) for name in ("native", "k2")]
    for path, _ in every(data / "LibriSpeech/dev-clean-2", 150):
        native, k2 = (engine.transcribe(path) for engine in engines)
        assert native.words == k2.words
        assert native.lattice.total_cost() == pytest.approx(k2.lattice.total_cost(), abs=0.05)
