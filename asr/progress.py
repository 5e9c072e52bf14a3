"""Progress bars on stderr. They show only where stderr is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Pass `items` through, with a bar that vanishes at the end. Bars do not nest."""
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(
        items, description, total, console=console.Console(stderr=True), transient=True
    )


@contextmanager
def bar(description: str, total: Callable[[], float]) -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on. `total` is asked only if the bar shows."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import console, progress

    screen = console.Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        console=screen, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as shown:
        task = shown.add_task(description, total=total() or None)
        yield lambda amount: shown.advance(task, amount)
