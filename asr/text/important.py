"""A user's list of important words and phrases, and the ways that each is said."""

import csv
import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, starmap
from typing import Any, NamedTuple

from asr.errors import InputError
from asr.files import PathLike
from asr.text.normalise import composed, normalise
from asr.text.sheets import read_rows, split_titles, total_figures

logger = logging.getLogger(__name__)
MOST_ENTRIES = 1_000_000
_TEXTS = r"(?:(?:key)?word|phrase|term|name|text)s?|entry"
_HEADING = re.compile(rf"(?:{_TEXTS}), ?weights?\b", re.IGNORECASE)
_WEIGHT = re.compile(r"\d*[.,]?\d+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STATE = re.compile(r'"?\[([^\[\]]+)\][\t,;|" ]*')
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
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


def as_entries(given: Important | None, state: str | None = None) -> Entries:
    if isinstance(given, str | os.PathLike):
        if not (entries := read_important(given, state)):
            logger.warning("%s: has no entries%s", given, "" if state else " before any [state]")
        return as_entries(entries)
    if state:
        raise InputError(f'dialogue state "{state}": states need a list in a file')
    pairs = given.items() if isinstance(given, Mapping) else None
    items: Any = tuple(starmap(Entry, pairs) if pairs else () if given is None else given)
    if {*map(type, items)} <= {str} and is_tidy(items):
        return items
    return tuple(e.text if e == (e.text, 1, ()) else e for e in map(checked, items))


def is_tidy(texts: Sequence[str]) -> bool:
    joined = " ".join(["", *texts, ""])
    return joined.isprintable() and "  " not in joined


def checked(given: Any) -> Entry:
    """With its white space tidied, as a file's would be."""
    try:
        text, weight, sounds = Entry(given) if isinstance(given, str) else given
        if 0 < weight < math.inf and isinstance(given, str | Entry):
            forms = [sounds] if isinstance(sounds, str) else sounds
            text, *forms = (" ".join(str.split(own)) for own in (text, *forms))
            return Entry(text, weight, tuple(forms))
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"important words: {given!r} is neither text nor an entry with a weight above 0"
    )


def entries_of(lines: Iterable[str], place: str) -> Entries:
    """Each is as a line of a file."""
    parsed = (
        own if own.isalpha() else entry_of(split_cells(own), own, place)
        for own in lines
        if own.strip()
    )
    return as_entries(filter(None, parsed))


def read_important(path: PathLike, state: str | None = None) -> tuple[Entry, ...]:
    """Lines of a text, perhaps a weight, and perhaps sounds-like forms.

    Those under a line `[name]` count only in that dialogue `state`.
    """
    sections, name = read_sections(path), composed(state or "").lower()
    if name not in sections:
        others = ", ".join(filter(None, sections)) or "none"
        raise InputError(f'{path}: no dialogue state "{state}"; it has {others}')
    return tuple((sections[""] | sections[name]).values())


def read_sections(path: PathLike) -> dict[str, dict[str, Entry]]:
    """The entries under each line `[name]`, by their texts. Those before any are under ""."""
    sections: dict[str, dict[str, Entry]] = {"": {}}
    entries = sections[""]
    rows, weights = 0, 0.0  # what a total would count, or add up
    for place, line, is_last in entry_lines(path):
        if heading := _STATE.fullmatch(line):
            entries = sections.setdefault(heading[1].strip().lower(), {})
            rows, weights = 0, 0.0
            continue
        if line[0] == '"' and line.count('"') % 2:
            raise InputError(f"{place}: a quotation mark is not closed; an entry takes one line")
        cells = split_cells(line)
        if is_last and rows > 1 and is_total(cells, rows, weights, place):
            continue
        if entry := entry_of(cells, line, place):
            entries[entry.text] = merged(entries.get(entry.text), entry, place)
            rows, weights = rows + 1, weights + entry.weight * bool(cells[1])
    return sections


def entry_lines(path: PathLike) -> Iterator[tuple[str, str, bool]]:
    """(place, line, whether its section ends with it), without comments, titles and empty rows."""
    lines = (
        (f"{path}, line {number}", composed(line))
        for number, line in read_rows(path, split_cells)
        if not line.startswith(("# ", '"# ', "sep=")) and line.strip('\t,;|" ')
    )
    titles, rest = split_titles(lines, lambda row: _HEADING.match(",".join(split_cells(row[1]))))
    # Lists are joined, too, and then what stands above the second one's headings is no title.
    if any(_STATE.fullmatch(own) or _WEIGHT.fullmatch(split_cells(own)[1]) for _, own in titles):
        rest, titles = chain(titles, rest), []
    for place, line in titles:
        logger.warning('%s: "%.60s" is left out, as a title above the headings', place, line)
    if not (row := next(rest, None)):
        return
    if re.fullmatch(_TEXTS, row[1].strip('\t,;|" '), re.IGNORECASE):
        logger.warning('%s: "%s" is read as an entry; remove it if it is a heading', *row)
    for count, following in enumerate(rest, 1):
        if count >= MOST_ENTRIES:
            raise InputError(f"{path}: a list may have {MOST_ENTRIES:,} entries")
        yield *row, bool(_STATE.fullmatch(following[1]))
        row = following
    yield *row, True


def is_total(cells: Sequence[str], rows: int, weights: float, place: str) -> bool:
    """Total is a name too, so its figure must be the number of rows or their weights' sum."""
    if (figures := total_figures(cells)) is None:
        return False
    numbers = [float(own.replace(",", ".")) for own in figures if _WEIGHT.fullmatch(own)]
    if any(math.isclose(own, due, rel_tol=1e-3) for own in numbers for due in (rows, weights)):
        logger.warning('%s: "%.60s" is left out, as the total of the rows above', place, cells[0])
        return True
    logger.warning('%s: "%.60s" is read as an entry; remove it if it is a total', place, cells[0])
    return False


def merged(old: Entry | None, new: Entry, place: str) -> Entry:
    """One text on two lines has both lines' sounds-like forms, and the weight that either gives."""
    if not old:
        return new
    if len(weights := {old.weight, new.weight} - {1}) > 1:
        raise InputError(f'{place}: "{new.text}" has the weight {old.weight:g} already')
    sounds = tuple(dict.fromkeys(old.sounds_like + new.sounds_like))
    return Entry(new.text, max(weights, default=1.0), sounds)


def split_cells(line: str) -> list[str]:
    """At least two, with their white space tidied."""
    if not (found := _SEPARATOR.findall(re.sub(r'"[^"]*"', "", line) if '"' in line else line)):
        quoted = line[0] == line[-1] == '"'
        return [" ".join((line[1:-1].replace('""', '"') if quoted else line).split()), ""]
    row = line[:10_000].replace("\n", " ").replace("\r", " ").replace("\0", "")
    cells = csv.reader([row], delimiter="\t" if "\t" in found else found[0], skipinitialspace=True)
    return [" ".join(cell.split()) for cell in (*next(cells), "", "")]


def entry_of(cells: Sequence[str], line: str, place: str) -> Entry | None:
    """None for a table's headings, or an empty row."""
    text, weight, *sounds = cells
    if not text and (weight or any(sounds)):
        raise InputError(f"{place}: the first column is empty; an entry's text goes there")
    if not text or _HEADING.match(f"{text},{weight}"):
        for title in (own for own in sounds if own and "sound" not in own.lower()):
            raise InputError(
                f'{place}: column "{title}" would be read as sounds-like forms; remove it, or '
                'name it "sounds like"'
            )
        return None
    if _THOUSANDS.fullmatch(weight) or _THOUSANDS.fullmatch(line):
        raise InputError(
            f'{place}: "{line[:60]}" can be read in two ways; write the number without its comma'
        )
    try:
        value = float(weight.replace(",", ".") or 1)
    except ValueError:
        raise InputError(f'{place}: weight "{weight[:60]}" is not a number') from None
    if not 0 < value < math.inf:
        raise InputError(f'{place}: weight "{weight}" is not above 0')
    return Entry(text, value, tuple(filter(None, sounds)))
