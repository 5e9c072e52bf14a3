"""Readers for Kaldi text, utt2spk, trn, stm and ctm, and the choice between them."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.scoring.markup import WordsBuilder, parse_word, parse_words, split_words
from asr.scoring.words import Choice, Words
from asr.text.normalise import composed
from asr.text.sheets import TITLE_LINES

T = TypeVar("T")
Channel = tuple[str, str]  # recording and channel, in lower case

MAX_STEP_BACK = 1.0  # seconds

_TIME = r"[-+]?[\d.]+(?:e[-+]?\d+)?"
_SHAPES = {
    "ctm": re.compile(rf"(\S+\s+){{2}}({_TIME}\s+|\*\s+){{2}}\S+(\s+({_TIME}|NA)(\s.*)?)?"),
    "stm": re.compile(rf"(\S+\s+){{3}}{_TIME}\s+{_TIME}(\s.*)?"),
    "trn": re.compile(r".*\(\s*[^\s()]+\s*\)"),
}
_HEADER = re.compile(r"(utt\w*|id)\s+(text|transcript\w*|speaker\w*|spk\w*)", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(\S+\t)"([^"]*(?:""[^"]*)*)"')
_IGNORED = re.compile(r"IGNORE_?TIME_?SEGMENT_?IN_?SCORING", re.IGNORECASE)


class Segment(NamedTuple):
    """A line of an stm file. Times are in seconds."""

    start: float
    end: float
    speaker: str
    words: Words | None  # None where the stretch is not to be scored


class TimedWord(NamedTuple):
    """A line of a ctm file, or a whole alternation with its first start and last middle."""

    start: float
    middle: float
    word: str | Choice


def detect_format(path: PathLike) -> str:
    """Go by the suffix, or else by the shape of most of the first lines."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix[1:]
    if suffix in _SHAPES:
        return suffix
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{path}: a pipe can be read only once, so name its format")
    lines = [line for _, line in islice(_lines(path), 200)]
    fits = {name: sum(map(bool, map(shape.fullmatch, lines))) for name, shape in _SHAPES.items()}
    best = max(fits, key=fits.__getitem__)
    if lines and 2 * fits[best] >= len(lines):
        return best
    if 2 * sum(bool(re.match(r'\S*[,;"]', line)) for line in lines) > len(lines):
        raise InputError(
            f"{path}: looks like CSV or JSON; write each line as an id, a space and the words, "
            "or name the format if the ids hold this punctuation"
        )
    return "kaldi"


def read_kaldi(path: PathLike) -> dict[str, Words]:
    """Lines of `id word word ...`, with no markup."""
    return _by_id(path, "Kaldi text", _kaldi_line)


def read_trn(path: PathLike) -> dict[str, Words]:
    """Lines of `word word ... (id)`."""
    return _by_id(path, "trn", _trn_line)


def read_speakers(path: PathLike) -> dict[str, str]:
    """Lines of `id speaker`."""
    return _by_id(path, "utt2spk", _speaker_line)


def read_stm(path: PathLike) -> dict[Channel, list[Segment]]:
    """Lines of `recording channel speaker start end [<labels>] words`, sorted by start."""
    channels: dict[Channel, list[Segment]] = {}
    seen: dict[object, int] = {}
    for number, (channel, segment) in _parsed(path, "stm", _stm_line):
        first = seen.setdefault((channel, segment.speaker, segment.start, segment.end), number)
        if first != number:
            raise _error(path, number, "stm", f"this segment is already on line {first}")
        channels.setdefault(channel, []).append(segment)
    return {key: sorted(segments, key=lambda s: s.start) for key, segments in channels.items()}


def read_ctm(path: PathLike) -> dict[Channel, list[TimedWord]]:
    """Lines of `recording channel start duration word [confidence]`, in spoken order."""
    reader = _CtmReader()
    opened = 0
    for number, outside in _parsed(path, "ctm", reader.add_line):
        opened = 0 if outside else opened or number
    if opened:
        raise _error(path, opened, "ctm", "<ALT_BEGIN> has no <ALT_END>")
    return {key: _spoken_order(words) for key, words in reader.channels.items()}


def _spoken_order(words: list[TimedWord]) -> list[TimedWord]:
    """Trust the file's order over slightly inexact times, as sclite does, but sort a jumble."""
    latest = accumulate((word.start for word in words), max)
    jumbled = any(
        word.start < time - MAX_STEP_BACK for word, time in zip(words, latest, strict=True)
    )
    return sorted(words, key=lambda word: word.start) if jumbled else words


