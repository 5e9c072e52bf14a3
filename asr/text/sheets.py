"""The rows that a spreadsheet puts around a table: titles above, and totals below."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Row = TypeVar("Row")
TITLE_LINES = 20  # how far down the headings may stand
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|count):?((?: [-+]?\d[\d.,:]*)*)(?: (?:words|entries|rows))?",
    re.IGNORECASE,
)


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
