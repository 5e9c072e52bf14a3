import gzip

import pytest

from asr.errors import InputError
from asr.scoring import Choice
from asr.scoring.formats import detect_format
from asr.scoring.markup import parse_words
from asr.scoring.pairing import read_transcripts
from asr.scoring.words import NOTHING, rewrite

SAMPLES = {
    "kaldi": "u1 a b\nu2 room 10 20 (laughs)\nu3\n",
    "trn": ";; a comment\na b (u1)\n(u2)\n",
    "stm": "r A ann 0 2 <o,f> a b\nr A 1234 2 4 c\n",
    "ctm": "r A 0.5 0.2 a 0.9\nr A 2.5 0.2 7\n",
}


@pytest.fixture
def read(tmp_path):
    def read(reference, hypothesis, suffixes=("txt", "txt"), **options):
        paths = tmp_path / f"ref.{suffixes[0]}", tmp_path / f"hyp.{suffixes[1]}"
        for path, text in zip(paths, (reference, hypothesis), strict=True):
            path.write_bytes(text.encode())
        return read_transcripts(*paths, **options)

    return read


@pytest.mark.parametrize("form", SAMPLES)
def test_format_is_found_from_the_content(tmp_path, form):
    (tmp_path / "text.gz").write_bytes(gzip.compress(SAMPLES[form].encode()))
    assert detect_format(tmp_path / "text.gz") == form


def test_a_named_format_overrides_the_content(read):
    found = read("u1 ha (laughs)", "u1 ha", reference_format="kaldi")
    assert found.references == {"u1": ["ha", "(laughs)"]}


@pytest.mark.parametrize(
    ("said", "heard"), [("kaldi", "kaldi"), ("trn", "trn"), ("stm", "ctm"), ("ctm", "ctm")]
)
def test_bom_crlf_tabs_and_blank_lines_change_nothing(read, said, heard):
    clean = SAMPLES[said], SAMPLES[heard]
    saved = ["\ufeff" + text.replace(" ", "\t").replace("\n", " \r\n\r\n") for text in clean]
    assert read(*saved) == read(*clean)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a { b c / @ } d", ["a", Choice((("b", "c"), (NOTHING,))), "d"]),
        ("{a/{b/c}}", [Choice((("a",), (Choice((("b",), ("c",))),)))]),
        ("and/or / {a} e@f", ["and/or", "/", Choice((("a",),)), "e@f"]),
        (r"a;tag b\;c;;tag d*", ["a", "b;c", "d"]),
    ],
)
def test_markup_is_parsed(text, words):
    assert parse_words(text) == words


def test_rewriting_reaches_into_choices_and_keeps_their_place():
    found = rewrite(parse_words("a-b { c-d / e } f"), lambda text: text.replace("-", " ").split())
    assert found == ["a", "b", Choice((["c", "d"], ["e"])), "f"]


def test_kaldi_text_has_no_markup(read):
    assert read("u {breath} @ a;b", "").references == {"u": ["{breath}", "@", "a;b"]}


def test_ids_match_across_case_only_where_that_is_unambiguous(read):
    found = read("U1 a\nab b\nAB c\nxy d\nXY e", "u1 a\nAB c\nab b\nXy d")
    assert found.hypotheses == {"U1": ["a"], "AB": ["c"], "ab": ["b"], "Xy": ["d"]}


def test_words_go_to_the_segment_that_ends_after_their_middle(read):
    stm = "r a x 1 2 a\nr a x 3 4 IGNORE_TIME_SEGMENT_IN_SCORING\nr a Y 5 6 b\nq a x 0 1 c"
    ctm = "R A 0 0.2 early\nR A 1.8 0.2 in\nR A 3.5 0.2 ignored\nR A 4.5 0.2 gap\nR A 9 1 late"
    found = read(stm, ctm)
    assert list(found.hypotheses.values()) == [["early", "in"], ["gap", "late"]]
    assert list(found.speakers.values()) == ["x", "y", "x"]
    assert found.references.keys() - found.hypotheses.keys() == {"q-a-000-0.00"}


