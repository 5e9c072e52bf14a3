import pytest

from asr.errors import InputError
from asr.models.lexicons import CachedLexicon
from asr.text.lexicon import Lexicon

TEXT = "ab 0.5 0.2 A B\nab 1.0 A\nba 1.0 B A\nab's 1.0 A B S\nbé 1.0 B E\n"
PHONES, WORDS = ("A", "B", "E", "S"), ["ab", "bé", "abba", "bab's", "x"]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (path := tmp_path / "lexicon.txt").write_bytes(TEXT.encode())
    return path


def test_the_file_is_parsed_and_its_spelling_learnt_only_once(path, monkeypatch):
    expected = Lexicon.load(path).pronounce(WORDS)
    assert CachedLexicon(path, PHONES).pronounce(WORDS) == expected
    monkeypatch.delattr(Lexicon, "load")
    monkeypatch.delattr(Lexicon, "learn_spelling")
    assert CachedLexicon(path, PHONES).pronounce(WORDS) == expected


def test_an_edit_counts_and_a_wrong_one_is_named(path):
    CachedLexicon(path, PHONES)
    path.write_text("ab S\n")
    assert CachedLexicon(path, PHONES).pronounce(["ab"])["ab"][0].phones == ("S",)
    path.write_text("ab Q\n")
    with pytest.raises(InputError, match='line 1: unknown phone "Q"'):
        CachedLexicon(path, PHONES)


def test_a_cache_that_cannot_be_written_is_done_without(path):
    path.with_name("cache").touch()
    assert CachedLexicon(path, PHONES).pronounce(WORDS) == Lexicon.load(path).pronounce(WORDS)
