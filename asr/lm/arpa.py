"""Reading and writing ARPA files, plain or gzipped.

Both work on blocks of lines, so that the loops over single fields are compiled.
"""

import gzip
import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from asr.errors import InputError
from asr.files import PathLike, read_lines, replacing
from asr.lm.fields import Fields, WordIndex, split_lines
from asr.lm.ngram import BOS, EOS, LOG_ZERO, MARKERS, NgramModel, NgramTable, pack

LN_10 = math.log(10)
BLOCK_LINES = 1 << 13


class Section(NamedTuple):
    """N-grams of one order, as the file lists them."""

    ngrams: np.ndarray  # int32[n, order]
    log_probs: np.ndarray  # float32[n]; NaN for a history that the file leaves out
    log_backoffs: np.ndarray  # float32[n]
    lines: np.ndarray  # int32[n]


def write_arpa(model: NgramModel, path: PathLike) -> None:
    """Write `model`, gzipped if `path` ends in .gz. A crash leaves no half of a file."""
    with replacing(path) as temporary, open(temporary, "wb") as file:
        if str(path).lower().endswith(".gz"):
            # With no name or time in the header, equal models give equal files.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as zipped:
                zipped.writelines(format_arpa(model))
        else:
            file.writelines(format_arpa(model))


def format_arpa(model: NgramModel) -> Iterator[bytes]:
    words = np.array([word.encode() for word in model.words], object)
    yield b"\\data\\\n"
    for order, table in enumerate(model.tables, 1):
        yield b"ngram %d=%d\n" % (order, len(table))
    for order, table in enumerate(model.tables, 1):
        yield b"\n\\%d-grams:\n" % order
        has_backoffs = order < model.order
        line = b"%.6f\t" + b" ".join([b"%s"] * order) + (b"\t%.6f\n" if has_backoffs else b"\n")
        for start in range(0, len(table), BLOCK_LINES):
            block = slice(start, start + BLOCK_LINES)
            columns = [table.log_probs[block] / LN_10, words[model.ngrams(order, block)]]
            if has_backoffs:
                columns.append(table.log_backoffs[block] / LN_10)
            fields = np.column_stack(columns)
            yield line * len(fields) % tuple(fields.ravel().tolist())
    yield b"\n\\end\\\n"


def read_arpa(path: PathLike) -> NgramModel:
    """Read a model. Word ids follow the order of the 1-grams."""
    reader = ArpaReader(path)
    sizes = reader.read_header()
    sections = [reader.read_section(order, size) for order, size in enumerate(sizes, 1)]
    reader.expect("\\end\\")
    return assemble(path, reader.words(), sections)


