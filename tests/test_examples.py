"""examples/translate.py: with made-up translators, and with T5 from the model hub."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from asr import Recognizer
from asr.lattice import Word
from asr.output.transcripts import Segment, Transcript

SCRIPT = Path(__file__).parents[1] / "examples/translate.py"
example = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def segment(text, reliable=True):
    """A word with a capital is listed, one that ends in * is spelt, and one in ? is in doubt."""
    statuses = {"*": "oov", "?": "mismatch"}
    words = [
        Word(own.strip("*?"), n, n + 1, statuses.get(own[-1], "ok"), important=own[0].isupper())
        for n, own in enumerate(text.split())
    ]
    return Segment(words, reliable=reliable)


def test_names_go_round_the_translator():
    def translate(english):
        assert english == "Send Kowalski to Yamaha for Kowalski."
        return "Für Kowalski: zu Yamaha, Kowalski."

    german = example.hand_on(segment("send Onword to zorb* for Onword"), translate)
    assert german == "Für Onword: zu zorb, Onword."


def test_a_name_that_is_also_a_stand_in_stays_itself():
    assert example.hand_on(segment("ask Yamaha and Onword"), str) == "Ask Yamaha and Onword."
    assert example.hand_on(segment("kowalski has Onword"), str) == "Kowalski has Onword."


def test_an_unreliable_segment_is_held_back_with_its_doubts():
    held = example.hand_on(segment("the bat? sat on zorb*", reliable=False), pytest.fail)
    assert held == "[held back: the bat sat on zorb] check: bat, zorb"


def test_a_segment_is_held_back_rather_than_lose_a_name():
    assert "a name would be lost" in example.hand_on(segment("call Onword"), lambda _: "Ruf an.")
    assert "a name would be lost" in example.hand_on(segment("A B C D E F G"), str)


def test_each_segment_and_unheard_stretch_gets_a_line(monkeypatch, capsys):
    result = Transcript([segment("good day"), segment("bat?", False)], [], unheard=[(5, 7.5)])
    recognizer = SimpleNamespace(transcribe=lambda audio, important: result)
    monkeypatch.setattr(Recognizer, "load", lambda: recognizer)
    monkeypatch.setitem(example.main.__globals__, "load_translator", lambda: str.upper)
    example.main("call.wav")
    assert capsys.readouterr().out.splitlines() == [
        "0.0\tGOOD DAY.",
        "0.0\t[held back: bat] check: bat",
        "5.0\t[held back: speech until 7.5 s gave no words]",
    ]


def test_without_a_recording_it_says_how_to_call_it():
    done = subprocess.run([sys.executable, SCRIPT], capture_output=True, text=True)
    assert done.returncode == 1 and "usage: " in done.stderr


@pytest.mark.skipif(not os.environ.get("ASR_TEST_HUB"), reason="ASR_TEST_HUB is not set")
def test_t5_writes_german_and_copies_every_stand_in():
    translate = example.load_translator()
    german = example.hand_on(segment("please send the new report to Zorblatt"), translate)
    assert "Bericht" in german and "Zorblatt" in german
    for own in example.STAND_INS:
        assert own in translate(f"The letter is from {own}.")
