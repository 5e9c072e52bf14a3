"""Cutting a manifest into shards that each hold all that is needed to decode them.

The manifest alone fixes the shards and the speaker groups, so results depend neither on the number
of workers nor on where an earlier run stopped.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from asr.batching import in_batches
from asr.corpora import Utterance, read_utterances
from asr.files import read_lines
from asr.saving import write_text

GROUP_SECONDS = 600.0  # of a speaker's audio is pooled; more tells nothing new of a voice
T = TypeVar("T", Utterance, "Entry")


class Entry(NamedTuple):
    speaker: str
    duration: float
    line: str


def speaker_groups(items: Iterable[T]) -> Iterator[list[T]]:
    """Runs of one speaker, cut at GROUP_SECONDS."""
    for _, own in groupby(items, attrgetter("speaker")):
        yield from in_batches(own, attrgetter("duration"), GROUP_SECONDS)


def sorted_on_disk(rows: Iterable[tuple], width: int, keys: int) -> Iterator[Any]:
    """`rows` of `width` values, sorted stably by their first `keys`, in constant memory."""
    columns = [f"c{index}" for index in range(width)]
    order = ", ".join(columns[:keys])
    try:
        with closing(sqlite3.connect("")) as database:  # a temporary file
            database.execute(f"CREATE TABLE t ({', '.join(columns)})")
            database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * width)})", rows)
            yield from database.execute(f"SELECT * FROM t ORDER BY {order}, rowid")
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot sort in a temporary file ({error}); set TMPDIR elsewhere") from None


def write_shards(
    manifest: Path, seconds: float, path_of: Callable[[int], Path], allow_commands: bool
) -> int:
    """Write the manifest's cuts, by speaker, into shards of about `seconds`. Returns how many."""
    lines = zip(read_utterances(manifest, allow_commands), read_lines(manifest), strict=True)
    rows = ((utterance.speaker, utterance.duration, line) for utterance, (_, line) in lines)
    groups = speaker_groups(map(Entry._make, sorted_on_disk(rows, 3, 1)))
    count = 0
    for shard in in_batches(groups, lambda group: sum(entry.duration for entry in group), seconds):
        write_text(path_of(count), "".join(f"{entry.line}\n" for entry in chain(*shard)))
        count += 1
    return count
