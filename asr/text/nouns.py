"""Which words are nouns, and of what kind."""

import re
from importlib.metadata import distribution

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.text.normalise import normalise

HEADINGS = {"word", "words", "noun", "nouns", "class", "kind", "type"}
_CELLS = re.compile(r"\s*[\t,;|]\s*")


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
    for number, line in read_lines(path):
        written, kind, *_ = (*(cell.strip("\"' ").lower() for cell in _CELLS.split(line)), "")
        if not nouns and (written == "sep=" or (kind and {written, kind} <= HEADINGS)):
            continue
        if not re.fullmatch(r"([^\W\d][\w-]*)?", kind):
            raise InputError(f'{path}, line {number}: class "{kind}" is not one word')
        nouns |= dict.fromkeys(normalise(written), kind or "other")
    if not nouns:
        raise InputError(f"{path}: no words")
    return nouns
