"""Which words are nouns, and of what kind."""

import re
from importlib.metadata import distribution

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.text.normalise import fold, normalise
from asr.text.sheets import read_rows, split_titles, total_figures

WORD_HEADINGS, KIND_HEADINGS = {"word", "words", "noun", "nouns"}, {"class", "kind", "type"}
_SEPARATOR = re.compile(r"[\t,;|]")


def english_nouns(places: bool = False) -> dict[str, str]:
    """word → "name", "place" or "other", by the tagger's lexicon that TextBlob ships.

    A word that is only ever capitalised is a name. `places` tells those apart that the IANA time
    zones and pycountry know.
    """
    path = str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt"))
    tags = dict(line.split()[:2] for _, line in read_lines(path) if not line.startswith(";"))
    known = place_names() if places else set()
    nouns = {}
    for written, tag in tags.items():
        if written.islower() and tag in ("NN", "NNS"):
            nouns[written] = "other"
        elif tag.startswith("NNP") and (word := written.lower()) not in tags:
            nouns[word] = "place" if word in known else "name"
    return nouns


def place_names() -> set[str]:
    import zoneinfo

    import pycountry

    names = [area.name for area in (*pycountry.countries, *pycountry.subdivisions)]
    names += [zone.rpartition("/")[2] for zone in zoneinfo.available_timezones()]
    return {name.lower() for name in names}


def load_nouns(path: PathLike | None, places: bool = False) -> dict[str, str]:
    """word → kind, from lines of a word or phrase and perhaps its kind; with no `path`, English."""
    if not path:
        return english_nouns(places)
    nouns: dict[str, str] = {}
    columns = (0, 1)
    lines = (row for row in read_rows(path, _cells) if not row[1].startswith(("# ", "sep=")))
    rows = ((number, _cells(line)) for number, line in lines)
    for number, cells in split_titles(rows, lambda row: _columns(row[1]))[1]:
        if headed := _columns(cells):
            columns = headed
        if headed or total_figures(cells):
            continue
        written, kind = (cells[min(column, len(cells) - 1)] for column in columns)
        if not re.fullmatch(r"([^\W\d][\w-]*)?", kind):
            raise InputError(f'{path}, line {number}: class "{kind[:60]}" is not one word')
        nouns |= dict.fromkeys(normalise(written), kind or "other")
    if not nouns:
        raise InputError(f"{path}: no words")
    return nouns


def _cells(line: str) -> list[str]:
    line = re.sub(r'"[^"]*"', lambda quoted: _SEPARATOR.sub(" ", quoted[0]), line)
    found = re.search(r"[\t;|]|,(?! )", line)  # "Lee, Ann;name" has two cells
    cells = line.split(found[0] if found else ",")
    return [*(fold(cell).strip().strip("\"' ") for cell in cells), ""]


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where the word and its kind stand, if the cells are headings."""
    word, kind = ({*cells} & own for own in (WORD_HEADINGS, KIND_HEADINGS))
    return (min(map(cells.index, word)), min(map(cells.index, kind))) if word and kind else None
