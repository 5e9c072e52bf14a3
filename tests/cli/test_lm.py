import json
import sys

import pytest
from lm.peer import READ_BY_KENLM, kenlm_figures, text_for

from asr.cli.main import main
from asr.lm import read_arpa

TEXT = "The cat sat.\nThe cat ran.\nA dog ran.\n"


@pytest.fixture
def asr_lm(tmp_path, monkeypatch, capsys):
    """Runs `asr lm` in a folder that holds text.txt; gives its stdout, or else its error."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXT)

    def run(command, *more):
        monkeypatch.setattr(sys, "argv", ["asr", "lm", *command.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or capsys.readouterr().out

    return run


def test_a_built_model_knows_its_own_text(asr_lm):
    assert asr_lm("build text.txt --out lm.arpa.gz") == ""
    assert read_arpa("lm.arpa.gz").order == 3
    report = " ".join(asr_lm("perplexity lm.arpa.gz text.txt").split())
    assert report.endswith("OOVs 0 (0.00%) Words 9 Sentences 3 Text normalised")
    assert json.loads(asr_lm("perplexity lm.arpa.gz text.txt --as-is --json"))["oovs"] == 6


@pytest.mark.parametrize(
    ("options", "words", "bigrams"),
    [
        ("", "a cat dog ran sat the", 9),
        ("--as-is", "A The cat dog ran. sat.", 9),
        ("--min-counts 2", "a cat dog ran sat the", 3),
        ("--vocabulary-size 1", "cat", 5),
        ("--vocabulary words.txt", "cat emu", 5),
    ],
)
def test_options_shape_the_model(asr_lm, tmp_path, options, words, bigrams):
    (tmp_path / "words.txt").write_text("CAT\nemu\n")
    asr_lm(f"build text.txt -o lm --order 2 {options}")
    model = read_arpa("lm")
    assert (model.words[3:], len(model.tables[-1])) == (words.split(), bigrams)


@pytest.mark.parametrize("name", READ_BY_KENLM)
def test_perplexity_equals_kenlms(asr_lm, data, tmp_path, name):
    path = data / "formats" / name
    text = text_for(read_arpa(path))
    (tmp_path / "text.txt").write_text("\n".join(map(" ".join, text)))
    result = json.loads(asr_lm("perplexity --json", path, "text.txt"))
    found = result["perplexity"], result["perplexity_excluding_oovs"], result["oovs"]
    assert found == kenlm_figures(path, text)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build text.txt -o link", "link: is also an input"),
        ("build other --vocabulary text.txt -o text.txt", "text.txt: is also an input"),
        ("build text.txt -o .", "is a folder"),
        ("build text.txt absent -o lm", "absent: No such file"),
        ("build text.txt -o lm --min-counts 1,x", '"1,x"'),
        ("perplexity text.txt text.txt", "text.txt: not an ARPA file"),
    ],
)
def test_bad_input_gives_one_line_and_touches_nothing(asr_lm, tmp_path, command, message):
    (tmp_path / "link").symlink_to("text.txt")
    assert message in asr_lm(command)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "text.txt"]
    assert (tmp_path / "text.txt").read_text() == TEXT
