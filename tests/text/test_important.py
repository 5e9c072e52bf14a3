import pytest

from asr.errors import InputError
from asr.text.important import Entry, as_entries, read_important, spoken_forms


@pytest.mark.parametrize(
    "text",
    [
        "Smith, John\nOnword,2.5,on word\nApollo 11\n",
        '\ufeffWord;Weight;Sounds like\r\n"Smith, John";;\r\n;;\r\n'
        "Onword;2,5;on word\r\nApollo 11;1;\r\n",
        '# names\n"Smith, John"\n\nOnword\t2.5\ton  word\n  Apollo 11  \n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    expected = (Entry("Smith, John"), Entry("Onword", 2.5, ("on word",)), Entry("Apollo 11"))
    assert read_important(tmp_path / "list") == expected


def test_a_dialogue_state_adds_its_entries_and_weights(tmp_path):
    (path := tmp_path / "list").write_text("Ann\nBob\n[Doctor]\nBob,9\nLee\n[city]\nParis\n")
    assert as_entries(path) == ("Ann", "Bob")
    assert as_entries(path, "doctor") == ("Ann", Entry("Bob", 9), "Lee")
    with pytest.raises(InputError, match="it has doctor, city"):
        as_entries(path, "date")


@pytest.mark.parametrize(("weight", "cause"), [("2,5x", "not a number"), ("-1", "not above 0")])
def test_a_bad_weight_is_named_with_its_line(tmp_path, weight, cause):
    (tmp_path / "list").write_text(f"Ann\nBob\t{weight}\n")
    with pytest.raises(InputError, match=f'line 2: weight "{weight}" is {cause}'):
        read_important(tmp_path / "list")


def test_spoken_forms():
    found = [spoken_forms(Entry(text)) for text in ("ThinkEngine", "McDonald", "IBM", "mr")]
    assert found == [["think engine"], ["mcdonald"], ["ibm", "i b m"], ["mister"]]


def test_quoted_headings_and_repeated_entries_lose_nothing(tmp_path):
    lines = [
        "word, weight, sounds like",
        "Kaliko,5,calico",
        "Kaliko,,kah lee ko",
        '"[city]",""',
        "Rome",
    ]
    (path := tmp_path / "list").write_text("\n".join(lines))
    assert as_entries(path) == (Entry("Kaliko", 5, ("calico", "kah lee ko")),)
    assert as_entries(path, "city")[1] == "Rome"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (",Anne,2", "first column"),
        ('Anne,"1,000"', "two ways"),
        ("word,weight,status", "would be read as"),
        ("1,500", "two ways"),
        ("Bo,3", "2 already"),
        ('"Anne\nShirley",2', "not closed"),
    ],
)
def test_a_line_that_would_be_misread_is_refused(tmp_path, line, cause):
    (tmp_path / "list").write_text(f"Bo,2\n{line}\n")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        as_entries(tmp_path / "list")


def test_a_list_in_python_is_tidied_and_checked():
    assert as_entries(["Anne  Shirley\n", " Bo"]) == ("Anne Shirley", "Bo")
    assert as_entries([Entry("Kaliko", 1, "calico")]) == (Entry("Kaliko", 1, ("calico",)),)
    for bad in ({"a": "2"}, {float("nan"): 1}, [3], [("a", 1, ())]):
        with pytest.raises(InputError, match="neither text nor an entry"):
            as_entries(bad)


@pytest.mark.parametrize(
    "text",
    [
        "My names;\nExported;2 May\n;\nNames;Weights\nZoe\u0308;2,5\nBob;\nTotal;2,5\n;\n",
        'word,weight\nZoë,2.5\nBob\n"Grand total:",2\n[city]\nRome\n',
        "Zoë,2.5\n\ufeffword,weight\nBob\nTotal: 2 words\n",
    ],
)
def test_a_title_and_a_total_are_no_entries(tmp_path, text, caplog):
    (tmp_path / "list").write_bytes(text.encode())
    assert as_entries(tmp_path / "list") == (Entry("Zoë", 2.5), "Bob")
    assert "is left out" in caplog.text


def test_what_may_be_a_heading_or_a_total_is_kept_with_a_warning(tmp_path, caplog):
    (tmp_path / "list").write_text("Word\nShell\nTotal,5\n")
    assert as_entries(tmp_path / "list") == ("Word", "Shell", Entry("Total", 5))
    assert 'line 1: "Word" is read as' in caplog.text and 'line 3: "Total" is read' in caplog.text
