"""Cutting lines into fields, and reading those as numbers or word ids, in compiled loops."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from asr.compiling import njit

TAB, NEWLINE, RETURN, SPACE, MINUS, POINT, ZERO = b"\t\n\r -.0"
MAX_DIGITS = 18  # what an int64 holds


class Fields(NamedTuple):
    """Field i is `text[starts[i]:ends[i]]`."""

    text: np.ndarray  # uint8, UTF-8
    starts: np.ndarray  # int64[n]
    ends: np.ndarray  # int64[n]

    def take(self, indices: np.ndarray) -> "Fields":
        return Fields(self.text, self.starts[indices], self.ends[indices])

    def string(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]].tobytes().decode()

    def numbers(self) -> np.ndarray:
        """float64[n], with NaN for a field that is not a number."""
        numbers = parse_decimals(self)
        for index in np.flatnonzero(np.isnan(numbers)).tolist():
            with suppress(ValueError):
                numbers[index] = float(self.string(index))
        return numbers


def split_lines(lines: list[str]) -> tuple[Fields, np.ndarray]:
    """All the fields, and how many each line has. Only ASCII white space divides fields."""
    text = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
    starts, ends, widths = find_fields(text, len(lines))
    return Fields(text, starts, ends), widths


class WordIndex:
    """Finds the position of fields in a list of distinct words."""

    def __init__(self, words: list[str]) -> None:
        self.words, _ = split_lines(words)
        self.table = np.full(4 << len(words).bit_length(), -1, np.int32)
        probe(self.table, self.words, self.words, True)

    def find(self, fields: Fields) -> np.ndarray:
        """int32[n], with −1 for a field that is not in the list."""
        return probe(self.table, self.words, fields, False)


@njit(cache=True)
def find_fields(text: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, ends = np.empty(len(text) // 2, np.int64), np.empty(len(text) // 2, np.int64)
    widths = np.zeros(lines, np.int64)
    start = count = line = 0
    for position, byte in enumerate(text):
        if byte == SPACE or TAB <= byte <= RETURN:
            if start < position:
                starts[count], ends[count] = start, position
                count += 1
                widths[line] += 1
            start = position + 1
            line += byte == NEWLINE
    return starts[:count], ends[:count], widths


@njit(cache=True)
def parse_decimals(fields: Fields) -> np.ndarray:
    """The value of each field of the plain form -12.345, and NaN for any other."""
    text, starts, ends = fields
    numbers = np.full(len(starts), math.nan)
    for index in range(len(starts)):
        negative = text[starts[index]] == MINUS
        whole = digits = 0
        scale, fraction = -1.0 if negative else 1.0, False
        for position in range(starts[index] + negative, ends[index]):
            byte = text[position]
            if byte == POINT and not fraction:
                fraction = True
            elif ZERO <= byte <= ZERO + 9 and digits < MAX_DIGITS:
                whole, digits = 10 * whole + byte - ZERO, digits + 1
                scale *= 10 if fraction else 1
            else:
                digits = 0
                break
        if digits:
            numbers[index] = whole / scale
    return numbers


@njit(cache=True)
def probe(table: np.ndarray, words: Fields, fields: Fields, insert: bool) -> np.ndarray:
    """Look `fields` up in an open-addressed table of indices into `words`, which is never full."""
    text, starts, ends = fields
    word_text, word_starts, word_ends = words
    found, mask = np.empty(len(starts), np.int32), len(table) - 1
    for index in range(len(starts)):
        start, length, code = starts[index], ends[index] - starts[index], 0
        for position in range(start, start + length):
            code = ((code ^ text[position]) * 16777619) & 0xFFFFFFFF
        slot = (code ^ (code >> 15)) & mask
        while table[slot] >= 0:
            word = table[slot]
            if word_ends[word] - word_starts[word] == length:
                same = 0
                while same < length and text[start + same] == word_text[word_starts[word] + same]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & mask
        if insert:
            table[slot] = index
        found[index] = table[slot]
    return found
