"""sclite's markup inside a transcript: `{ a / b c / @ }` choices, and `word;tag` tags."""

import re
from sys import intern

from asr.errors import InputError
from asr.scoring.words import NOTHING, Choice, Words

_MARKUP = re.compile(r"[{}@;\\*]")
_BEFORE_TAG = re.compile(r"(?:\\;|[^;])*")
_PIECE = re.compile(r"[{}]|[^\s{}]+")
_PIECE_IN_CHOICE = re.compile(r"[{}/]|[^\s{}/]+")  # elsewhere "and/or" is one word
MAX_DEPTH = 50


class WordsBuilder:
    """Gathers words into nested choices, whichever way a format marks them."""

    def __init__(self) -> None:
        self._open: list[list[list[str | Choice]]] = [[[]]]  # the branches at each depth

    @property
    def depth(self) -> int:
        return len(self._open) - 1

    def add(self, word: str | Choice) -> None:
        self._open[-1][-1].append(word)

    def open_choice(self) -> None:
        if self.depth == MAX_DEPTH:
            raise InputError(f"alternations are nested more than {MAX_DEPTH} deep")
        self._open.append([[]])

    def next_branch(self) -> None:
        self._branches().append([])

    def close_choice(self) -> None:
        choice = Choice(tuple(map(tuple, self._branches())))
        self._open.pop()
        self.add(choice)

    def finish(self) -> Words:
        if self.depth:
            raise InputError("an alternation is never closed")
        return self._open[0][0]

    def _branches(self) -> list[list[str | Choice]]:
        if not self.depth:
            raise InputError("an alternation goes on or ends, but none was opened")
        return self._open[-1]


def split_words(text: str) -> list[str]:
    """Interned, because a large test set repeats a few thousand words millions of times."""
    return list(map(intern, text.split()))


def parse_words(text: str) -> Words:
    """The words of a trn or stm transcript."""
    if not _MARKUP.search(text):
        return split_words(text)
    builder, position, last = WordsBuilder(), 0, ""
    marks = {"{": builder.open_choice, "/": builder.next_branch, "}": builder.close_choice}
    while piece := (_PIECE_IN_CHOICE if builder.depth else _PIECE).search(text, position):
        position = piece.end()
        if piece[0] in marks and (builder.depth or piece[0] != "/"):
            if builder.depth and last in ("{", "/") and piece[0] != "{":
                # sclite drops such a branch, which is seldom what its writer meant.
                raise InputError('an alternation has an empty branch; write "@" for no word')
            marks[piece[0]]()
        else:
            builder.add(parse_word(piece[0]))
        last = piece[0]
    return builder.finish()


def parse_word(text: str) -> str | Choice:
    """A word without its tags, escapes and closing "*". "@" is no word."""
    if _MARKUP.search(text):
        text = _BEFORE_TAG.findall(text)[0].replace("\\", "")
        text = text.removesuffix("*") or text
    return NOTHING if text == "@" else intern(text)
