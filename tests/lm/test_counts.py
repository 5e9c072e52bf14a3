import pytest

from asr.errors import InputError
from asr.lm import count_ngrams

TEXT = [["d", "c", "c"], ["b", "a", "<unk>"]]


def unigrams(**options):
    counts = count_ngrams(iter(TEXT), 2, **options)
    return dict(zip(counts.words, counts.counts[0].tolist(), strict=True))


def test_size_limit_keeps_the_most_frequent_words_and_breaks_ties_by_spelling():
    assert unigrams(vocabulary_size=2) == {"<unk>": 3, "<s>": 2, "</s>": 2, "a": 1, "c": 2}


def test_given_vocabulary_is_kept_whole():
    assert unigrams(vocabulary=["z", "d", "<s>"]) == {
        "<unk>": 5,
        "<s>": 2,
        "</s>": 2,
        "d": 1,
        "z": 0,
    }


def test_size_limit_chooses_within_the_given_vocabulary():
    assert list(unigrams(vocabulary={"aa", "d"}, vocabulary_size=1))[3:] == ["d"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ([], {}, "no words"),
        ([[]], {}, "no words"),
        ([["a", "</s>", "b"]], {}, "sentence markers"),
        (TEXT, {"order": 0}, "order must be"),
        (TEXT, {"vocabulary_size": 0}, "size must be"),
        (TEXT, {"vocabulary": {"A", "B"}}, "letter case"),
    ],
)
def test_bad_input_is_named(text, options, cause):
    with pytest.raises(InputError, match=cause):
        count_ngrams(text, **{"order": 2, **options})
