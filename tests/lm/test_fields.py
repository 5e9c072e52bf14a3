import numpy as np

from asr.lm.fields import WordIndex, split_lines


def test_numbers_are_read_as_python_reads_them():
    good = ["0", "-12.5", ".5", "-3.", "+2", "1e-5", "-inf", "-0." + "123456789" * 4, "9" * 30]
    bad = ["-", ".", "1.2.3", "1-", "--1", "1,5", "é"]
    numbers = split_lines(good + bad)[0].numbers()
    np.testing.assert_allclose(numbers, [*map(float, good), *[np.nan] * len(bad)], rtol=1e-15)


def test_each_word_is_found_and_no_other():
    spellings = [f"é{number}" for number in range(20_000)]
    found = WordIndex(spellings[::2]).find(split_lines([" \t".join(spellings)])[0])
    assert found[::2].tolist() == list(range(10_000))
    assert set(found[1::2]) == {-1}
