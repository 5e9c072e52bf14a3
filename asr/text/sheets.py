"""The rows that a spreadsheet puts around a table: titles above, and totals below."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import TypeVar

from asr.errors import InputError
from asr.files import PathLike, read_lines

logger = logging.getLogger(__name__)
Row = TypeVar("Row")
Lines = Iterator[tuple[int, str]]
TITLE_LINES = 20  # how far down the headings may stand
_COMMENTS = ("# ", '"# ', ";;;", "sep=")
_TITLE = re.compile(
    r":$|\b(?:list|names|nouns|terms|(?:key)?words|glossary|lexicon|vocabulary|report|export)\b",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|count):?((?: [-+]?\d[\d.,:]*)*)(?: (?:words|entries|rows))?",
    re.IGNORECASE,
)


def read_rows(
    path: PathLike, cells_of: Callable[[str], Sequence[str]], separators: str = "\t,;|"
) -> Lines:
    """As `read_lines`, without a title that stands above rows of several cells.

    An entry may have one cell too, so a title needs two of three signs: it is a single line, an
    empty row follows it, and it reads like one.
    """
    lines = _whole_rows(path, separators)
    top = list(islice(lines, TITLE_LINES))
    comments = {number for number, line in top if line.startswith(_COMMENTS)}
    section = takewhile(lambda row: not row[1].startswith(("[", '"[')), top)
    rows = [(n, cells) for n, line in section if n not in comments and any(cells := cells_of(line))]
    titles = dict(takewhile(lambda row: not any(row[1][1:]), rows))
    body = [row for row in rows[len(titles) :] if total_figures(row[1]) is None]
    if titles and len(body) > 1 and all(any(cells[1:]) for _, cells in body):
        is_apart = any(number not in comments for number in range(max(titles) + 1, body[0][0]))
        if (len(titles) == 1) + is_apart + bool(_TITLE.search(rows[0][1][0])) > 1:
            for number, (text, *_) in titles.items():
                logger.warning('%s, line %d: "%.60s" is left out, as a title', path, number, text)
            top = [row for row in top if row[0] not in titles]
    return chain(top, lines)


def _whole_rows(path: PathLike, separators: str) -> Lines:
    """Refuse a quoted cell with a line break. A mark that stays open may be X-SAMPA's stress."""
    opens = re.compile(rf'(?:^|[{separators}] *)"[^"\s][^"]*$').search
    closes, opened = re.compile(rf'[^"]*"(?:[{separators}]|$)').match, 0
    for number, line in read_lines(path):
        if '"' in line and not line.startswith(_COMMENTS):
            bare = line.replace('""', "")
            if opened and closes(bare):
                raise InputError(
                    f"{path}, line {opened}: a quotation mark is not closed until line {number}; "
                    "an entry takes one line"
                )
            opened = number if bare.count('"') % 2 and opens(bare) else 0
        yield number, line


def split_titles(
    rows: Iterable[Row], is_heading: Callable[[Row], object]
) -> tuple[list[Row], Iterator[Row]]:
    """The rows above the headings, if there are headings; and the rest, with them."""
    rows = iter(rows)
    top = list(islice(rows, TITLE_LINES))
    first = next((index for index, row in enumerate(top) if is_heading(row)), 0)
    return top[:first], chain(top[first:], rows)


def total_figures(cells: Iterable[str]) -> list[str] | None:
    """The figures of a row such as "Total: 12", perhaps none. None for any other row."""
    match = _TOTAL.fullmatch(" ".join(" ".join(cells).split()))
    return match[1].split() if match else None