def test_a_channel_that_the_reference_lacks_is_kept_as_an_extra(read):
    assert read("r a x 0 1 a", "r b 0 1 a").hypotheses == {"r-b": ["a"]}


def test_jumbled_lines_are_sorted_but_slightly_inexact_times_are_not(read):
    found = read("r a x 5 20 c\nr a x 0 5 a b", "r a 10 1 c\nr a 1 1 a\nr a 2 1 b")
    assert list(found.hypotheses.values()) == [["a", "b"], ["c"]]
    found = read("r a x 0 5 a b", "r a 1.1 0.1 a\nr a 1.0 0.5 b")
    assert list(found.hypotheses.values()) == [["a", "b"]]


def test_a_ctm_alternation_stays_whole_in_the_segment_of_its_last_word(read):
    lines = ["* * <ALT_BEGIN>", "1 0.2 a", "3 0.2 b", "* * <ALT>", "* * <ALT_END>"]
    found = read("r a x 0 2 a\nr a x 2 4 b", "".join(f"r a {line}\n" for line in lines))
    assert list(found.hypotheses.values()) == [[], [Choice((("a", "b"), ()))]]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("txt", "u1 a\n\nu1 b", 'line 3: id "u1" is already on line 1'),
        ("txt", "a (u1)\nb (u2)\nc", "line 3: expected the utterance id in parentheses"),
        ("txt", "id\ttext\nu1\ta", "line 1: this looks like a header row"),
        ("txt", "u1,a b\nu2,c", "looks like CSV or JSON"),
        ("txt", "My calls\nu1;a b\nu2;c", "looks like CSV or JSON"),
        ("txt", "My calls\nid\ttext\nu1\ta", "line 2: this looks like a header row"),
        ("txt", "u1\nu2", "no words to score against"),
        ("trn", "a { b / c (u1)", "line 1: an alternation is never closed"),
        ("trn", "a } (u1)", "line 1: .* none was opened"),
        ("trn", "{ a / } (u1)", "line 1: an alternation has an empty branch"),
        ("trn", "{ " * 2000 + "(u1)", "line 1: alternations are nested more than"),
        ("stm", "r a x 0,5 2 a", 'line 1: start "0,5" is not a number'),
        ("stm", "r a x 0 nan a", 'line 1: end "nan" is not a number'),
        ("stm", "r a x 3 2 a", "line 1: the end, 2, is before the start, 3"),
        ("stm", "r a x 0", "line 1: expected recording"),
        ("stm", "r a x 0 2 a\nr A x 0.0 2 b", "line 2: this segment is already on line 1"),
        ("ctm", "r a 0 1 new york", 'line 1: confidence "york" is not a number'),
        ("ctm", "r a 0 1", "line 1: expected recording"),
        ("ctm", "r a 0 1 a\nr a * * <ALT_BEGIN>\nr a 1 1 b", "line 2: <ALT_BEGIN> has no"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_input_is_named_by_file_line_and_cause(read, suffix, text, message):
    other = "ctm" if suffix in ("stm", "ctm") else "txt"
    with pytest.raises(InputError, match=rf"ref\.{suffix}[,:] {message}"):
        read(text, "", (suffix, other))


def test_formats_that_cannot_be_paired_are_named(read):
    with pytest.raises(InputError, match=r"read as kaldi\) cannot be scored against .* as stm"):
        read(SAMPLES["stm"], SAMPLES["kaldi"])


def test_a_spreadsheets_quotes_and_decomposed_ids_change_nothing(read):
    found = read('zoë\t"a, ""b"""', "zoe\u0308 a")
    assert (found.references, found.hypotheses) == ({"zoë": ["a,", '"b"']}, {"zoë": ["a"]})
