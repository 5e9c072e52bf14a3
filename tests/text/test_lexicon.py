import pytest

from asr.errors import InputError
from asr.text.lexicon import Lexicon, Pronunciation


def said(phones, probability=1.0):
    return Pronunciation(tuple(phones.split()), probability)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "lexicon.txt").write_bytes(text.encode())
        return Lexicon.load(tmp_path / "lexicon.txt", **options)

    return load


def test_the_default_is_cmudict_with_stress():
    lexicon = Lexicon.load()
    assert lexicon.pronunciations["read"] == (said("R EH1 D"), said("R IY1 D"))
    assert len(lexicon.phones) == 69
    assert lexicon.phones[:2] == ("AA0", "AA1")


@pytest.mark.parametrize(
    "text",
    [
        "a AH\na EY\nit's IH T S\n",
        ";;; a comment\nA  AH\nA(2)  EY # the letter\nIT’S  IH T S",
        "\ufeffa\tAH\r\n\r\na\tEY\r\na\tAH\r\nit's\tIH T S\r\n",
        '"a"\t"AH"\n"a"\t"EY"\n"it\'s"\t"IH T S"\n',
        "a 1 AH\na 1 EY\nit's 1 IH T S\n",
        "!SIL SIL\n<unk> SPN\n[noise] NSN\na AH\na EY\nit's IH T S\nx-ray EH K S\nnew york\tN UW\n",
    ],
)
def test_the_usual_forms_give_the_same_lexicon(load, text):
    lexicon = load(text)
    assert lexicon.pronunciations == {"a": (said("AH"), said("EY")), "it's": (said("IH T S"),)}
    assert lexicon.phones == ("AH", "EY", "IH", "S", "T")


def test_probabilities_are_read_in_each_spelling(load):
    lexicon = load("a 1 AH\na 0,5 EY\nb 1e-05 B IY\nc 0.25 0.1 1.2 0.9 S IY\ne IY\n")
    assert lexicon.pronunciations == {
        "a": (said("AH"), said("EY", 0.5)),
        "b": (said("B IY", 1e-5),),
        "c": (Pronunciation(("S", "IY"), 0.25, pause=0.1),),
        "e": (said("IY"),),
    }


def test_a_digit_can_be_a_phone(load):
    assert load("eux 2\noeuf 9 f\nan a~\n").pronunciations["oeuf"] == (said("9 f"),)


def test_a_punctuated_entry_serves_only_a_word_that_has_none_of_its_own(load):
    lexicon = load("in. IH N CH\nin IH N\ngoin' G OW IH N\n")
    assert lexicon.pronunciations == {"in": (said("IH N"),), "goin": (said("G OW IH N"),)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a AH\n\nb\n", 'line 3: "b" has no phones'),
        ("a 1.0 AH\nb 1.5 B\n", 'line 2: probability "1.5"'),
        ("a 1.0 AH\nb 0 B\n", 'line 2: probability "0"'),
        ("a 1.0 AH\nb n/a B\n", 'line 2: probability "n/a"'),
        ("be,B IY\n", "line 1: put a space or a tab"),
        ("\n", "holds no words"),
    ],
)
def test_a_broken_line_is_named(load, text, message):
    with pytest.raises(InputError, match=f"lexicon.txt.*{message}"):
        load(text)


def test_an_unknown_phone_is_named_with_its_line(load):
    with pytest.raises(InputError, match=r'lexicon\.txt, line 2: unknown phone "IY"'):
        load("a AH\nbe B IY\n", phones=["AH", "B"])


@pytest.mark.parametrize("text", ["a AH\na EY\né EY\n", "a 1.0 AH\na 1e-05 EY\né 0.3 EY\n"])
def test_saving_loses_nothing(load, tmp_path, text):
    load(text).save(tmp_path / "saved.txt")
    assert (tmp_path / "saved.txt").read_text(encoding="utf-8") == text


def test_listed_words_need_no_spelling_model(load, monkeypatch):
    monkeypatch.delattr("asr.text.spelling.SpellingModel")
    assert load("a AH\na EY\n").pronounce(["a"]) == {"a": (said("AH"), said("EY"))}


def test_accents_are_folded_and_unknown_letters_leave_a_word_out(load):
    lexicon = load("cafe K AE F EY\ncase K EY S\nmass M AE S\n")
    assert lexicon.pronounce(["café", "maß", "кафе", "cax", "", "'"]) == {
        "café": (said("K AE F EY"),),
        "maß": (said("M AE S"),),
    }


def test_a_possessive_keeps_its_stem_and_takes_the_ending_that_suits_it(load):
    lexicon = load(
        "cat K AE T\ncat's K AE T S\nfox F AA K S\nfox's F AA K S IH Z\n"
        "yacht Y AA T\nroute R UW T\nroute R AW T\nalice AE L IH S\n"
    )
    assert lexicon.pronounce(["yacht's", "route's", "alice's"]) == {
        "yacht's": (said("Y AA T S"),),
        "route's": (said("R UW T S"), said("R AW T S")),
        "alice's": (said("AE L IH S IH Z"),),
    }


def test_a_spreadsheets_title_headings_and_total_are_no_words(tmp_path):
    (tmp_path / "a").write_text("My lexicon\nWord\tPronunciation\ngo\tG OW\nTotal\t1\n")
    assert Lexicon.load(tmp_path / "a").phones == ("G", "OW")
    (tmp_path / "a").write_text("go 3 4\ntotal 1 2\n")
    assert list(Lexicon.load(tmp_path / "a").pronunciations) == ["go", "total"]


@pytest.mark.parametrize("headings", ["Phones\tWord", "word\tpronunciation\tremarks"])
def test_columns_that_would_be_misread_are_refused(load, headings):
    with pytest.raises(InputError, match="line 1: keep two columns"):
        load(f"{headings}\ngo\tG OW\n")
