import gzip

import pytest

from asr.errors import InputError
from asr.lm import read_sentences, read_vocabulary


def test_text_is_normalised_unless_taken_as_it_is(tmp_path):
    path = tmp_path / "a.gz"
    path.write_bytes(
        gzip.compress("\ufeffHello,\tWorld!\r\n\r\n***\r\n<s> A <UNK> b </s>".encode())
    )
    assert list(read_sentences([path])) == [["hello", "world"], ["a", "<unk>", "b"]]
    assert list(read_sentences(path, as_is=True)) == [
        ["Hello,", "World!"],
        ["***"],
        ["A", "<unk>", "b"],
    ]


def test_vocabulary_is_normalised_like_the_text(tmp_path):
    (tmp_path / "a").write_text("<s>\nONE\n\nTwo \n")
    assert read_vocabulary(tmp_path / "a") == {"one", "two"}
    assert read_vocabulary(tmp_path / "a", as_is=True) == {"ONE", "Two"}


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_sentences, b"a\n\nb </s> <s> c", "a.txt, line 3: <s> or </s> inside a line"),
        (read_sentences, b"\n...\n", "a.txt: no words"),
        (read_sentences, b"caf\xe9\n", "a.txt, line 1: not UTF-8"),
        (read_vocabulary, b"a\nb B IY\n", 'a.txt, line 2: expected one word, not "b B IY"'),
        (read_vocabulary, b"the,12\nof,9\n", "a.txt, line 1: has several columns"),
        (read_vocabulary, b"", "a.txt: no words"),
    ],
)
def test_bad_files_are_named(tmp_path, reader, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(reader(tmp_path / "a.txt"))


def test_a_no_break_space_is_kept_only_inside_a_word(tmp_path):
    (tmp_path / "a").write_text("1\xa0000 \xa0 b\xa0 c", encoding="utf-8")
    assert list(read_sentences(tmp_path / "a", as_is=True)) == [["1\xa0000", "b", "c"]]
