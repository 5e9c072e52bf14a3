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
_FENCE = re.compile(r"(?:```+|~~~+) ?[\w-]*")
_TITLE = re.compile(
    r"\b(?:list|names|nouns|terms|(?:key)?words|glossary|lexicon|vocabulary|report|export)\b",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|count):?((?: [-+]?\d[\d.,:]*)*)(?: (?:words|entries|rows))?",
    re.IGNORECASE,
)


def read_rows(
    path: PathLike, cells_of: Callable[[str], Sequence[str]], has_phones: bool = False
) -> Lines:
    """As `read_lines`, without Markdown's fences or a title."""
    lines = _whole_rows(path, "\t" if has_phones else "\t,;|")
    top = list(islice(lines, TITLE_LINES))
    comments = {number for number, line in top if line.startswith(_COMMENTS)}
    section = takewhile(lambda row: not row[1].startswith(("[", '"[')), top)
    rows = [(n, cells) for n, line in section if n not in comments and any(cells := cells_of(line))]
    titles = dict(rows[: _count_titles(rows, comments, has_phones)])
    for number, (text, *_) in titles.items():
        logger.warning('%s, line %d: "%.60s" is left out, as a title', path, number, text)
    return chain((row for row in top if row[0] not in titles), lines)


def _count_titles(
    rows: Sequence[tuple[int, Sequence[str]]], comments: set[int], has_phones: bool
) -> int:
    """An entry may have one cell too, so a title needs two signs; or a colon, which ends no entry
    unless it marks a long vowel."""
    count = len(list(takewhile(lambda row: not any(row[1][1:]), rows)))
    if not count or len(rows) < 2:
        return 0
    first = rows[0][1][0].strip()
    has_colon, is_named = first.endswith(":"), bool(_TITLE.search(first))
    body = [cells for _, cells in rows[count:] if total_figures(cells) is None]
    if len(body) > 1 and all(any(cells[1:]) for cells in body):
        is_apart = not comments.issuperset(range(rows[count - 1][0] + 1, rows[count][0]))
        return count if (count == 1) + is_apart + (has_colon or is_named) > 1 else 0
    return int(has_colon and not has_phones)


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
        if not _FENCE.fullmatch(line):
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
