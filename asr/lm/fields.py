"""Cutting lines into fields, and reading those as numbers or word ids, many at a time.

This is NumPy and not compiled loops because a million n-grams are read before Numba has loaded.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from asr.lm.hashing import KeyIndex

TAB, NEWLINE, RETURN, SPACE, MINUS, POINT, ZERO = b"\t\n\r -.0"
# What else `str.split` and `str.strip` take for white space.
RARE_SPACES = "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
RARE_SPACES += "".join(map(chr, range(0x2000, 0x200B)))
MAX_DIGITS = 18  # what an int64 holds
KEY_BYTES = 16
KEY_MASKS = (255 * np.tri(KEY_BYTES + 1, KEY_BYTES, -1, np.uint8)).view(np.int64)  # by length


class Fields(NamedTuple):
    """Field i is `text[starts[i]:ends[i]]`."""

    text: bytes  # UTF-8 lines, after a newline and before `KEY_BYTES` of padding
    starts: np.ndarray  # int64[n]
    ends: np.ndarray  # int64[n]

    def take(self, indices: np.ndarray) -> "Fields":
        return Fields(self.text, self.starts.take(indices), self.ends.take(indices))

    def strings(self) -> list[str]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.text[start:end].decode() for start, end in spans]

    def string(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]].decode()

    def numbers(self) -> np.ndarray:
        """float64[n], with NaN for a field that is not a number."""
        numbers = self.decimals()
        for index in np.flatnonzero(np.isnan(numbers)).tolist():
            with suppress(ValueError):
                numbers[index] = float(self.string(index))
        return numbers

    def decimals(self) -> np.ndarray:
        """The value of each field of the plain form -12.345, and NaN for any other."""
        text = np.frombuffer(self.text, np.uint8)
        negative = text.take(self.starts) == MINUS
        starts = self.starts + negative
        lengths = self.ends - starts
        places = np.arange(min(lengths.max(initial=0), MAX_DIGITS))[:, None]
        # Row k has the byte at place k of every field.
        characters, inside = text.take(starts + places, mode="clip"), places < lengths
        digits = characters - np.uint8(ZERO)
        is_digit, is_point = inside & (digits < 10), inside & (characters == POINT)
        whole = np.zeros(len(starts), np.int64)
        for factor, digit in zip(1 + np.uint8(9) * is_digit, digits * is_digit, strict=True):
            whole *= factor
            whole += digit
        count, points = is_digit.sum(0, np.uint8), is_point.sum(0, np.uint8)
        after_point = (is_point * (count - places.astype(np.uint8))).sum(0, np.uint8)
        scales = (10 ** np.arange(MAX_DIGITS + 1)).take(after_point, mode="clip")
        plain = (count + points == lengths) & (count > 0) & (points < 2)
        return np.where(plain, np.where(negative, -1.0, 1.0) * whole / scales, np.nan)

    def keys(self) -> np.ndarray:
        """The first `KEY_BYTES` of each field, filled up with zeros, as int64[2, n]."""
        size = len(self.text) - KEY_BYTES + 1
        windows = np.ndarray(size, f"V{KEY_BYTES}", self.text, strides=1)
        keys = windows[self.starts].view(np.int64).reshape(-1, 2)
        keys &= KEY_MASKS.take(self.ends - self.starts, axis=0, mode="clip")
        return keys.T


class Lines(NamedTuple):
    """The fields of some lines, in order."""

    fields: Fields
    widths: np.ndarray  # int64[lines]: how many of the fields each has

    def strings(self) -> list[str]:
        return self.fields.text.decode().split("\n")[1:-1]


def split_lines(lines: bytes) -> Lines:
    """Each ends in a newline. Only ASCII white space divides fields."""
    padded = b"".join([b"\n", lines, bytes(KEY_BYTES)])
    text = np.frombuffer(padded, np.uint8)
    gaps = np.flatnonzero((text == SPACE) | (text - np.uint8(TAB) <= RETURN - TAB))
    breaks = np.flatnonzero(text.take(gaps) == NEWLINE)
    starts, ends = gaps[:-1] + 1, gaps[1:]
    if len(empty := np.flatnonzero(starts == ends)):
        starts, ends = np.delete(starts, empty), np.delete(ends, empty)
        breaks -= empty.searchsorted(breaks)
    return Lines(Fields(padded, starts, ends), np.diff(breaks))


def join_words(lines: Sequence[Sequence[str]]) -> Lines:
    """Each word is one field, whatever it holds."""
    widths = np.fromiter(map(len, lines), np.int64)
    sizes = np.fromiter(map(len, map(str.encode, chain.from_iterable(lines))), np.int64)
    ends = (sizes + 1).cumsum() + np.arange(len(lines)).repeat(widths)
    text = "".join(" ".join([*words, "\n"]) for words in lines)
    return Lines(Fields(b"\n" + text.encode() + bytes(KEY_BYTES), ends - sizes, ends), widths)


class WordIndex:
    """Finds the ids of fields. A word that is too long for a key is looked up by its spelling."""

    def __init__(self, ids: Mapping[str, int]) -> None:
        self.ids = ids
        words, _ = join_words([list(ids)])
        short = np.flatnonzero(words.ends - words.starts < KEY_BYTES)
        self.index = KeyIndex(*words.take(short).keys().copy())
        self.short_ids = np.append(np.fromiter(ids.values(), np.int32)[short], np.int32(-1))

    def find(self, fields: Fields) -> np.ndarray:
        """int32[n], with −1 for a field that is not one of the words."""
        found = self.short_ids.take(self.index.find(*fields.keys()))
        long = np.flatnonzero(fields.ends - fields.starts >= KEY_BYTES)
        found[long] = [self.ids.get(word, -1) for word in fields.take(long).strings()]
        return found
