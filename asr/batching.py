"""Forming batches by their total size, and splitting one that proves too large."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from asr.errors import InputError, first_line

T = TypeVar("T")
R = TypeVar("R")


def in_batches(items: Iterable[T], size: Callable[[T], float], limit: float) -> Iterator[list[T]]:
    """Consecutive items, closing each batch as soon as it reaches `limit`."""
    batch: list[T] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= limit:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def is_out_of_memory(error: Exception) -> bool:
    """torch and k2 raise different types, with the same words."""
    return isinstance(error, MemoryError) or "out of memory" in str(error)


def splitting(
    work: Callable[[Sequence[T]], Sequence[R]], batch: Sequence[T]
) -> list[R | InputError]:
    """`work(batch)`, by halves if memory runs out or an item is bad.

    A bad item gets its error for a result. Memory that one item alone exhausts is no fault of the
    item's, so that stops the job, and a later run tries again.
    """
    try:
        return list(work(batch)) if batch else []
    except InputError as error:
        if len(batch) == 1:
            return [error]
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        if len(batch) == 1:
            raise InputError(
                f"out of memory with one utterance in the batch: {first_line(error)}"
            ) from None
    # Only here has the exception let go of the failed attempt's tensors.
    half = len(batch) // 2
    return splitting(work, batch[:half]) + splitting(work, batch[half:])
