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


Entries = tuple[str | Entry, ...]  # a text stands for the entry that has nothing else
# A file; or texts and entries; or each text's weight.
Important = PathLike | Iterable[str | Entry] | Mapping[str, float]


def spoken_form(text: str) -> str:
    """Normalised. "ThinkEngine" is "think engine"."""
    return " ".join(normalise(_CAMEL.sub(" ", text)))


def spoken_forms(entry: Entry) -> list[str]:
    """With its sounds-like forms. "IBM" is "i b m" too."""
    text, written = entry.text, list(entry.sounds_like)
    if text.isalpha() and text.isupper() and 1 < len(text) <= 5:
        written.append(" ".join(text))
    forms = (spoken_form(text), *(" ".join(normalise(own)) for own in written))
    return [form for form in dict.fromkeys(forms) if form]


def as_entry(own: str | Entry) -> Entry:
    return Entry(own) if isinstance(own, str) else own


def as_entries(given: Important, state: str | None = None) -> Entries:
    if isinstance(given, str | os.PathLike):
        return as_entries(read_important(given, state))
    if state:
        raise InputError(f'dialogue state "{state}": states need a list in a file')
    items: Any = [Entry(*pair) for pair in given.items()] if isinstance(given, Mapping) else given
    items = tuple(items)
    if {*map(type, items)} <= {str}:
        return items
    entries = [as_entry(str(own) if isinstance(own, str) else own) for own in items]
    for own in entries:
        if type(own) is not Entry or not 0 < own.weight < math.inf:
            raise InputError(
                f"important words: {own!r} is neither text nor an entry with a weight above 0"
            )
    return tuple(own.text if own == (own.text, 1, ()) else own for own in entries)


def entries_of(lines: Iterable[str], place: str) -> Entries:
    """Each is as a line of a file."""
    parsed = (own if own.isalpha() else parse_entry(own, place) for own in lines if own.strip())
    return as_entries(filter(None, parsed))


def read_important(path: PathLike, state: str | None = None) -> tuple[Entry, ...]:
    """Lines of a text, perhaps a weight, and perhaps sounds-like forms.

    Those under a line `[name]` count only in that dialogue `state`.
    """
    sections, name = read_sections(path), (state or "").lower()
    if name not in sections:
        others = ", ".join(filter(None, sections)) or "none"
        raise InputError(f'{path}: no dialogue state "{state}"; it has {others}')
    return tuple((sections[""] | sections[name]).values())


def read_sections(path: PathLike) -> dict[str, dict[str, Entry]]:
    """The entries under each line `[name]`, by their texts. Those before any are under ""."""
    sections: dict[str, dict[str, Entry]] = {"": {}}
    entries = sections[""]
    for count, (number, line) in enumerate(read_lines(path)):
        if count >= MOST_ENTRIES:
            raise InputError(f"{path}: a list may have {MOST_ENTRIES:,} entries")
        if heading := _STATE.fullmatch(line):
            entries = sections.setdefault(heading[1].strip().lower(), {})
        elif not line.startswith(("# ", "sep=")) and (
            entry := parse_entry(line, f"{path}, line {number}")
        ):
            entries[entry.text] = entry
    return sections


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
