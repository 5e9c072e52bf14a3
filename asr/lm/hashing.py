"""A hash table that finds a whole array of keys at once."""

from collections.abc import Iterator, Sequence

import numpy as np

SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
BLOCK_KEYS = 1 << 16
ROOMY = 1 << 19  # slots; a table this small is kept emptier, for fewer collisions


class KeyIndex:
    """Finds the position of keys among distinct ones. A key is a row of int64 columns.

    A key lies in the first free slot from its own on. At least half of the slots stay free.
    """

    def __init__(self, *columns: np.ndarray) -> None:
        self.columns = columns
        size = len(columns[0])
        self.bits = max(2 * size, min(8 * size, ROOMY), 1).bit_length()
        self.table = np.full(1 << self.bits, -1, np.int32)
        for block in blocks(size):
            waiting = np.arange(block.start, block.stop, dtype=np.int32)
            slots = self.slots([column[block] for column in columns])
            while len(waiting):
                owners = self.table.take(slots)
                self.table[slots] = np.where(owners < 0, waiting, owners)
                lost = np.flatnonzero(self.table.take(slots) != waiting)
                waiting, slots = waiting[lost], self.after(slots[lost])

    def find(self, *columns: np.ndarray) -> np.ndarray:
        """int32[n], with −1 for a key that is not there."""
        found = np.full(len(columns[0]), -1, np.int32)
        if len(self.columns[0]):
            for block in blocks(len(found)):
                found[block] = self.probe([column[block] for column in columns])
        return found

    def probe(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        slots = self.slots(columns)
        found = self.table.take(slots).astype(np.intp)
        waiting = self.mistaken(found, columns)
        while len(waiting):
            slots[waiting] = following = self.after(slots[waiting])
            found[waiting] = owners = self.table.take(following)
            waiting = waiting[self.mistaken(owners, [column[waiting] for column in columns])]
        return found

    def mistaken(self, found: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
        """The places where `found` is another key than the one wanted."""
        differs = np.zeros(len(found), bool)
        for own, wanted in zip(self.columns, columns, strict=True):
            differs |= own.take(found) != wanted
        return np.flatnonzero(differs & (found >= 0))

    def slots(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        codes = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            codes ^= column.view(np.uint64)
            codes *= SCATTER
        codes ^= codes >> np.uint64(32)
        codes *= SCATTER
        codes >>= np.uint64(64 - self.bits)
        return codes.view(np.int64)

    def after(self, slots: np.ndarray) -> np.ndarray:
        return (slots + 1) & (len(self.table) - 1)


def blocks(size: int) -> Iterator[slice]:
    """Small enough that the arrays of one step are still in the processor's cache at the next."""
    return (slice(start, min(start + BLOCK_KEYS, size)) for start in range(0, size, BLOCK_KEYS))
