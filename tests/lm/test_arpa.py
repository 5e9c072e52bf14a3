import gzip
import subprocess
import sys

import numpy as np
import pytest
from lm.slow import arpa_text, random_entries, random_text, sentence_log_prob

from asr import files
from asr.errors import InputError
from asr.lm import arpa, estimate, passages, perplexity, read_arpa, write_arpa

CLEAN = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.5\t</s>
-1.5\t<unk>
-0.25\tcafé\t-0.75

\\2-grams:
-0.125\tcafé </s>
-0.1\t<s> café

\\end\\
"""


@pytest.fixture(autouse=True, params=[2, 1000])
def block_lines(request, monkeypatch):
    monkeypatch.setattr(arpa, "BLOCK_LINES", request.param)
    monkeypatch.setattr(passages, "BLOCK_CHARACTERS", 10 * request.param)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "lm.arpa").write_bytes(text.encode())
        return read_arpa(tmp_path / "lm.arpa")

    return read


def assert_same(model, expected):
    assert model.words == expected.words
    for table, other in zip(model.tables, expected.tables, strict=True):
        assert np.array_equal(table.keys, other.keys)
        assert np.allclose(table.log_probs, other.log_probs, atol=2e-6)
        assert np.allclose(table.log_backoffs, other.log_backoffs, atol=2e-6)


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz"])
@pytest.mark.parametrize(("order", "least"), [(1, 1), (3, 1), (3, 1000)])
def test_a_written_model_reads_back(tmp_path, name, order, least):
    model = estimate(
        [*random_text(0, 30), ["100%", "\\end\\", "é\xa0é"]], order, min_counts=[least]
    )
    write_arpa(model, tmp_path / name)
    assert_same(read_arpa(tmp_path / name), model)


def test_gzipped_output_is_reproducible(tmp_path, read):
    for name in ("a.gz", "b.gz", "c"):
        write_arpa(read(CLEAN), tmp_path / name)
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes()
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == (tmp_path / "c").read_bytes()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\\data", "\ufeff\\data"),
        ("\\data", "Made by a toolkit.\nngram 1=nr\n\\DATA"),
        ("\n", "\r\n"),
        ("\n", " \t\n\n"),
        ("\n\n", "\n"),
        ("\n", "\r"),
        ("\n", "\n \t"),
        ("\n", "\xa0\n\ufeff\u3000\n"),
        ("\t", "  "),
        (" ", "\t"),
        ("=", " =  "),
        ("-grams", "-GRAMS"),
        ("<unk>", "<UNK>"),
        ("s>", "S>"),
        ("-99", "-inf"),
        ("-0.25", "-2.5E-01"),
        ("café </s>", "café </s> -1"),
    ],
)
def test_other_ways_to_save_a_file_give_the_same_model(read, old, new):
    assert_same(read(CLEAN.replace(old, new)), read(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", ": not an ARPA file"),
        ("ngram 2=2", "ngram 2=two", ', line 3: expected "ngram 2=N", not "ngram 2=two"'),
        ("ngram 2=2", "ngram 2=3", ", line 11: 2 2-grams follow, but the header declares 3"),
        ("\\2-", "\\3-", ', line 11: expected \\2-grams:, not "\\3-grams:"'),
        ("-0.25", "-0,25", ', line 9: log probability "-0,25" is not a number'),
        ("-0.25", "nan", ', line 9: log probability "nan" is not a number'),
        ("-0.25", "0.25", ", line 9: log probability 0.25 is above 0"),
        ("-0.75", "x", ', line 9: back-off weight "x" is not a number'),
        ("-0.75", "1e50", ", line 9: back-off weight 1e50 is above 99"),
        ("<s> café", "<s>", ", line 13: expected a log probability, 2 word(s)"),
        ("<s> café", "<s> café 0 0", ", line 13: expected a log probability, 2 word(s)"),
        ("<s> café", "<s> tea", ', line 13: the word "tea" is not among the 1-grams'),
        ("<s> café", "café </s>", ', line 13: "café </s>" repeats line 12'),
        ("<unk>", "café", ', line 9: "café" repeats line 8'),
        ("</s>", "end", ": </s> is not among the 1-grams"),
        ("\\end\\", "", ", line 13: the file ends here, before \\end\\"),
    ],
)
def test_a_broken_file_is_named_with_line_and_cause(read, old, new, message):
    with pytest.raises(InputError) as error:
        read(CLEAN.replace(old, new))
    assert f"lm.arpa{message}" in str(error.value)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 40)
    monkeypatch.setattr(passages, "BLOCK_CHARACTERS", 10)
    with pytest.raises(InputError, match="line 12: over 40 characters long"):
        read(CLEAN.replace("-0.125", "-0." + "1" * 40))


def test_numbers_are_written_as_python_writes_them():
    usual = np.random.default_rng(0).normal(0, 12, 10_000)
    logs = np.array([*usual, 0, -0.0, -1e-9, -23.02585, -1e30, -np.inf, np.nan], np.float32)
    heads, tails = arpa.format_logs(logs, b"\n")
    assert list(heads + tails) == [b"%.6f\n" % own for own in logs / arpa.LN_10]


def test_a_file_cut_anywhere_is_refused(read):
    for length in range(len(CLEAN) - 1):
        with pytest.raises(InputError):
            read(CLEAN[:length])


@pytest.mark.parametrize("seed", range(10))
def test_missing_histories_and_suffixes_change_no_score(read, seed):
    entries = random_entries(seed, 4)
    model = read(arpa_text(entries, 4))
    for ngram in entries:
        sentence = [word for word in ngram if word in "abc"] * 2
        expected = sentence_log_prob(entries, 4, sentence)
        assert perplexity(model, [sentence], as_is=True).log_prob == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("name", ["input", "missing_backoffs", "unused_backoffs"])
def test_kaldis_files_with_gaps_give_their_listed_scores(data, name):
    model = read_arpa(data / f"formats/arpa/kaldi/{name}.arpa")
    log10_prob = perplexity(model, [["a", "b"]]).log_prob / np.log(10)
    assert log10_prob == pytest.approx(-1.30490 - 0.34958 - 0.23940)


def test_language_modelling_does_without_numba():
    program = "import sys, asr.lm; print('numba' in sys.modules, end='')"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False"
