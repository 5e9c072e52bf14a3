"""Reading and writing ARPA files, plain or gzipped.

Both work on blocks of lines, so that the loops over single fields are compiled.
"""

import gzip
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, get_args

import numpy as np

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.lm.assembly import Section, assemble, join
from asr.lm.fields import Fields, WordIndex, split_lines
from asr.lm.ngram import BOS, EOS, LOG_ZERO, MARKERS, Example, NgramModel, Units
from asr.saving import replacing

LN_10 = math.log(10)
BLOCK_LINES = 1 << 13
MOST_NGRAMS = 2_000_000_000  # they and their lines are numbered in 32 bits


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
    if model.examples:
        yield f"# oov-units {model.units}\n".encode()
        yield from (f"# oov {kind} {n:g} {word}\n".encode() for word, kind, n in model.examples)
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
    model = assemble(path, reader.words(), sections)
    return replace(model, examples=reader.examples, units=reader.units)


class ArpaReader:
    """Takes a file apart from top to bottom. `number` and `line` are the next line to handle."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.lines = read_lines(path)
        self.number, self.line = 0, ""
        self.ids: dict[str, int] = {}
        self.examples: list[Example] = []
        self.units: Any = NgramModel.units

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
        self.step()
        while self.line and self.line.lower() != "\\data\\":
            if self.line.startswith(("# oov ", "# oov-units ")):
                self.read_comment(self.line)
            self.step()
        if not self.line:
            raise InputError(f"{self.path}: not an ARPA file: it has no \\data\\ line")
        sizes: list[int] = []
        self.step()
        while not sizes or self.line[:1] not in ("\\", ""):
            order = len(sizes) + 1
            if not (match := re.fullmatch(rf"(?i)ngram\s+{order}\s*=\s*(\d{{1,99}})", self.line)):
                raise self.error(self.number, f'expected "ngram {order}=N", not "{self.line[:60]}"')
            sizes.append(int(match[1]))
            if sum(sizes) > MOST_NGRAMS:
                raise self.error(self.number, f"a model may have {MOST_NGRAMS:,} n-grams")
            self.step()
        return sizes

    def read_comment(self, line: str) -> None:
        """The lower layer of a hierarchical model, where other toolkits pass over it."""
        if (units := line.removeprefix("# oov-units ")) in get_args(Units):
            self.units = units
        elif match := re.fullmatch(r"# oov (\S+) (\d+\.?\d*(?:e[-+]\d\d)?) (.+)", line):
            self.examples.append(Example(match[3], match[1], float(match[2])))
        else:
            form = f'"# oov CLASS COUNT WORD" or "# oov-units {"|".join(get_args(Units))}"'
            raise self.error(self.number, f'expected {form}, not "{line[:60]}"')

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
