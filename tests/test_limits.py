"""Oversized input is refused early, and in little memory."""

import gzip
import tracemalloc
import zipfile

import pytest

from asr import files
from asr.corpora import load_corpus
from asr.errors import InputError
from asr.lattice.interchange import read_any
from asr.lm import read_arpa, read_sentences
from asr.output.report.sources import read_results
from asr.text.normalise import normalise
from asr.train.config import load_config

BOMB = gzip.compress(b" " * 2**20) * 3000  # a line of 3 GB
ALIASES = "a0: &a0 {k: v}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("name", "reader", "content", "cause"),
    [
        ("a.txt.gz", read_sentences, BOMB, "expands over 200 times"),
        ("a.arpa.gz", read_arpa, BOMB, "expands"),
        ("a.jsonl.gz", load_corpus, BOMB, "expands"),
        ("a.json.gz", files.read_json, BOMB, "expands"),
        ("a.slf.gz", read_any, BOMB, "expands"),
        ("a.lattice", read_any, BOMB, "expands"),
        ("a.arpa", read_arpa, b"\\data\\\nngram 1=%d" % 10**12, "line 2: a model may have"),
        ("a.slf", read_any, b"N=1000000000 L=1\nI=0\nI=1\nJ=0 S=0 E=1", "but 2 follow"),
        ("a.json", files.read_json, b"[" * 10**6, "nested too deeply"),
        ("a.jsonl", load_corpus, b'{"a":' * 10**6, "line 1: .*nested too deeply"),
        ("a.jsonl", read_results, b'{"a":' * 10**6, "line 1: not a result"),
        ("a.yaml", load_config, ALIASES.encode(), "over 100,000 values"),
        ("a.yaml", load_config, b"a: &a [*a]", "over 100,000 values"),
        ("a.yaml", load_config, b"- " * 10**5, "nested too deeply"),
        ("a.yaml", load_config, b"#" * 2**21, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_oversized_input_is_refused_in_little_memory(tmp_path, name, reader, content, cause):
    (tmp_path / name).write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            list(reader(tmp_path / name))
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_bomb_in_an_archive_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("u.lattice", bytes(2**24))
    with pytest.raises(InputError, match=r"a\.zip, u\.lattice: expands"):
        list(read_any(tmp_path / "a.zip"))


def test_a_line_that_is_too_long_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 100_000)
    (tmp_path / "a").write_text("a" * 100_000 + "\n\n" + "b" * 100_001)
    with pytest.raises(InputError, match="line 3: over 100,000 characters"):
        list(files.read_lines(tmp_path / "a"))


def test_a_long_run_of_digits_takes_linear_time():
    assert normalise("1" * 50_000) == ["one"] * 50_000
