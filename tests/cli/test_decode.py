import json
import os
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
    assert list(objects[0]["words"][0]) == ["text", "start", "end", "status", "confidence"]
    assert (
        f"{bad}: unreadable audio" in result.stderr and "1 of 4 files were skipped" in result.stderr
    )


def test_each_format_and_a_truncated_file(trained, asr, tmp_path):
    audio = record(tmp_path / "my call.wav", ["kasu", "ski", "a", "isa"])
    command = ("transcribe", audio, "--model", trained.model)
    ctm = [line.split() for line in asr(*command, "--format", "ctm").stdout.splitlines()]
    assert [row[:2] + row[4:] for row in ctm[:2]] == [["my_call", "1", w] for w in ("kasu", "ski")]
    asr(*command, "--format", "SRT", "--out", tmp_path / "out")
    assert (tmp_path / "out/my call.srt").read_text().splitlines()[::2] == ["1", "kasu ski a isa"]
    assert (
        "overwritten" in asr(*command, "--format", "srt", "--out", tmp_path / "out", code=1).stderr
    )
    audio.write_bytes(audio.read_bytes()[: 44 + 2 * round(16000 * float(ctm[3][2]) - 400)])
    result = asr(*command, code=1)
    assert result.stdout == "kasu ski a\n" and "my call.wav: truncated" in result.stderr


def test_an_unknown_word_is_spelt_and_marked_with_a_hierarchical_model(trained, asr, tmp_path):
    (tmp_path / "text").write_text("a ski isa\nsak a uki\nski a sak\nisa kasu ski\n" * 3)
    (tmp_path / "words").write_text("a\nski\nisa\nsak\nuki\n")
    (tmp_path / "nouns.csv").write_text("Word,Class\r\nKasu,Name\r\nuki,name\r\nsak,\r\n")
    arpa, audio = tmp_path / "open.arpa", record(tmp_path / "x/x.wav", ["ski", "kasu", "isa", "a"])
    asr(
        *("lm", "build", tmp_path / "text", "-o", arpa, "--vocabulary", tmp_path / "words"),
        *("--nouns", tmp_path / "nouns.csv", "--oov-classes", "name"),
    )
    options = ("--model", trained.model, "--lm", arpa)
    words = json.loads(asr("transcribe", audio, *options, "--format", "json").stdout)["words"]
    assert [word["status"] for word in words] == ["ok", "oov", "ok", "ok"]
    assert [words[1][key] for key in ("text", "units", "oov_class")] == [
        "kasu",
        "K+A+S+U(OOV)",
        "name",
    ]
    again = asr("decode", audio.parent, *options, "--out", tmp_path / "out")
    assert "Building" not in again.stderr
    assert (tmp_path / "out/oovs").read_text() == "x ski kasu[K+A+S+U(OOV)] isa a\n"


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
heavy = {"k2", "lhotse", "av", "torch", "onnxruntime", "kaldifst", "pydantic"}
print(*sorted(heavy & set(sys.modules)), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "|"


def test_file_names_need_not_be_utf8(trained, asr, tmp_path):
    good, cut, bad = (tmp_path / "in" / os.fsdecode(b"caf%c.wav" % c) for c in b"\xe7\xe8\xe9")
    sound = record(tmp_path / "in/x.wav", ["kasu", "ski", "a", "isa"]).rename(good).read_bytes()
    cut.write_bytes(sound[:-2000])
    bad.write_text("not audio")
    for form in ("json", "ctm"):
        options = ("--model", trained.model, "--format", form, "--out", tmp_path / form)
        asr("transcribe", good, cut, *options, code=1)
    assert (tmp_path / f"ctm/{good.stem}.ctm").read_text().startswith("caf\\udce7 1 ")
    assert json.loads((tmp_path / f"json/{good.stem}.json").read_text())["audio"] == str(good)
    assert "truncated" in json.loads((tmp_path / f"json/{cut.stem}.json").read_text())["damage"]
    asr("decode", good.parent, "--model", trained.model, "--out", tmp_path / "out", code=1)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["utterances"] == 2 and list(summary["skipped"]) == ["caf\\udce9"]


def test_audio_to_align_may_come_from_a_pipe(trained, tmp_path):
    sound = record(tmp_path / "x.wav", ["kasu", "ski"]).read_bytes()
    (text := tmp_path / "x.txt").write_text("kasu ski")
    command = [sys.executable, "-m", "asr", "align", "/dev/stdin", text, "--model", trained.model]
    assert subprocess.check_output(command, input=sound).split()[4::5] == [b"kasu", b"ski"]
