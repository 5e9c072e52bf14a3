"""The one normaliser, for transcripts, language-model text, lexicons and word lists."""

import html
import re
import unicodedata
from collections.abc import Callable

from asr.text.numbers import spell_numbers

APOSTROPHES = "'’‘‛ʼ`´′＇"
TITLES = {"mr": "mister", "mrs": "missus"}  # "dr" and "st" can each be read in two ways
MARKER = re.compile(r"<[^\s<>]+>|\[[^\[\]]*\]|\{[^{}]*\}")

_ENTITY = re.compile(r"&#?\w{1,10};")
_NOT_PLAIN = re.compile(r"[^a-z'\s]").search
_LOOSE_APOSTROPHES = re.compile(r"'(?:'+|(?!\S)|(?<!\S'))")


def normalise(text: str) -> list[str]:
    """The spoken words of `text`: lower case, without punctuation, with numbers spelt out.

    A word holds letters of any script, their combining marks, and apostrophes between them.
    Markers (`<unk>`, `[noise]`, `{breath}`) are dropped. A second pass changes nothing.
    """
    plain = text.lower()
    if _NOT_PLAIN(plain):
        plain = " ".join(map(_from_first_letter, _split(text)))
    words = (_LOOSE_APOSTROPHES.sub(" ", plain) if "'" in plain else plain).split()
    return [TITLES.get(word, word) for word in words] if "mr" in plain else words


def fold(text: str) -> str:
    """One spelling for each letter: lower case, Unicode's NFKC form and straight apostrophes."""
    if text.isascii():
        return text.lower().replace("`", "'")
    composed = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    lower = composed.translate(_TYPOGRAPHY).replace("İ", "i").lower()
    return unicodedata.normalize("NFC", lower)


def composed(text: str) -> str:
    """With each accent joined to its letter, and otherwise as it is written."""
    return unicodedata.normalize("NFC", text)


def _split(text: str) -> list[str]:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0].lower()), text)
    spoken = spell_numbers(MARKER.sub(" ", fold(text))).replace("&", " and ")
    return _LOOSE_APOSTROPHES.sub(" ", spoken.translate(_WORD_CHARACTERS)).split()


def _from_first_letter(piece: str) -> str:
    """Drop the marks that sat on a character which is gone."""
    start = 0
    while start < len(piece) and not piece[start].isalpha():
        start += 1
    return piece[start:]


class _Table(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self.rule(chr(code)))


def _plain_typography(character: str) -> str:
    """Settle what NFKC would glue to its neighbour: "1½" is not "11/2", nor "Acme™" "acmetm"."""
    category = unicodedata.category(character)
    if character in APOSTROPHES:
        return "'"
    if category == "So" or character == "\N{ZERO WIDTH SPACE}":
        return " "
    if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    return f" {character} " if category == "No" else character


def _word_character(character: str) -> str:
    return character if character == "'" or unicodedata.category(character)[0] in "LM" else " "


_TYPOGRAPHY = _Table(_plain_typography)
_WORD_CHARACTERS = _Table(_word_character)