class ArpaReader:
    """Takes a file apart from top to bottom. `number` and `line` are the next line to handle."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.lines = read_lines(path)
        self.number, self.line = 0, ""
        self.ids: dict[str, int] = {}

    def error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {number}: {cause}")

    def step(self) -> None:
        self.number, self.line = next(self.lines, (self.number, ""))

    def expect(self, heading: str) -> None:
        if not self.line:
            raise self.error(self.number, f"the file ends here, before {heading}")
        if self.line.lower() != heading:
            raise self.error(self.number, f'expected {heading}, not "{self.line[:60]}"')

    def read_header(self) -> list[int]:
        """The declared number of n-grams of each order. Anything may stand before `\\data\\`."""
        if not any(line.lower() == "\\data\\" for self.number, line in self.lines):
            raise InputError(f"{self.path}: not an ARPA file: it has no \\data\\ line")
        sizes: list[int] = []
        self.step()
        while not sizes or self.line[:1] not in ("\\", ""):
            order = len(sizes) + 1
            if not (match := re.fullmatch(rf"(?i)ngram\s+{order}\s*=\s*(\d{{1,10}})", self.line)):
                raise self.error(self.number, f'expected "ngram {order}=N", not "{self.line[:60]}"')
            sizes.append(int(match[1]))
            self.step()
        return sizes

    def read_section(self, order: int, size: int) -> Section:
        self.expect(f"\\{order}-grams:")
        heading = self.number
        blocks = [self.parse(order, numbers, lines) for numbers, lines in self.blocks()]
        section = join(blocks)
        if self.line and len(section.lines) != size:
            cause = f"{len(section.lines)} {order}-grams follow, but the header declares {size}"
            raise self.error(heading, cause)
        return section

    def blocks(self) -> Iterator[tuple[list[int], list[str]]]:
        """Line numbers and lines, up to the next heading or the end of the file."""
        while True:
            numbers: list[int] = []
            lines: list[str] = []
            for number, line in islice(self.lines, BLOCK_LINES):
                if line[0] == "\\":
                    yield numbers, lines
                    self.number, self.line = number, line
                    return
                numbers.append(number)
                lines.append(line)
            yield numbers, lines
            if not lines:
                self.line = ""
                return
            self.number = numbers[-1]

    def parse(self, order: int, numbers: list[int], lines: list[str]) -> Section:
        fields, widths = split_lines(lines)
        starts, at = widths.cumsum() - widths, np.array(numbers, np.int32)
        if (bad := (widths <= order) | (widths > order + 2)).any():
            form = f"a log probability, {order} word(s) and perhaps a back-off weight"
            raise self.error(at[bad.argmax()], f'expected {form}, not "{lines[bad.argmax()][:60]}"')
        log_probs = self.parse_logs(fields.take(starts), at, "log probability", 0)
        log_backoffs, given = np.zeros_like(log_probs), widths == order + 2
        weights = fields.take(starts[given] + order + 1)
        log_backoffs[given] = self.parse_logs(weights, at[given], "back-off weight", 99)
        words = fields.take((starts[:, None] + np.arange(1, order + 1)).ravel())
        if order == 1:
            spellings = map(words.string, range(len(lines)))
            ids = np.array([self.ids.setdefault(w, len(self.ids)) for w in spellings], np.int32)
        else:
            ids = self.index.find(words)
            self.reject(ids < 0, at.repeat(order), words, 'the word "{}" is not among the 1-grams')
        return Section(ids.reshape(-1, order), log_probs, log_backoffs, at)

    def parse_logs(self, fields: Fields, numbers: np.ndarray, name: str, limit: int) -> np.ndarray:
        """Natural logs from fields in base 10."""
        log10s = fields.numbers()
        self.reject(np.isnan(log10s), numbers, fields, name + ' "{}" is not a number')
        self.reject(log10s > limit, numbers, fields, f"{name} {{}} is above {limit}")
        return np.where(log10s < -1e30, LOG_ZERO, log10s * LN_10).astype(np.float32)

    def reject(self, bad: np.ndarray, numbers: np.ndarray, fields: Fields, cause: str) -> None:
        """Raise for the first field that is `bad`, with its line and its text."""
        if bad.any():
            first = int(bad.argmax())
            raise self.error(numbers[first], cause.format(fields.string(first)[:60]))

    @cached_property
    def index(self) -> WordIndex:
        """First used when the 1-grams are all read."""
        return WordIndex(list(self.ids))

    def words(self) -> list[str]:
        """The vocabulary, with markers such as `<UNK>` in their usual letter case."""
        words = list(self.ids)
        for marker in MARKERS:
            if marker not in words and marker.upper() in words:
                words[words.index(marker.upper())] = marker
        for marker in (BOS, EOS):
            if marker not in words:
                raise InputError(f"{self.path}: {marker} is not among the 1-grams")
        return words


def join(sections: list[Section]) -> Section:
    return Section(*map(np.concatenate, zip(*sections, strict=True)))


def assemble(path: PathLike, words: list[str], sections: list[Section]) -> NgramModel:
    """Sort the sections into tables.

    A pruned file may list an n-gram without its history. That history is added, with the
    probability that back-off gives it and a weight of 1, which changes no score.
    """
    tables: list[NgramTable] = []
    model = NgramModel(words, tables)
    while (level := len(tables)) < len(sections):
        ngrams, log_probs, log_backoffs, lines = sections[level]
        histories = model.find(ngrams[:, :-1]) if level else np.zeros(len(ngrams), np.int32)
        if (histories < 0).any():
            absent = np.unique(ngrams[histories < 0, :-1], axis=0)
            tables.pop()
            zeros = np.zeros(len(absent), np.float32)
            added = Section(absent, zeros + np.nan, zeros, zeros.astype(np.int32))
            sections[level - 1] = join([sections[level - 1], added])
            continue
        keys = pack(histories, ngrams[:, -1])
        ranking = keys.argsort(kind="stable")
        keys = keys[ranking]
        if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
            first, second = ranking[repeats[0] : repeats[0] + 2]
            ngram = " ".join(words[word] for word in ngrams[first])
            raise InputError(f'{path}, line {lines[second]}: "{ngram}" repeats line {lines[first]}')
        if (blank := np.isnan(log_probs)).any():
            weights = tables[-1].log_backoffs[histories[blank]]
            log_probs[blank] = weights + model.log_probs(ngrams[blank, 1:])
        tables.append(NgramTable(keys, log_probs[ranking], log_backoffs[ranking]))
    tables[-1].log_backoffs[:] = 0  # the top order is never a history
    return model
