"""Reading and writing ARPA files, plain or gzipped.

Both work on blocks of lines, so that NumPy loops over the single fields.
"""

import gzip
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.lm.assembly import Section, assemble, join
from asr.lm.fields import Fields, WordIndex, split_lines
from asr.lm.ngram import BOS, EOS, LOG_ZERO, MARKERS, Example, NgramModel, Units
from asr.lm.passages import Passages
from asr.saving import replacing
from asr.threads import in_threads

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
    spaced = words + b" "
    if model.examples:
        yield f"# oov-units {model.units}\n".encode()
        yield from (f"# oov {kind} {n:g} {word}\n".encode() for word, kind, n in model.examples)
    yield b"\\data\\\n"
    for order, table in enumerate(model.tables, 1):
        yield b"ngram %d=%d\n" % (order, len(table))
    for order, table in enumerate(model.tables, 1):
        yield b"\n\\%d-grams:\n" % order
        has_backoffs = order < model.order
        spellings = [*[spaced] * (order - 1), words + (b"\t" if has_backoffs else b"\n")]
        for start in range(0, len(table), BLOCK_LINES):
            block = slice(start, start + BLOCK_LINES)
            columns = format_logs(table.log_probs[block], b"\t")
            columns += map(np.take, spellings, model.ngrams(order, block).T)
            if has_backoffs:
                columns += format_logs(table.log_backoffs[block], b"\n")
            yield b"".join(np.column_stack(columns).ravel().tolist())
    yield b"\n\\end\\\n"


def format_logs(logs: np.ndarray, ending: bytes) -> list[np.ndarray]:
    """Natural logs in base 10, as "%.6f" and the `ending`, in two columns of bytes objects."""
    log10s = (logs / LN_10).astype(np.float64)
    millionths = np.rint(np.abs(log10s) * 1e6)  # for a float32, the product is exact
    usual = millionths < 1e7
    upper, lower = np.divmod(np.where(usual, millionths, 0).astype(np.int32), 1000)
    heads, tails = numerals(ending)
    columns = [heads.take(upper + 10_000 * np.signbit(log10s)), tails.take(lower)]
    columns[0][~usual], columns[1][~usual] = [b"%.6f" % own for own in log10s[~usual]], ending
    return columns


@cache
def numerals(ending: bytes) -> tuple[np.ndarray, np.ndarray]:
    """0.000 to 9.999 and then their negatives; 000 to 999 with the `ending`."""
    digits = np.array([b"%03d" % number for number in range(1000)], object)
    units = np.array([b"%s%d." % (sign, n) for sign in (b"", b"-") for n in range(10)], object)
    return np.add.outer(units, digits).ravel(), digits + ending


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
        self.lines = Passages(path)
        self.number, self.line = 0, ""
        self.ids: dict[str, int] = {}
        self.index = WordIndex(self.ids)
        self.examples: list[Example] = []
        self.units: Any = NgramModel.units

    def error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {number}: {cause}")

    def step(self) -> None:
        self.line = self.lines.next_line()
        self.number = self.lines.number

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
        blocks = self.lines.up_to_heading()
        parse = partial(self.parse, order)
        # The 1-grams are numbered as they come.
        parsed = list(map(parse, blocks) if order == 1 else in_threads(parse, blocks))
        section = join(parsed or [parse((heading, b""))])
        if order == 1:
            self.index = WordIndex(self.ids)
        self.step()
        if self.line and len(section.lines) != size:
            cause = f"{len(section.lines)} {order}-grams follow, but the header declares {size}"
            raise self.error(heading, cause)
        return section

    def parse(self, order: int, block: tuple[int, bytes]) -> Section:
        """`block` has the number of its first line, and the lines."""
        first, lines = block
        fields, widths = split_lines(lines)
        filled = np.flatnonzero(widths)
        widths, at = widths[filled], (first + filled).astype(np.int32)
        starts = widths.cumsum() - widths
        if (bad := (widths <= order) | (widths > order + 2)).any():
            form = f"a log probability, {order} word(s) and perhaps a back-off weight"
            line = lines.split(b"\n")[filled[bad.argmax()]].decode().strip()
            raise self.error(at[bad.argmax()], f'expected {form}, not "{line[:60]}"')
        log_probs = self.parse_logs(fields.take(starts), at, "log probability", 0)
        log_backoffs, given = np.zeros_like(log_probs), widths == order + 2
        weights = fields.take(starts[given] + order + 1)
        log_backoffs[given] = self.parse_logs(weights, at[given], "back-off weight", 99)
        words = fields.take((starts[:, None] + np.arange(1, order + 1)).ravel())
        if order == 1:
            spellings = words.strings()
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
