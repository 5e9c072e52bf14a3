"""Reading language-model text, one sentence a line, and vocabulary lists."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.lm.ngram import BOS, EOS, MARKERS, UNK
from asr.progress import track
from asr.text.normalise import composed, normalise

T = TypeVar("T")

# As in an ARPA file, only ASCII white space divides words: a no-break space may lie inside one.
WORD = re.compile(r"\S(?:[^\t-\r ]*\S)?")
TOKEN = re.compile(r"(<[\w\u0300-\u036f\u3099\u309a-]+>)")  # with decomposed accents
COLUMNS = re.compile(r'[^\W\d]"?[,;|]"?\w')


def read_sentences(
    paths: PathLike | Iterable[PathLike], as_is: bool = False, tokens: Collection[str] = ()
) -> Iterator[list[str]]:
    """The words of each line of UTF-8 or gzipped files, normalised unless `as_is`.

    Lines without words are left out, and so are `<s>` and `</s>` around a line. With the `tokens`
    of classes, those are kept, and any other is refused.
    """

    def split(line: str, path: PathLike, number: int) -> list[str]:
        if tokens and "<" in line:
            return with_tokens(line, as_is, tokens, f"{path}, line {number}")
        return split_words(line, as_is)

    return read_each(paths, split)


def read_unsplit(paths: PathLike | Iterable[PathLike]) -> Iterator[str]:
    """The sentences as they are, each as one string with spaces between its words."""
    return read_each(paths, lambda line, *_: spaced(line))


def read_each(
    paths: PathLike | Iterable[PathLike], convert: Callable[[str, PathLike, int], T]
) -> Iterator[T]:
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        empty = True
        for number, line in track(read_lines(path), f"reading {path}"):
            if "<" in line:
                line = strip_markers(line, f"{path}, line {number}")
            if sentence := convert(line, path, number):
                empty = False
                yield sentence
        if empty:
            raise InputError(f"{path}: no words")


def read_vocabulary(path: PathLike, as_is: bool = False) -> set[str]:
    """The words of a list with one on each line, normalised unless `as_is`."""
    vocabulary: set[str] = set()
    lines, tabular = 0, []
    for number, line in read_lines(path):
        lines += 1
        if COLUMNS.search(line):
            tabular.append(number)
        if len(WORD.findall(line)) > 1:
            raise InputError(f'{path}, line {number}: expected one word, not "{line[:60]}"')
        if line.lower() not in MARKERS:
            vocabulary.update(split_words(line, as_is))
    if 2 * len(tabular) > lines and not as_is:
        raise InputError(f"{path}, line {tabular[0]}: has several columns; keep only the words")
    if not vocabulary:
        raise InputError(f"{path}: no words")
    return vocabulary


def spaced(line: str) -> str:
    """With only spaces between its words. No other white space is printable."""
    return line if line.isprintable() else " ".join(WORD.findall(line))


def split_words(line: str, as_is: bool = False) -> list[str]:
    """`<unk>` stays what it is, in either mode."""
    if as_is:
        return line.split() if line.isprintable() else WORD.findall(line)
    first, *rest = line.split(UNK)
    words = normalise(first)
    for part in rest:
        words = [*words, UNK, *normalise(part)]
    return words


def with_tokens(line: str, as_is: bool, tokens: Collection[str], place: str) -> list[str]:
    parts = TOKEN.split(line)
    words = split_words(parts[0], as_is)
    for written, text in zip(parts[1::2], parts[2::2], strict=True):
        token = composed(written.lower())
        if token not in tokens and token != UNK:
            raise InputError(f"{place}: {token} is not one of the classes {', '.join(tokens)}")
        words += [token, *split_words(text, as_is)]
    return words


def strip_markers(line: str, place: str) -> str:
    words = [word.lower() if word.lower() in MARKERS else word for word in WORD.findall(line)]
    words = words[words[0] == BOS : len(words) - (words[-1] == EOS)]
    if BOS in words or EOS in words:
        raise InputError(f"{place}: {BOS} or {EOS} inside a line; put one sentence on each line")
    return " ".join(words)