class _CtmReader:
    """Keeps the alternation that is open from one line to the next."""

    def __init__(self) -> None:
        self.channels: dict[Channel, list[TimedWord]] = {}
        self._choice = WordsBuilder()
        self._inside: list[TimedWord] = []

    def add_line(self, line: str) -> bool:
        """Take a line, and return whether it leaves no alternation open."""
        fields = line.split()
        if len(fields) < 5:
            raise InputError("expected recording, channel, start, duration and word")
        words = self.channels.setdefault(_channel(fields), [])
        mark = fields[4].upper()
        if mark == "<ALT_BEGIN>":
            self._choice.open_choice()
        elif mark == "<ALT>":
            self._choice.next_branch()
        elif mark == "<ALT_END>":
            self._choice.close_choice()
            if not self._choice.depth:
                self._keep_choice(words)
        elif self._choice.depth:
            self._inside.append(_timed_word(fields))
            self._choice.add(self._inside[-1].word)
        else:
            words.append(_timed_word(fields))
        return not self._choice.depth

    def _keep_choice(self, words: list[TimedWord]) -> None:
        if self._inside:
            starts, middles, _ = zip(*self._inside, strict=True)
            words.append(TimedWord(min(starts), max(middles), self._choice.finish()[0]))
        self._choice, self._inside = WordsBuilder(), []


def _timed_word(fields: list[str]) -> TimedWord:
    start, duration = _number(fields[2], "start"), _number(fields[3], "duration")
    if len(fields) > 5 and fields[5].upper() not in ("NA", "NAN"):
        _number(fields[5], "confidence")  # or a second word on the line would be lost
    return TimedWord(start, start + duration / 2, parse_word(fields[4]))


def _kaldi_line(line: str) -> tuple[str, Words]:
    if line.endswith('"') and (cell := _QUOTED_CELL.fullmatch(line)):  # as a spreadsheet saves it
        line = cell[1] + cell[2].replace('""', '"')
    name, *words = split_words(line)
    return name, words


def _speaker_line(line: str) -> tuple[str, str]:
    name, words = _kaldi_line(line)
    if not words:
        raise InputError("expected an utterance id and a speaker")
    return name, " ".join(map(str, words))


def _trn_line(line: str) -> tuple[str, Words]:
    text, bracket, rest = line.rpartition("(")
    if not (bracket and rest.endswith(")") and (name := rest[:-1].strip())):
        raise InputError("expected the utterance id in parentheses at the end")
    return name, parse_words(text)


def _stm_line(line: str) -> tuple[Channel, Segment]:
    fields = line.split(maxsplit=5)
    if len(fields) < 5:
        raise InputError("expected recording, channel, speaker, start, end and the words")
    start, end = _number(fields[3], "start"), _number(fields[4], "end")
    if end < start:
        raise InputError(f"the end, {fields[4]}, is before the start, {fields[3]}")
    text = re.sub(r"^<\S*>(\s|$)", "", "".join(fields[5:]))
    words = None if _IGNORED.search(text) else parse_words(text)
    return _channel(fields), Segment(start, end, composed(fields[2].lower()), words)


def _channel(fields: list[str]) -> Channel:
    return composed(fields[0].lower()), fields[1].lower()


def _number(text: str, meaning: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f'{meaning} "{text[:60]}" is not a number')


def _by_id(path: PathLike, form: str, parse: Callable[[str], tuple[str, T]]) -> dict[str, T]:
    values: dict[str, T] = {}
    numbers: dict[str, int] = {}
    for number, (name, value) in _parsed(path, form, parse):
        if (first := numbers.setdefault(name, number)) != number:
            raise _error(path, number, form, f'id "{name}" is already on line {first}')
        values[name] = value
    return values


def _parsed(path: PathLike, form: str, parse: Callable[[str], T]) -> Iterator[tuple[int, T]]:
    for index, (number, line) in enumerate(_lines(path)):
        try:
            if index < TITLE_LINES and _HEADER.fullmatch(line):
                raise InputError("this looks like a header row; remove it")
            yield number, parse(line)
        except InputError as error:
            raise _error(path, number, form, error) from None


def _lines(path: PathLike) -> Iterator[tuple[int, str]]:
    return (entry for entry in read_lines(path) if not entry[1].startswith(";;"))


def _error(path: PathLike, number: int, form: str, cause: object) -> InputError:
    return InputError(f"{path}, line {number}: {cause} (read as {form})")
