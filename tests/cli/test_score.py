import json
import subprocess
import sys

import pytest

REF = "ann-1 the cat sat\nann-2 on it\nbob-1 a red hat\n"
HYP = "The bat sat up (ann-1)\non it (ann-2)\n"


@pytest.fixture
def run(tmp_path):
    def run(*options, ref=REF, hyp=HYP, python=()):
        (tmp_path / "ref").write_text(ref, encoding="utf-8")
        (tmp_path / "hyp").write_text(hyp, encoding="utf-8")
        command = [
            sys.executable,
            *python,
            "-m",
            "asr",
            "score",
            tmp_path / "ref",
            tmp_path / "hyp",
        ]
        return subprocess.run([*command, *options], capture_output=True, encoding="utf-8")

    return run


def test_json_is_one_object_of_counts_and_percentages(run):
    result = run("--json")
    record = json.loads(result.stdout)
    counts = {"words": 8, "correct": 4, "substitutions": 1, "deletions": 3, "insertions": 1}
    rates = {"correct_rate": 50, "accuracy": 37.5, "wer": 62.5}
    assert record.items() >= {**counts, **rates, "missing_hypotheses": 1}.items()
    assert record["wer_interval"][0] < 62.5 < record["wer_interval"][1]
    assert 'no hypothesis for "bob-1"' in result.stderr


def test_table_has_speakers_alignments_and_the_missing_count(run):
    text = run("--per-speaker", "--alignments").stdout
    assert "REF: the cat sat **\nHYP: The bat sat up\n         S       I\n" in text
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "bob 1 3 0 0 3 0 0.00 0.00 100.00 100.00 0.00" in rows
    assert "Total 3 8 4 1 3 1 50.00 37.50 62.50 52.00 33.33" in rows
    assert rows[-1] == "References with no hypothesis, counted as deletions: 1"


def test_long_alignments_wrap_and_wide_characters_line_up(run):
    lines = run("--alignments", ref="u 你好 " + "word " * 30, hyp="u a " + "word " * 30).stdout
    assert "\nHYP: a    word" in lines
    assert lines.count("REF:") == 2


def test_json_gives_null_for_a_speaker_with_no_words(run, tmp_path):
    (tmp_path / "utt2spk").write_text("a x\nb y\n")
    options = "--json", "--per-speaker", "--alignments", "--utt2spk", tmp_path / "utt2spk"
    record = json.loads(run(*options, ref="a hi\nb\n", hyp="a hi\nb oh\n").stdout)
    assert {name: own["wer"] for name, own in record["speakers"].items()} == {"x": 0, "y": None}
    assert record["alignments"]["b"] == [["I", None, "oh"]]


def test_an_extra_hypothesis_stops_with_one_line_unless_skipped(run):
    hyp = HYP + "hi (eve-1)\n"
    refused = run(hyp=hyp)
    assert (refused.returncode, refused.stdout) == (1, "")
    [line] = refused.stderr.splitlines()
    assert 'hyp: no reference for "eve-1"' in line
    assert "Hypotheses with no reference, left out: 1" in run("--skip-extra", hyp=hyp).stdout


@pytest.mark.parametrize(
    ("options", "ref", "hyp", "without", "wer"),
    [
        (["--normalise"], "u Hello, 2 cats!", "u hello two cats.", 100, 0),
        (["--case", "keep"], "u Hello", "u hello", 0, 100),
        (["--unit-costs"], "u a b c d e", "u d e x y z", 120, 100),
    ],
)
def test_an_option_changes_the_wer(run, options, ref, hyp, without, wer):
    assert json.loads(run("--json", ref=ref, hyp=hyp).stdout)["wer"] == without
    assert json.loads(run("--json", *options, ref=ref, hyp=hyp).stdout)["wer"] == wer


def test_formats_can_be_named(run):
    options = "--json", "--ref-format", "kaldi", "--hyp-format", "kaldi"
    assert json.loads(run(*options, ref="u ha (ha)", hyp="u ho (ha)").stdout)["wer"] == 50


def test_plain_transcripts_load_neither_torch_nor_numba(run):
    log = run(python=["-X", "importtime"]).stderr
    modules = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert modules & {"numpy", "torch", "numba"} == {"numpy"}
