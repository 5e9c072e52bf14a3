import sys

import numpy as np
import pytest

from asr.lm.fields import RARE_SPACES, WordIndex, join_words, split_lines


def test_numbers_are_read_as_python_reads_them():
    good = ["0", "-12.5", ".5", "-3.", "+2", "1e-5", "-inf", "-0." + "123456789" * 4, "9" * 30]
    bad = ["-", ".", "1.2.3", "1-", "--1", "1,5", "é"]
    numbers = join_words([good + bad]).fields.numbers()
    np.testing.assert_allclose(numbers, [*map(float, good), *[np.nan] * len(bad)], rtol=1e-15)


@pytest.mark.parametrize("length", [0, 5, 11, 40])
def test_each_word_is_found_and_no_other(length):
    spellings = [f"é{'x' * length}{number}" for number in range(20_000)]
    index = WordIndex({word: number for number, word in enumerate(spellings[::2])})
    found = index.find(split_lines(" \t".join([*spellings, "\n"]).encode()).fields)
    assert found[::2].tolist() == list(range(10_000))
    assert set(found[1::2]) == {-1}


def test_fields_are_counted_line_by_line():
    for lines in (split_lines(" a  é\n\n\tb \n".encode()), join_words([["a", "é"], [], ["b"]])):
        assert lines.fields.strings() == ["a", "é", "b"]
        assert lines.widths.tolist() == [2, 0, 1]
        assert [line.split() for line in lines.strings()] == [["a", "é"], [], ["b"]]


def test_all_of_pythons_white_space_is_known():
    spaces = {own for own in map(chr, range(sys.maxunicode)) if own.isspace()}
    assert spaces == {*RARE_SPACES, *" \t\n\v\f\r"}
    assert [own for own in spaces if own.isprintable()] == [" "]
