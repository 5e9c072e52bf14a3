"""Kaldi's text archives of lattices, compact or not, and the table that names their words."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.lattice.lattice import Lattice, Spell, Weights
from asr.lattice.links import (
    END,
    FRAME_SHIFT,
    START,
    Link,
    from_links,
    join_frames,
    located,
    parse_index,
    parse_number,
    to_links,
)
from asr.saving import replacing, write_text

logger = logging.getLogger(__name__)
SPACE = "␣"  # a Kaldi word or utterance id cannot hold a real one


@dataclass(frozen=True)
class Scales:
    """What an archive does not record. The defaults are those of Kaldi's programs."""

    acoustic_scale: float = 1.0
    frame_shift: float = FRAME_SHIFT


DEFAULTS = Scales()


def own_words(path: PathLike) -> Path:
    """Where the table of an archive that we write goes."""
    return Path(f"{path}.words.txt")


def word_tables(path: PathLike) -> list[Path]:
    """Those that lie beside an archive, the likeliest first."""
    return [file for file in (own_words(path), Path(path).parent / "words.txt") if file.is_file()]


def read_words(path: PathLike) -> dict[int, str]:
    words: dict[int, str] = {}
    for number, line in read_lines(path):
        with located(f"{path}, line {number}"):
            if len(fields := re.split(r"[ \t]+", line)) != 2:
                raise InputError("expected a word and its number")
            word, label = fields[0].replace(SPACE, " "), parse_index(fields[1], "label")
            if words.setdefault(label, word) != word:
                raise InputError(f'{label} is already the number of "{words[label]}"')
    return words


def read_kaldi(
    path: PathLike, words: PathLike | None = None, scales: Scales = DEFAULTS
) -> Iterator[tuple[str, Lattice]]:
    """(utterance id, lattice). Kaldi's graph cost becomes the language cost."""
    if not (tables := [Path(words)] if words else word_tables(path)):
        raise InputError(f"{path}: not SLF, and Kaldi text needs --words, or words.txt beside it")
    table = read_words(tables[0])
    for name, lines in entries(path):
        links, compact = [], True
        for number, fields in lines:
            with located(f"{path}, line {number}"):
                if len(fields) == 5 or (len(fields) == 4 and "," not in fields[3]):
                    compact = False
                if "infinity" not in fields[-1].lower():  # which marks a state as not final
                    links.append(parse_link(fields, table, scales.acoustic_scale))
        if not links:
            logger.warning("%s: the lattice of %s is empty, and is left out", path, name)
            continue
        links.append(Link(START, links[0].source))
        weights = Weights(1 / scales.acoustic_scale)
        with located(f"{path}, lattice {name}"):
            yield (
                name,
                from_links(links if compact else join_frames(links), scales.frame_shift, weights),
            )


def entries(path: PathLike) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """Each utterance id with the numbers and fields of its lines."""
    name, previous = "", 0
    lines: list[tuple[int, list[str]]] = []
    sources: set[str] = set()
    targets: set[str] = set()
    for number, line in read_lines(path):
        fields, after_blank, previous = line.split(), number > previous + 1, number
        if fields[0].isdecimal():
            # A lone number is an id after a blank line, unless a state still waits for its line.
            is_id = len(fields) == 1 and after_blank and (line in sources or line not in targets)
        else:
            is_id = len(fields) == 1 or (after_blank and "," not in line)
        if not name and fields[0].isdecimal() and len(fields) > 1:
            raise InputError(f"{path}, line {number}: expected an utterance id")
        if is_id or not name:
            if name:
                yield name, lines
            name, lines, sources, targets = line.replace(SPACE, " "), [], set(), set()
        else:
            lines.append((number, fields))
            sources.add(fields[0])
            targets.update(fields[1:2])
    if name:
        yield name, lines


def parse_link(fields: list[str], words: Mapping[int, str], acoustic_scale: float) -> Link:
    """`STATE [WEIGHT]` ends paths; an arc is `FROM TO [TRANSITION] WORD [WEIGHT]`."""
    weight = fields[-1] if "," in fields[-1] else None
    labels = [parse_index(text, "state or label") for text in (fields[:-1] if weight else fields)]
    parts = (weight or "0,0").split(",")
    if len(labels) not in (1, 3, 4) or len(parts) > 3:
        raise InputError("expected a final state or an arc, with its weight as GRAPH,ACOUSTIC")
    frames = len(parts[2].split("_")) if parts[2:] and parts[2] else 0
    costs = parse_number(parts[0], "cost"), acoustic_scale * parse_number(parts[1], "cost")
    if len(labels) == 1:
        return Link(labels[0], END, None, frames, *costs)
    if labels[-1] and labels[-1] not in words:
        raise InputError(f"word {labels[-1]} is not in the word table")
    frames += len(labels) == 4 and labels[2] != 0
    return Link(labels[0], labels[1], words[labels[-1]] if labels[-1] else None, frames, *costs)


def write_kaldi(
    lattices: Iterable[tuple[str, Lattice]],
    path: PathLike,
    words: PathLike | None = None,
    scales: Scales = DEFAULTS,
    spell: Spell | None = None,
) -> None:
    """Compact lattices, and their table at `own_words(path)`, which extends `words` if given.

    The graph cost is the language model alone. The acoustic cost is all the rest, such that
    paths have their own costs at `scales.acoustic_scale`. Transition 1 stands for every frame.
    """
    table = {0: "<eps>"} | (read_words(words) if words else {})
    labels, unused = {word: label for label, word in table.items()}, max(table) + 1
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as archive:
        for name, lattice in lattices:
            times = lattice.frames * (lattice.frame_shift / scales.frame_shift)
            frames: dict[object, int] = dict(enumerate(times.round().astype(int).tolist()))
            print(re.sub(r"\s", SPACE, name), "", file=archive)
            for link in to_links(lattice, spell):
                if link.word and link.word not in labels:
                    table[unused], labels[link.word], unused = link.word, unused, unused + 1
                transitions = "_".join("1" * (frames[link.target] - frames[link.source]))
                costs = f"{link.language:.8g},{link.rest / scales.acoustic_scale:.8g}"
                label = labels[link.word] if link.word else 0
                print(link.source, link.target, label, f"{costs},{transitions}", file=archive)
            print(len(frames) - 1, end="\n\n", file=archive)
        rows = (re.sub(r"\s", SPACE, word) + f" {label}\n" for label, word in table.items())
        write_text(own_words(path), "".join(rows))
