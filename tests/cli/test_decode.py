import json
import shutil
import subprocess
import sys

import numpy as np
import soundfile
import synthetic


def record(path, words):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, synthetic.speak(words, np.random.RandomState(1))[0], synthetic.RATE)
    return path


def test_transcribe_goes_on_past_a_bad_file_and_tells_equal_stems_apart(trained, asr, tmp_path):
    one, two = (
        record(tmp_path / d / "x.wav", ["kasu", w, "a"]) for d, w in [("1", "ski"), ("2", "isa")]
    )
    three, bad = record(tmp_path / "zoë.flac", ["sak", "uki", "isa"]), tmp_path / "bad.wav"
    bad.write_text("not audio")
    result = asr(
        "transcribe", one, bad, two, three, "--model", trained.model, "--format", "json", code=1
    )
    objects = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["id"], each["text"]) for each in objects] == [
        (str(one), "kasu ski a"),
        (str(two), "kasu isa a"),
        ("zoë", "sak uki isa"),
    ]
    assert list(objects[0]["words"][0]) == ["text", "start", "end"]
    assert f"{bad}: unreadable audio" in result.stderr and "skipped 1 of 4" in result.stderr


def test_decode_then_score(trained, asr, tmp_path):
    printed = asr(
        "decode", trained.inputs / "dev/dev.csv", "--model", trained.model, "--out", tmp_path
    )
    assert "Decoded 6 utterances" in printed.stdout
    figures = json.loads(asr("score", tmp_path / "reference", tmp_path / "text", "--json").stdout)
    assert figures["correct"] == figures["words"] > 15


def test_an_edited_lexicon_needs_a_new_graph_and_then_counts(trained, asr, tmp_path):
    model = shutil.copytree(trained.model, tmp_path / "model")
    lexicon, audio = model / "lexicon.txt", record(tmp_path / "x.wav", ["ski", "a", "isa"])
    swapped = (
        lexicon.read_text().replace("ski ", "_ ").replace("isa ", "ski ").replace("_ ", "isa ")
    )
    lexicon.write_text(swapped + "sak S A Q\n")
    assert "has changed" in asr("transcribe", audio, "--model", model, code=1).stderr
    assert 'line 8: unknown phone "Q"' in asr("graph", "build", "--model", model, code=1).stderr
    lexicon.write_text(swapped)
    asr("graph", "build", "--model", model)
    assert asr("transcribe", audio, "--model", model).stdout == "isa a ski\n"


def test_help_imports_no_heavy_library_and_decoding_none_for_building():
    program = """
import sys, asr.cli.main
print(*sorted({"numpy", "torch", "numba"} & set(sys.modules)), end="|")
import asr.recognizer, asr.search.native
print(*sorted({"k2", "lhotse", "soundfile", "kaldifst", "pydantic"} & set(sys.modules)), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "|"
