"""Calibrating, judging and rescoring, through the commands."""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import synthetic

from asr import InputError, Recognizer
from asr.batch.rescoring import Rescorer
from asr.lattice import Lattice, read_lattices
from asr.models.hub import locate


@pytest.fixture(scope="module")
def noisy(tmp_path_factory, trained, asr):
    """A corpus in which every other utterance is talked over, and a calibration from it."""
    folder = tmp_path_factory.mktemp("noisy")
    table = synthetic.write_corpus(folder / "dev", 120, 5)
    for path in sorted(table.parent.glob("*.wav"))[::2]:
        samples, rate = soundfile.read(path)
        soundfile.write(path, samples + samples[::-1], rate)
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *(f"{row}-{n}" for n, row in enumerate(rows))]))
    options = ("--model", trained.model, "--wanted-precision", 0.9)
    assert "Threshold" in asr("calibrate", table, *options, "--out", folder / "c.json").stdout
    return table, folder / "c.json"


def test_an_uncalibrated_model_says_so_and_trusts_nothing(trained, asr):
    audio = trained.inputs / "test/u000.wav"
    printed = asr("transcribe", audio, "--model", trained.model, "--format", "json")
    result = json.loads(printed.stdout)
    assert (
        not result["calibrated"] and not result["reliable"] and "not calibrated" in printed.stderr
    )


def test_calibrated_results_are_reliable_where_they_are_right(trained, asr, noisy, tmp_path):
    (table, calibration), out = noisy, tmp_path / "out"
    options = ("--model", trained.model, "--calibration", calibration)
    asr("decode", table, *options, "--out", out)
    said = dict(line.split(" ", 1) for line in (out / "reference").read_text().splitlines())
    results = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    right = np.array([own["text"] == said[own["id"]] for own in results])
    reliable = np.array([own["reliable"] for own in results])
    assert right.mean() < 0.8 and reliable.sum() > 40 and right[reliable].mean() >= 0.9
    assert any(word["status"] == "mismatch" for own in results for word in own["words"])
    asr("report", out, "--out", tmp_path / "page.html")
    page, spoken = (tmp_path / "page.html").read_text(), [own for own in results if own["words"]]
    least, *_, most = (own["id"] for own in sorted(spoken, key=lambda own: own["confidence"]))
    assert page.index(f">{least}<") < page.index(f">{most}<")
    failed = asr("decode", table, *options, "--lm-weight", 3, "--out", tmp_path / "other", code=1)
    assert "made for another model" in failed.stderr
    with pytest.raises(InputError, match="or beams"):
        Recognizer.load(trained.model, calibration=calibration, lattice_beam=1)
    assert "overwritten" in asr("calibrate", table, "--out", table, code=1).stderr


def test_training_again_keeps_the_users_own_calibration(trained, asr, noisy, tmp_path):
    folder = shutil.copytree(trained.model, tmp_path / "model")
    shutil.copy(noisy[1], folder / "calibration.json")
    asr(*trained.arguments, "--set", "decoding.beam=14", "--out", folder)
    assert (folder / "calibration.json").read_text() == noisy[1].read_text()


def test_speech_that_yields_no_words_is_never_reliable(trained, noisy, monkeypatch):
    recognizer = Recognizer.load(trained.model, calibration=noisy[1])
    second = recognizer.second_pass
    trusting = replace(second, calibration=replace(second.calibration, threshold=0))
    recognizer, random = replace(recognizer, second_pass=trusting), np.random.RandomState(0)
    parts = [synthetic.speak(["ski", "kasu", "isa"], random)[0] for _ in range(2)]
    samples = np.concatenate([parts[0], np.zeros(700_000, np.float32), parts[1]])
    whole = recognizer.transcribe(samples, synthetic.RATE)
    assert whole.reliable and len(whole.segments) == 2 and not whole.unheard
    assert not recognizer.transcribe(np.zeros(16_000), synthetic.RATE).reliable

    ways = iter(
        [recognizer.engine.lattice, lambda p: Lattice.silent(p.frames, 0.01, whole.lattice.weights)]
    )
    monkeypatch.setattr(recognizer.engine, "lattice", lambda paths: next(ways)(paths))
    half = recognizer.transcribe(samples, synthetic.RATE)
    [(start, end)] = half.unheard
    assert not half.reliable and half.confidence < 0.51 and start < whole.segments[1].start < end


def test_rescoring_saved_lattices_equals_rescoring_while_decoding(trained, asr, noisy, tmp_path):
    options = ("decode", noisy[0], "--model", trained.model)
    asr(*options, "--out", tmp_path / "both")
    asr(*options, "--no-rescore", "--out", first := tmp_path / "first")
    asr("rescore", first, "--lm", trained.model / "rescoring.arpa.gz", "--out", tmp_path / "second")
    assert (tmp_path / "second/text").read_text() == (tmp_path / "both/text").read_text()
    first_costs, *costs = (
        [own.distances()[0][-1] for _, own in sorted(read_lattices(tmp_path / name / "lattices"))]
        for name in ("first", "second", "both")
    )
    assert costs[0] == pytest.approx(costs[1], abs=1e-3) and costs[0] != pytest.approx(first_costs)
    assert (
        "already exists" in asr("rescore", first, "--minimum-risk", "--out", first, code=1).stderr
    )


def test_a_causal_model_prefers_english():
    pytest.importorskip("transformers")
    from asr.batch.rescoring import Rescorer, has_text_model

    try:
        locate("distilbert/distilgpt2", has_text_model)
    except InputError:
        if os.environ.get("ASR_TEST_HUB"):
            raise
        pytest.skip("the model hub cannot be reached")
    costs_of = Rescorer.load(causal="distilbert/distilgpt2").sentence_costs
    texts = ["it is hard to recognise speech", "it his heart two wreck a nice speech", ""]
    costs = costs_of(texts)
    assert costs[0] < costs[1] - 10 and costs[0] == pytest.approx(costs_of(texts[:1])[0], abs=1e-3)


def test_a_model_without_the_second_pass_files_still_opens(trained, tmp_path):
    folder = shutil.copytree(trained.model, tmp_path / "model")
    for name in ("calibration.json", "rescoring.arpa.gz"):
        (folder / name).unlink()
    manifest = json.loads((folder / "graph/manifest.json").read_text())
    del manifest["unit_models"], manifest["sources"]["rescore_lm"]
    manifest["arrays"] = {k: v for k, v in manifest["arrays"].items() if "rescoring" not in k}
    (folder / "graph/manifest.json").write_text(json.dumps(manifest))
    audio = trained.inputs / "test/u000.wav"
    texts = [Recognizer.load(own).transcribe(audio).text for own in (folder, trained.model)]
    assert texts[0] == texts[1] != ""


def test_reranking_without_transformers_says_what_it_needs(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="needs transformers"):
        Rescorer.load(causal=tmp_path)
