import itertools
import math

import numpy as np
import pytest

from asr import InputError, lm
from asr.lm.automaton import WordModel
from asr.lm.classes import filled
from asr.text.important import Entry

TEXT = ["papers by <author>", "<author> on <topic>", "by <author> and <author>", "on <topic> by"]
CLASSES = {"author": [Entry("Anne Shirley", 3), Entry("by")], "topic": [Entry("speech")]}


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_member_costs_its_class_and_its_share_of_it(order):
    plain = WordModel.from_model(lm.estimate([own.split() for own in TEXT], order))
    shares = {
        "<author>Anne Shirley": 0.75,
        "<author>by": 0.25,
        "<topic>speech": 1,
        "by": 1,
        "on": 1,
    }
    sentences = list(itertools.product(shares, repeat=3))
    tokens = [[word.split(">")[0] + ">" * (">" in word) for word in own] for own in sentences]
    within = [-sum(math.log(shares[word]) for word in own) for own in sentences]
    found = filled(plain, CLASSES).sentence_costs(sentences)
    np.testing.assert_allclose(found, plain.sentence_costs(tokens) + within, atol=1e-4)


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_classes(tmp_path):
    content = "\ufeff[Author],\r\nAnne Shirley,3\r\n\r\nby,\r\n[TOPIC],\r\nspeech,\r\n"
    (tmp_path / "classes.csv").write_text(content, newline="")
    assert lm.read_classes(tmp_path / "classes.csv") == CLASSES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Anne\n[author]\nBo", "stands before"),
        ("[author]\n[topic]\nx", r"\[author\] has no members"),
        ("[unk]\nx", "cannot name"),
        ("[two words]\nx", "cannot name"),
        ("", "no classes"),
    ],
)
def test_unfit_classes_are_refused(tmp_path, content, message):
    (tmp_path / "classes").write_text(content)
    with pytest.raises(InputError, match=message):
        lm.read_classes(tmp_path / "classes")


def test_text_keeps_its_classes_and_a_misspelt_one_is_named(tmp_path):
    (path := tmp_path / "text").write_text("Papers by <Author>, please!\nby <autor>\n")
    sentences = lm.read_sentences(path, tokens=["<author>"])
    assert next(sentences) == ["papers", "by", "<author>", "please"]
    with pytest.raises(InputError, match="line 2: <autor> is not one of the classes"):
        next(sentences)
