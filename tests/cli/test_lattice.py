import pytest
from awkward import assert_same, awkward_lattice

from asr.lattice import load_lattice
from asr.lattice.interchange import read_any, write_any
from asr.lattice.paths import prune

LATTICES = {"a/1": awkward_lattice(1), ".b": awkward_lattice(2)}


@pytest.fixture
def decoded(tmp_path):
    for shard, named in enumerate(LATTICES.items()):
        write_any([named], tmp_path / "decode" / "lattices" / f"{shard}.zip")
    return tmp_path / "decode"


def test_a_decode_folder_goes_through_every_format(asr, decoded, tmp_path):
    slf, ark, one = (tmp_path / name for name in ("slf", "lat.ark", "one.lattice"))
    scales = ("--acoustic-scale", 0.1, "--frame-shift", 0.02)
    asr("lattice", "convert", decoded, slf)
    asr("lattice", "convert", slf, ark, *scales)
    asr("lattice", "convert", ark, one, *scales, "--utterance", ".b", "--beam", 1)
    assert_same(dict(read_any(slf))["a/1"], LATTICES["a/1"])
    assert_same(load_lattice(one), prune(LATTICES[".b"], 1))
    assert load_lattice(one).total_cost() > LATTICES[".b"].total_cost() + 0.1


def test_nbest_starts_each_utterance_with_its_best_path(asr, decoded):
    printed = asr("lattice", "nbest", decoded, "-n", 3).stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    assert [row[:2] for row in rows] == [[name, rank] for name in LATTICES for rank in "123"]
    for row, lattice in zip(rows[::3], LATTICES.values(), strict=True):
        assert float(row[2]) == pytest.approx(lattice.distances()[0][-1], abs=1e-3)
        assert row[3] == " ".join(word.text for word in lattice.best_words())


def test_draw_takes_one_utterance(asr, decoded):
    drawn = asr("lattice", "draw", decoded, "--utterance", ".b", "--beam", 0).stdout
    assert drawn.count("->") == drawn.count("penwidth") == len(LATTICES[".b"].best_path())
    assert '--utterance "a/1"' in asr("lattice", "draw", decoded, code=1).stderr
    assert 'no lattice of "c"' in asr("lattice", "draw", decoded, "--utterance", "c", code=1).stderr


def test_no_output_overwrites_an_input(asr, decoded, tmp_path):
    ark, table = tmp_path / "lat.ark", tmp_path / "lat.ark.words.txt"
    write_any(LATTICES.items(), ark)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for *arguments, message in [
        ("convert", decoded, decoded / "lattices" / "0.zip", "is also an input"),
        ("convert", ark, table, "is also an input"),
        ("convert", decoded, ark, "--words", table, "is also an input"),
        ("convert", decoded, decoded, "new or empty folder"),
        ("draw", ark, "--out", ark, "is also an input"),
    ]:
        assert message in asr("lattice", *arguments, code=1).stderr
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
