import random
import subprocess
import sys

import pytest

from asr.text.normalise import normalise


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("HELLO  THERE\r\n", "hello there"),
        ("Well-known—or not?!", "well known or not"),
        ("“O’Brien’s” ‘dog’ isn`t", "o'brien's dog isn't"),
        ("'TIS THE BOYS' DOG''S '", "tis the boys dog s"),
        ("Cafe\u0301 ﬁne ＡＢＣ Acme™", "café fine abc acme"),
        ("soft\u00adware zero\u200bwidth", "software zero width"),
        ("Mr. and MRS Smith", "mister and missus smith"),
        ("R&D &amp; it&#39;s", "r and d and it's"),
        ("<unk> yes [noise] no{breath} [door slams]", "yes no"),
        ("1 < x, y > z", "one x y z"),
        ("Привет, ΟΔΟΣ! İstanbul", "привет οδος istanbul"),
        ("नमस्ते दुनिया। مَرْحَبًا 日本語、です", "नमस्ते दुनिया مَرْحَبًا 日本語 です"),
        ("ok 👍🏽 1️⃣ …", "ok one"),
        ("", ""),
    ],
)
def test_text_becomes_plain_words(written, spoken):
    assert normalise(written) == spoken.split()


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("42 0 ٣", "forty two zero three"),
        ("1,984", "one thousand nine hundred and eighty four"),
        ("in 1984.", "in nineteen eighty four"),
        ("2005, 2024", "two thousand and five twenty twenty four"),
        ("the 1990s and '80s", "the nineteen nineties and eighties"),
        ("21st 100TH", "twenty first one hundredth"),
        ("3.14 .5", "three point one four point five"),
        ("-5 but 10-20", "minus five but ten twenty"),
        ("007 mp3", "zero zero seven mp three"),
        ("12.5%", "twelve point five percent"),
        ("$1 $5.50 $2.00", "one dollar five dollars fifty cents two dollars"),
        ("£0.01, 20€", "one penny twenty euros"),
        ("$1500", "one thousand five hundred dollars"),
        ("$1.5 million, $2k", "one point five million dollars two thousand dollars"),
        ("5:00 or 5:05pm or 7:00 a.m.", "five o'clock or five oh five p m or seven a m"),
        ("1½ or ¾", "one and one half or three quarters"),
        ("9" * 5000, "nine " * 5000),
    ],
    ids=lambda value: value[:20],
)
def test_numbers_are_spelt_as_they_are_said(written, spoken):
    assert normalise(written) == spoken.split()


def random_texts(alphabet):
    generator = random.Random(0)
    return ("".join(generator.choices(alphabet, k=generator.randrange(9))) for _ in range(5000))


def test_a_second_pass_changes_nothing():
    for text in random_texts("aB mrs'’-1209$.,%:<>[]&½İΣßŉ\u0301\u0308\u200d´¨ǅ㎏＜٣कि"):
        once = normalise(text)
        assert normalise(" ".join(once)) == once, ascii(text)


def test_the_fast_path_gives_the_words_of_the_full_one():
    for text in random_texts("aMR '\t"):
        assert normalise(text) == normalise(text + "!"), text


def test_plain_text_needs_no_other_package():
    code = (
        "import sys; from asr.text.normalise import normalise; normalise('Hi, there');"
        "sys.exit(bool({'num2words', 'numpy'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
