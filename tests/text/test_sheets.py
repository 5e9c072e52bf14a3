import pytest

from asr.errors import InputError
from asr.files import read_lines
from asr.text.important import read_important, read_sections
from asr.text.lexicon import Lexicon
from asr.text.nouns import load_nouns


def read_lexicon(path):
    return Lexicon.load(path).pronunciations


@pytest.mark.parametrize(
    "title", ["Product names\n", "Acme\n\n", "# new\nFor May:\n", "Word list\t\nby Ann\t\n\t\n"]
)
@pytest.mark.parametrize(
    ("read", "rows"),
    [
        (read_important, "Ann,2\nBob,,bobby\n"),
        (load_nouns, "ann,name\nrome,place\n"),
        (read_lexicon, "a\tAH\nan\tAE N\n"),
    ],
)
def test_a_title_needs_no_headings_to_be_left_out(tmp_path, caplog, title, read, rows):
    (tmp_path / "clean").write_text(rows)
    (tmp_path / "titled").write_text(title + rows)
    assert read(tmp_path / "titled") == read(tmp_path / "clean")
    assert "is left out, as a title" in caplog.text


@pytest.mark.parametrize("above", ["For May:\n", "```\n", "Here they are:\n\n```text\n"])
def test_a_list_of_one_column_may_have_a_title_and_fences(tmp_path, above):
    (tmp_path / "clean").write_text("Ann\nBob\n")
    (tmp_path / "titled").write_text(above + "Ann\nBob\n" + "```\n" * above.count("```"))
    assert read_important(tmp_path / "titled") == read_important(tmp_path / "clean")


def test_an_entry_that_only_reads_like_a_title_stays(tmp_path):
    (tmp_path / "list").write_text("Wish List\n\nBob\n")
    assert "Wish List" in read_sections(tmp_path / "list")[""]


def test_a_colon_may_be_a_sign_of_length(tmp_path):
    (tmp_path / "lexicon").write_text("a a:\nab a p\n")
    assert read_lexicon(tmp_path / "lexicon")["a"][0].phones == ("a:",)


def test_quoted_phones_may_hold_a_tab(tmp_path):
    (tmp_path / "lexicon").write_text('red\t"R EH\tD"\n')
    assert read_lexicon(tmp_path / "lexicon")["red"][0].phones == ("R", "EH", "D")


@pytest.mark.parametrize(
    "text",
    [
        "Ann\nBob,2\nLee,3\n",
        "Ann\n# rare\nBob,2\nLee,3\n",
        "Ann\nJo\n\nBob,2\nLee,3\n",
        "Ann\n\nBob,2\nLee,3\nJo\n",
        "Ann\n\nSmith, John\nLee, Jo\n",
        "Ann\n\n[names]\nBob,2\nLee,3\n",
    ],
)
def test_an_entry_with_no_weight_is_no_title(tmp_path, text):
    (tmp_path / "list").write_text(text)
    assert "Ann" in read_sections(tmp_path / "list")[""]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_important, 'Bo\nSiobhan,1,"shi\n\nvawn"\n'),
        (load_nouns, 'bo\n"Ann\nB.\nLee",name\n'),
        (read_lexicon, 'a\tAH\nread\t"R IY D\nR AH D\nR EH D"\n'),
        (read_lexicon, 'a\tAH\n"new\n\nyork"\tN UW Y AO R K\n'),
    ],
)
def test_a_quoted_cell_of_several_lines_is_refused(tmp_path, read, text):
    (tmp_path / "table").write_text(text)
    with pytest.raises(InputError, match=r"line 2: .* not closed until line 4"):
        read(tmp_path / "table")


def test_a_quotation_mark_may_be_a_sign_of_stress(tmp_path):
    (tmp_path / "lexicon").write_text('red\t"r E d\nabout\t@ "b aU t\nbed\t"b E d\n')
    assert read_lexicon(tmp_path / "lexicon")["bed"][0].phones == ('"b', "E", "d")


@pytest.mark.parametrize("bad", [b"caf\xe9", b"a\0"])
def test_the_line_that_is_not_utf8_is_named(tmp_path, bad):
    (tmp_path / "text").write_bytes("café\r\n\r\n".encode() * 20_000 + bad)
    with pytest.raises(InputError, match="text, line 40001: not UTF-8"):
        list(read_lines(tmp_path / "text"))
