import random
import zlib

import numpy as np
import pytest

from asr.text.graphones import align_letters
from asr.text.lexicon import Lexicon
from asr.text.spelling import SpellingModel, _successors


def model_of(text):
    return SpellingModel.learn([(w, tuple(p)) for w, *p in map(str.split, text.split(","))])


TEN = (
    "cat K AE T, bat B AE T, tab T AE B, bit B IH T, kit K IH T,"
    "sit S IH T, six S IH K S, tax T AE K S, sat S AE T, back B AE K"
)


def test_ten_words_are_enough_to_spell_others():
    model = model_of(TEN)
    assert model.pronounce("sax") == ("S", "AE", "K", "S")
    assert model.pronounce("tick") == ("T", "IH", "K")
    assert model.pronounce("zap") == ()


def test_one_word_is_enough_to_train():
    assert model_of("a A").pronounce("aaa") == ("A", "A", "A")


def test_a_letter_that_is_mostly_silent_sounds_when_it_stands_alone():
    model = model_of("ah A, bah B A, abh A B, bh B, ab A B, ba B A, hab H A B")
    assert model.pronounce("h") == ("H",)


def test_a_letter_may_stand_for_many_phones():
    model = model_of("山 sh a n, 水 sh u e i, 山水 sh a n sh u e i, 火 h u o")
    assert model.pronounce("火山") == ("h", "u", "o", "sh", "a", "n")


def test_alignment_gives_each_letter_its_phones():
    words, sounds = zip(*((w, p) for w, *p in map(str.split, TEN.split(","))), strict=True)
    graphones, tokens, starts = align_letters(words, sounds)
    six = [graphones[token] for token in tokens[starts[6] : starts[7]]]
    assert six == [("s", ("S",)), ("i", ("IH",)), ("x", ("K", "S"))]


def test_every_history_has_probabilities_that_sum_to_one():
    model = model_of(TEN)
    size = len(model.graphones) + 1
    nodes, costs = np.empty(size, np.int64), np.empty(size)
    for node in range(len(model.ngrams.token)):
        _successors(model.ngrams, node, 0, size, np.inf, nodes, costs)
        assert np.exp(-costs).sum() == pytest.approx(1, abs=1e-5)


def test_the_rules_of_another_language_are_learnt():
    """Here ц is "ts" before е and "k" elsewhere, and ё differs from е."""
    sounds = {"а": "a", "е": "e", "ё": "j o", "м": "m", "т": "t", "ц": "k"}

    def say(word):
        pairs = zip(word, word[1:] + " ", strict=True)
        return tuple(" ".join("ts" if a + b == "це" else sounds[a] for a, b in pairs).split())

    generator = random.Random(0)
    words = list(dict.fromkeys("".join(generator.choices(list(sounds), k=6)) for _ in range(600)))
    model = SpellingModel.learn([(word, say(word)) for word in words[50:]])
    assert [model.pronounce(word) for word in words[:50]] == [say(word) for word in words[:50]]


def edits(said, heard):
    row = list(range(len(heard) + 1))
    for i, a in enumerate(said, 1):
        diagonal, row[0] = row[0], i
        for j, b in enumerate(heard, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (a != b))
    return row[-1]


def test_held_out_cmudict_words_are_mostly_right():
    """With `pytest -s`, prints the figures in docs/lexicon.md."""
    listed = Lexicon.load().pronunciations
    held_out = {word for word in listed if zlib.crc32(word.encode()) % 10 == 0}
    lexicon = Lexicon({word: listed[word] for word in listed if word not in held_out})
    guesses = lexicon.pronounce(held_out)

    def error_rates(words, marks):
        def bare(variant):
            return [phone.rstrip(marks) for phone in variant.phones]

        nearest = np.array(
            [
                min((edits(bare(guesses[word][0]), bare(v)), len(v.phones)) for v in listed[word])
                for word in words
            ]
        )
        rates = 100 * (nearest[:, 0] > 0).mean(), 100 * nearest[:, 0].sum() / nearest[:, 1].sum()
        stress = "ignored" if marks else "counted"
        print(f"{len(words)} words, stress {stress}: WER {rates[0]:.1f}, PER {rates[1]:.1f}")
        return np.array(rates)

    possessives = [word for word in held_out if word.endswith("'s")]
    assert all(error_rates(held_out, "012") < (25.5, 6.2))
    assert all(error_rates(held_out, "") < (30.5, 8.3))
    assert all(error_rates(possessives, "012") < (9, 2))
    assert all(error_rates(possessives, "") < (11, 2.5))
