"""What is scored: words, choices between wordings, and when two spellings are the same word."""

import string
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Fold = Callable[[str], str]


@dataclass(frozen=True)
class Choice:
    """Wordings of which any one is right, as in `{ a / b c / @ }`. An empty branch says nothing."""

    branches: tuple["Words", ...]


Words = Sequence[str | Choice]
NOTHING = Choice(((),))

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
FOLDS: dict[str, Fold] = {
    "ignore": lambda text: unicodedata.normalize("NFC", text.lower().replace("’", "'")),
    "ascii": lambda text: text.translate(_ASCII_LOWER),
    "keep": str,
}


class Labels(dict[str, int]):
    """Numbers words as they are looked up. Spellings that fold alike share a number."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._folded: dict[str, int] = {}

    def __missing__(self, word: str) -> int:
        self[word] = self._folded.setdefault(self._fold(word), len(self._folded))
        return self[word]


def rewrite(words: Words, convert: Callable[[str], list[str]]) -> Words:
    """Pass each run of plain words through `convert`, inside choices too."""
    result: list[str | Choice] = []
    run: list[str] = []
    for word in words:
        if isinstance(word, str):
            run.append(word)
        else:
            result += convert(" ".join(run))
            result.append(Choice(tuple(rewrite(branch, convert) for branch in word.branches)))
            run = []
    return [*result, *convert(" ".join(run))]
