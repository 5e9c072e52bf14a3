"""The five steps on made-up letter scores. A capital is heard unclearly."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from asr import InputError, lm
from asr.acoustic.checkpoint import TokenLexicon
from asr.acoustic.model import Scores
from asr.acoustic.tokens import TokenTopology
from asr.confidence.calibration import Calibration
from asr.confidence.dictionary import Dictionary
from asr.confidence.evidence import Sound
from asr.confidence.repair import Lookup
from asr.graph.building import build_graph
from asr.important.lists import Lists
from asr.lattice import Weights
from asr.search import SearchOptions, make_engine
from asr.second_pass import Repairs, SecondPass
from asr.text.important import Entry
from asr.text.sounds import sound_keys

LETTERS = TokenTopology(("<pad>", "|", *"abcdefghijklmnopqrstuvwxyz"), 0)
WORDS = ["call", "the", "cat", "cot", "now", "doctor"]
CALIBRATION = Calibration(
    {"base": 6.0, "gwpp": 0.1, "many_tokens": -9.0, "unknown": -7.0},
    oov={"base": -3.0, "unknown": 6.0},
)


@pytest.fixture(scope="module")
def hear():
    model = replace(lm.estimate([WORDS], 1, classes=lm.OovClasses({})), units="flat")
    graph = build_graph(LETTERS, TokenLexicon(LETTERS), model)
    options, lists = SearchOptions(35, 1000, 15, Weights(0.55)), Lists(LETTERS, graph, dict)
    engine, words = make_engine("native", graph, options), ["zebra", "giraffe"]
    dictionary = Dictionary(words, sound_keys(words), np.full(2, 12, np.float32))

    def hear(text, rival="", entries=(), wider=engine):
        labels = [own for letter in text.replace(" ", "|") + "|" for own in (letter, "<pad>")]
        log_probs = np.full((len(labels), len(LETTERS.tokens)), -40, np.float32)
        for row, label in zip(log_probs, labels, strict=True):
            row[LETTERS.tokens.index(label.lower())] = np.log(0.55) * label.isupper()
            if label.isupper():
                row[LETTERS.tokens.index(rival)] = np.log(0.45)
        scores, searches = Scores(LETTERS.columns(log_probs), 0.02), []
        repairs = Repairs(Lookup(lists, lambda: dictionary), lambda: searches.append(1) or wider)
        lattice, segment = SecondPass(CALIBRATION, True, repairs).run(
            engine.decode(scores),
            Sound(scores.log_probs),
            lists.prepare(entries, None),
            engine,
            lists,
        )
        assert segment.text == " ".join(w.text for w in lattice.best_words(spell=graph.spell))
        return segment, len(searches)

    return hear


def test_clear_speech_is_reliable_and_is_not_searched_again(hear):
    segment, searches = hear("call the cat")
    assert segment.reliable and segment.confidence > 0.95 and not searches
    assert {(word.status, word.alternatives) for word in segment.words} == {("ok", ())}


def test_a_mismatch_is_located_searched_again_and_offered_its_rival(hear):
    segment, searches = hear("call the cAt now", "o")
    assert not segment.reliable and searches == 1
    assert [word.status for word in segment.words] == ["ok", "ok", "mismatch", "ok"]
    word = segment.words[2]
    assert word.alternatives[0].text == "cot"
    assert word.confidence + sum(own.probability for own in word.alternatives) <= 1.001


def test_an_oov_is_mended_from_the_dictionary_or_else_spelt(hear):
    word = hear("call the zebrO now", "a")[0].words[2]
    assert (word.text, word.was, word.status) == ("zebra", "zebro", "oov")
    word = hear("call the zibro now")[0].words[2]
    assert (word.text, word.was, word.status) == ("zibro", None, "oov")


def test_an_oov_that_sounds_like_a_listed_name_becomes_it(hear):
    word = hear("call filippa now", entries=("Philippa", "Phil"))[0].words[1]
    assert (word.text, word.was, word.important) == ("Philippa", "filippa", True)


def test_a_weight_that_picks_a_word_does_not_make_it_surer(hear):
    light, heavy = (hear("the cAt now", "o", (Entry("cot", x),))[0].words[1] for x in (1, 10**4))
    assert light.text == heavy.text == "cot" and heavy.confidence <= light.confidence


def test_a_wider_search_that_fails_leaves_the_first_result(hear):
    failing = Mock(decode=Mock(side_effect=InputError("the search needs over 5 GB")))
    segment, searches = hear("call the cAt now", "o", wider=failing)
    assert segment.text == "call the cat now" and searches == 1


def test_engines_with_one_oov_cost_share_their_copy_of_the_graph():
    model = replace(lm.estimate([WORDS], 1, classes=lm.OovClasses({})), units="flat")
    graph = build_graph(LETTERS, TokenLexicon(LETTERS), model)
    one, two, other = (
        make_engine("native", graph, SearchOptions(weights=Weights(1, 0, cost)))
        for cost in (2, 2, 3)
    )
    assert graph.layout is not one.layout is two.layout is not other.layout
