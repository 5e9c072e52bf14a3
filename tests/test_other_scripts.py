"""Languages with no Latin letter, on synthetic speech: kana with a lexicon, Cyrillic with none."""

import numpy as np
import pytest
import soundfile
import synthetic

from asr import Aligner, Recognizer
from asr.text.lexicon import Lexicon
from asr.train.config import load_config
from asr.train.recipe import run_recipe

MORAE = {"か": "K A", "き": "K I", "く": "K U", "さ": "S A", "シ": "S I", "す": "S U"}
KNOWN = ["かさ", "きく", "すシ", "さか", "くき", "シか", "すき", "かき"]
HOMOPHONE, NEW = "柿", "くすさきシく"  # the first sounds like かき, and is far rarer
CYRILLIC = str.maketrans(dict(zip(MORAE, ["ка", "ки", "ку", "са", "си", "су"], strict=True)))


def phones_of(word):
    return " ".join(MORAE[kana] for kana in word.replace(HOMOPHONE, "かき"))


def speak(words, random):
    return synthetic.speak(words, random, lexicon={own: [phones_of(own)] for own in words})[0]


@pytest.fixture(scope="module", params=["phones", "letters"])
def script(request):
    return (lambda text: text.translate(CYRILLIC)) if request.param == "letters" else str


@pytest.fixture(scope="module")
def model(script, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("かな"), np.random.RandomState(0)
    rare = sorted({"".join(random.choice([*MORAE], random.randint(3, 6))) for _ in range(300)})
    rows = ["audio,text"]
    for number in range(60):
        words = [*random.choice(KNOWN, 3), rare[4 * number]]
        soundfile.write(folder / f"音{number}.wav", speak(words, random), 16000)
        rows.append(f"音{number}.wav,{'　'.join(words)}。")
    lines = [" ".join([*random.choice(KNOWN, 6), own, random.choice(KNOWN)]) for own in rare]
    files = {"train.csv": rows, "text.txt": lines + [f"{HOMOPHONE} きく"] * 3}
    files["lexicon.txt"] = [f"{own} {phones_of(own)}" for own in (*KNOWN, HOMOPHONE, *rare)]
    for name, own in {**files, "config.yaml": [synthetic.CONFIG]}.items():
        (folder / name).write_text(script("\n".join(own)), "utf-8")
    text = {"text": str(folder / "text.txt"), "vocabulary_size": 9, "oov": {"units": "morae"}}
    changes = [("corpora.train", str(folder / "train.csv")), ("language_model", text)]
    is_listed = script is str
    changes.append(("lexicon", str(folder / "lexicon.txt")) if is_listed else ("units", "letters"))
    run_recipe(load_config(folder / "config.yaml", changes), folder / "model")
    return folder / "model"


def test_known_words_are_heard_and_an_unknown_one_is_spelt_in_its_script(model, script):
    said = ["かさ", "すシ", NEW, "きく"]
    samples = speak(said, np.random.RandomState(1))
    said = list(map(script, said))
    words = Recognizer.load(model).transcribe(samples, 16000).words
    assert [word.text for word in words] == said
    assert [word.status == "oov" for word in words] == [own == script(NEW) for own in said]
    assert [
        word.text for word in Aligner.load(model).align(samples, "、".join(said), 16000).words
    ] == said


def test_a_list_raises_a_new_word_and_a_rare_homophone(model, script):
    recognizer, random = Recognizer.load(model), np.random.RandomState(2)
    words = recognizer.transcribe(
        speak(["くき", NEW], random), 16000, important=[script(NEW)]
    ).words
    assert [(word.text, word.important) for word in words] == [
        (script("くき"), False),
        (script(NEW), True),
    ]
    if script is str:
        samples = speak(["さか", HOMOPHONE, "すき"], random)
        assert recognizer.transcribe(samples, 16000).text == "さか かき すき"
        listed = recognizer.transcribe(samples, 16000, important=[HOMOPHONE], weight=1e4)
        assert listed.text == f"さか {HOMOPHONE} すき"


def test_letters_as_units_say_any_word_of_their_script_and_no_other():
    lexicon = Lexicon.of_letters(["п'ять", "한국", "नमस्ते"])
    said = lexicon.pronounce(["пять", "간", "ते", "pet"])
    sounds = {word: " ".join(own.phones) for word, [own] in said.items()}
    assert sounds == {"пять": "п я т ь", "간": "\u1100 \u1161 \u11ab", "ते": "त े"}
