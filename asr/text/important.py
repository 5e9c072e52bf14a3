"""A user's list of important words and phrases, and the ways that each is said."""

import csv
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.text.normalise import normalise

MOST_ENTRIES = 1_000_000
HEADINGS = {"word", "words", "phrase", "term", "name", "entry", "text"}
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STATE = re.compile(r"\[([^\[\]]+)\][\t,;|]*")
_SEPARATOR = re.compile(r"[\t;|]|,(?! +[^\d\s,])")  # "Smith, John" is one entry


class Entry(NamedTuple):
    text: str  # as it is to be written
    weight: float = 1.0  # times the list's; below 1 it suppresses
    sounds_like: tuple[str, ...] = ()


# A file; or texts and entries; or each text's weight.
Important = PathLike | Iterable[str | Entry] | Mapping[str, float]


def spoken_forms(entry: Entry) -> list[str]:
    """Normalised. "ThinkEngine" is "think engine", and "IBM" is "i b m" too."""
    text = entry.text
    if (
        text.isascii()
        and text.isalpha()
        and text.islower()
        and not entry.sounds_like
        and text[:2] != "mr"
    ):
        return [text]
    written = [_CAMEL.sub(" ", text), *entry.sounds_like]
    if text.isalpha() and text.isupper() and 1 < len(text) <= 5:
        written.append(" ".join(text))
    return [form for form in dict.fromkeys(" ".join(normalise(own)) for own in written) if form]


def as_entries(given: Important, state: str | None = None) -> tuple[Entry, ...]:
    if isinstance(given, str | os.PathLike):
        return read_important(given, state)
    if state:
        raise InputError(f'dialogue state "{state}": states need a list in a file')
    items: Any = [Entry(*pair) for pair in given.items()] if isinstance(given, Mapping) else given
    items = list(items)
    if {*map(type, items)} == {str}:
        return tuple(map(Entry, items))
    entries = tuple(Entry(own) if type(own) is str else own for own in items)
    for own in entries:
        if type(own) is not Entry or not 0 < own.weight < math.inf:
            raise InputError(
                f"important words: {own!r} is neither text nor an entry with a weight above 0"
            )
    return entries


def read_important(path: PathLike, state: str | None = None) -> tuple[Entry, ...]:
    """Lines of a text, perhaps a weight, and perhaps sounds-like forms.

    Those under a line `[name]` count only in that dialogue `state`.
    """
    entries: dict[str, Entry] = {}
    sections: list[str] = []
    for number, line in read_lines(path):
        if heading := _STATE.fullmatch(line):
            sections.append(heading[1].strip().lower())
        elif not line.startswith(("# ", "sep=")) and (
            entry := parse_entry(line, f"{path}, line {number}")
        ):
            if not sections or sections[-1] == (state or "").lower():
                entries[entry.text] = entry
            if len(entries) > MOST_ENTRIES:
                raise InputError(f"{path}: a list may have {MOST_ENTRIES:,} entries")
    if state and state.lower() not in sections:
        raise InputError(
            f'{path}: no dialogue state "{state}"; it has {", ".join(sections) or "none"}'
        )
    return tuple(entries.values())


def parse_entry(line: str, place: str) -> Entry | None:
    """None for a table's headings, or an empty row."""
    cells = [line.strip('"') if line[0] == line[-1] == '"' else line]
    if found := _SEPARATOR.findall(re.sub(r'"[^"]*"', "", line)):
        separator = "\t" if "\t" in found else found[0]
        cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
    text, weight, *sounds = (" ".join(cell.split()) for cell in (*cells, ""))
    if not text or (text.lower() in HEADINGS and weight.lower() == "weight"):
        return None
    try:
        value = float(weight.replace(",", ".") or 1)
    except ValueError:
        raise InputError(f'{place}: weight "{weight}" is not a number') from None
    if not 0 < value < math.inf:
        raise InputError(f'{place}: weight "{weight}" is not above 0')
    return Entry(text, value, tuple(filter(None, sounds)))
