import json
import shutil

import numpy as np
import pytest
import soundfile
import synthetic
from synthetic import config_of

from asr import Recognizer
from asr.errors import InputError
from asr.train import shards
from asr.train.alignment import Alignment
from asr.train.recipe import run_recipe


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): p.stat().st_mtime_ns for p in files if p.stem != "results"}


def test_the_recipe_learns_the_synthetic_language(trained):
    results = json.loads((trained.model / "results.json").read_text())
    assert results["training"]["states"] == 30 and not results["training"]["skipped"]
    assert results["sets"]["test"]["words"] > 30 and results["sets"]["test"]["wer"] == 0
    assert "Corr%" in trained.printed and "\ndev " in trained.printed


def test_a_second_run_redoes_nothing(trained, asr):
    before = stamps(trained.model)
    assert asr(*trained.arguments, "--out", trained.model).stdout == trained.printed
    assert stamps(trained.model) == before


def test_a_new_language_model_rebuilds_the_graph_but_not_the_triphones(trained, tmp_path):
    out = shutil.copytree(trained.model, tmp_path / "model")
    before = stamps(out)
    run_recipe(config_of(trained.inputs, ("language_model.order", 3)), out)
    changed = {name for name, stamp in stamps(out).items() if before.get(name) != stamp}
    assert {"lm.arpa.gz", "graph/rows.npy"} <= changed and "acoustic/means.npy" not in changed


def test_interrupted_again_and_again_training_ends_with_the_same_model(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(shards, "SHARD_SECONDS", 40.0)
    config = config_of(trained.inputs, *synthetic.ADAPTED)
    run_recipe(config, tmp_path / "whole", threads=2)
    write, written = Alignment.save, []

    def write_a_few(*arguments):
        if len(written) == 5:
            raise KeyboardInterrupt
        written.append(write(*arguments))

    monkeypatch.setattr(Alignment, "save", write_a_few)
    interruptions = 0
    while interruptions < 20 and not (tmp_path / "broken/results.json").exists():
        written.clear()
        try:
            run_recipe(config, tmp_path / "broken", threads=1)
        except KeyboardInterrupt:
            interruptions += 1
    manifests = [
        (tmp_path / run / "acoustic/manifest.json").read_text() for run in ("whole", "broken")
    ]
    assert interruptions > 3 and manifests[0] == manifests[1]


def test_bad_utterances_are_named_and_counted_and_the_rest_are_used(trained, tmp_path):
    inputs = shutil.copytree(
        trained.inputs, tmp_path / "inputs", ignore=shutil.ignore_patterns("model")
    )
    folder, random = inputs / "train", np.random.RandomState(0)
    (folder / "empty.wav").touch()
    (folder / "junk.wav").write_text("not audio")
    soundfile.write(folder / "short.wav", np.zeros(100), 16000)
    soundfile.write(folder / "long.wav", np.zeros(121 * 8000), 8000)
    for name in ("wordy", "foreign", "wrong"):
        soundfile.write(folder / f"{name}.wav", synthetic.speak(["isa"] * 9, random)[0], 16000)
    cases = {
        "empty": ("a", "empty"),
        "junk": ("a", "unreadable"),
        "absent": ("a", "No such file"),
        "short": ("a", "too short"),
        "long": ("a", "121 s long"),
        "wordy": ("kasu " * 99, "too short for the transcript"),
        "foreign": ("日本", "not in the lexicon"),
        "wrong": ("uki kasu " * 7, "does not fit the transcript"),
    }
    with open(folder / "train.csv", "a", encoding="utf-8") as table:
        table.writelines(f"{name}.wav,{text},x\n" for name, (text, _) in cases.items())
    printed = run_recipe(config_of(inputs), tmp_path / "model")
    training = json.loads((tmp_path / "model/results.json").read_text())["training"]
    assert training["skipped"].keys() == cases.keys() and training["utterances"] == 60
    assert all(cause in training["skipped"][name] for name, (_, cause) in cases.items())
    assert "Skipped in training: 8" in printed


def test_a_folder_with_other_files_is_left_alone(trained, tmp_path):
    (tmp_path / "lexicon.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        run_recipe(config_of(trained.inputs), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_rerun_leaves_the_old_model_whole(trained, tmp_path):
    out = shutil.copytree(trained.model, tmp_path / "model")
    before = {name: stamp for name, stamp in stamps(out).items() if not name.startswith("work")}
    (tmp_path / "other.txt").write_text("zzz Z\n")
    with pytest.raises(InputError, match="no utterance is fit"):
        run_recipe(config_of(trained.inputs, ("lexicon", str(tmp_path / "other.txt"))), out)
    assert before.items() <= stamps(out).items()


def test_an_edited_lexicon_is_never_replaced(trained, tmp_path):
    out = shutil.copytree(trained.model, tmp_path / "model")
    edited = (out / "lexicon.txt").read_text() + "kiss K I S\n"
    (out / "lexicon.txt").write_text(edited)
    run_recipe(config_of(trained.inputs), out)
    with pytest.raises(InputError, match="has been edited"):
        run_recipe(config_of(trained.inputs, ("lexicon", None)), out)
    assert (out / "lexicon.txt").read_text() == edited


def test_deleted_files_are_made_again(trained, asr, tmp_path):
    out = shutil.copytree(trained.model, tmp_path / "model")
    lost = ["acoustic/means.npy", "graph/manifest.json", "decode/test/reference"]
    lost += ["decode/dev/lattices/000000.zip", "decode/dev/shards/000000.cuts.jsonl"]
    for name in lost:
        (out / name).unlink()
    assert asr(*trained.arguments, "--out", out).stdout == trained.printed
    assert all((out / n).read_bytes() == (trained.model / n).read_bytes() for n in lost)


def test_a_model_decodes_with_the_beams_that_it_was_tuned_with(trained, tmp_path):
    out = shutil.copytree(trained.model, tmp_path / "model")
    beams = {"beam": 9, "max_active": 500, "lattice_beam": 4}
    run_recipe(config_of(trained.inputs, ("decoding", beams)), out)
    assert beams.items() <= vars(Recognizer.load(out).engine.options).items()
