"""HTK's Standard Lattice Format, in which a link scores a + lmscale · l + wdpenalty."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from asr.errors import InputError
from asr.files import PathLike, read_lines
from asr.lattice.lattice import Lattice, Spell, Weights
from asr.lattice.links import (
    END,
    FRAME_SHIFT,
    START,
    Link,
    from_links,
    located,
    parse_index,
    parse_number,
    to_links,
)
from asr.saving import write_text

# A quote that is never closed is part of the word, as in 'em.
FIELD = re.compile(
    r"""(\w+)=(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))(?:\s+|$)""", re.ASCII
)
LONG_NAMES = {"utterance": "u", "sublat": "s", "nodes": "n", "links": "l", "time": "t", "word": "w"}
LONG_NAMES |= {"start": "s", "end": "e", "acoustic": "a", "language": "l", "ngram": "n"}
SCALES = ("base", "tscale", "acscale", "lmscale", "prscale", "wdpenalty")


class Row(NamedTuple):
    line: int
    source: int
    target: int
    word: str | None
    acoustic: float
    language: float
    pronunciation: float


@dataclass
class Draft:
    """What the lines of one lattice have said so far."""

    name: str
    words_start: bool = False  # PocketSphinx puts a word on the node where it starts, HTK ends
    header: dict[str, float] = field(default_factory=dict)
    times: dict[int, float] = field(default_factory=dict)
    words: dict[int, str | None] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def add(self, line: int, written: dict[str, str]) -> None:
        fields = {LONG_NAMES.get(name, name): text for name, text in written.items()}
        if "j" in fields:
            ends = (parse_index(fields.get(name, ""), f"node {name.upper()}") for name in "se")
            scores = (parse_number(fields.get(name, "0"), f"score {name}") for name in "alr")
            self.rows.append(Row._make((line, *ends, fields.get("w"), *scores)))
        elif "sublat" in written or ("i" in fields and "l" in fields):
            raise InputError("sub-lattices are not supported")
        elif "i" in fields:
            node = parse_index(fields["i"], "node")
            self.times[node] = parse_number(fields.get("t", "0"), "time")
            self.words[node] = fields.get("w")
        else:
            self.name = fields.get("u") or self.name
            for name, text in written.items():
                if name in ("start", "end"):
                    self.header[name] = parse_index(text, name)
                elif name in ("l", "links"):
                    self.header["links"] = parse_index(text, "the number of links")
                elif name in ("n", "nodes"):
                    self.header["nodes"] = parse_index(text, "the number of nodes")
                elif name in SCALES:
                    self.header[name] = parse_number(text, name)
                    if name != "wdpenalty" and self.header[name] < 0:
                        raise InputError(f"{name}={text} is negative")
                    if name == "base" and not self.header[name]:
                        raise InputError("base=0: scores must be logarithms")

    def finish(self) -> tuple[str, Lattice]:
        header, rows = self.header, self.rows
        if len(rows) != header.get("links", len(rows)):
            raise InputError(f"L={header['links']} links are announced, but {len(rows)} follow")
        if 0 < (nodes := len(self.times)) < header.get("nodes", 0):
            raise InputError(f"N={header['nodes']} nodes are announced, but {nodes} follow")
        seconds = {node: time * header.get("tscale", 1) for node, time in self.times.items()}
        whole = all(abs(math.remainder(time, FRAME_SHIFT)) < 1e-6 for time in seconds.values())
        shift = FRAME_SHIFT if whole else 0.001
        frames = {node: round(time / shift) for node, time in seconds.items()}
        lm_weight = header.get("lmscale") or 1.0
        to_cost = -math.log(header.get("base", math.e)) / lm_weight
        word_cost = to_cost * header.get("wdpenalty", 0) or 0.0
        acscale, lmscale, prscale = (header.get(f"{of}scale", 1) for of in ("ac", "lm", "pr"))

        links = []
        for line, source, target, word, acoustic, language, pronunciation in rows:
            if frames and not (source in frames and target in frames):
                raise InputError(f"the link on line {line} names a node that is not defined")
            if (length := frames.get(target, 0) - frames.get(source, 0)) < 0:
                raise InputError(f"the link on line {line} ends before it starts")
            word = word or self.words.get(source if self.words_start else target)
            rest = to_cost * (acscale * acoustic + prscale * pronunciation)
            links.append(Link(source, target, word, length, to_cost * lmscale * language, rest))
        sources, targets = {row.source for row in rows}, {row.target for row in rows}
        start, end = self.only("start", sources - targets), self.only("end", targets - sources)
        # No link carries the word of the outermost node.
        first, last = ("", self.words.get(end)) if self.words_start else (self.words.get(start), "")
        links += [Link(START, start, first, frames.get(start, 0)), Link(end, END, last)]
        return self.name, from_links(links, shift, Weights(lm_weight, word_cost))

    def only(self, side: str, nodes: set[int]) -> int:
        if side not in self.header and len(nodes) != 1:
            raise InputError(f"it has {len(nodes)} {side} nodes; name one with {side}=")
        return int(self.header[side]) if side in self.header else nodes.pop()


def read_slf(path: PathLike) -> Iterator[tuple[str, Lattice]]:
    """(utterance id, lattice) for each in the file. The id is the file's name if it gives none."""
    name = unquote(Path(re.sub(r"(?i)\.gz$", "", Path(path).name)).stem)
    drafts = [Draft(name)]
    for number, line in read_lines(path):
        if line.startswith("#") or line == ".":
            drafts[-1].words_start |= "generated by pocketsphinx" in line.lower()
            continue
        with located(f"{path}, line {number}"):
            fields = parse_fields(line)
            if drafts[-1].rows and not fields.keys() & {"i", "j"}:
                drafts.append(Draft(name, drafts[-1].words_start))
            drafts[-1].add(number, fields)
    for draft in drafts:
        with located(f"{path}, lattice {draft.name}"):
            yield draft.finish()


def parse_fields(line: str) -> dict[str, str]:
    fields, at = {}, 0
    while at < len(line):
        if not (match := FIELD.match(line, at)):
            raise InputError(f'expected NAME=VALUE; got "{line[at:].split()[0][:60]}"')
        text = match[2] or match[3] or match[4] or ""
        fields[match[1].lower()], at = unescape(text) if "\\" in text else text, match.end()
    return fields


def unescape(text: str) -> str:
    """A backslash keeps the next character, or gives a byte in octal, as HTK writes UTF-8."""
    content = re.sub(
        rb"\\(?:([0-3][0-7][0-7])|(.))", lambda m: m[2] or bytes([int(m[1], 8)]), text.encode()
    )
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise InputError(f'"{text}" is not UTF-8') from None


def escape(text: str) -> str:
    """With spaces in octal, even a reader that knows no quoting finds the right fields."""
    text = re.sub(r"""\\|^["']""", r"\\\g<0>", text)
    return re.sub(r"\s", lambda m: "".join(f"\\{byte:03o}" for byte in m[0].encode()), text)


def write_slf(lattice: Lattice, path: PathLike, name: str, spell: Spell | None = None) -> None:
    """`l` is the language model alone, and `a` takes in all that `wdpenalty` does not."""
    lm_weight, word_cost = lattice.weights.lm_weight, lattice.weights.word_cost
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={escape(name)}",
        f"lmscale={lm_weight} wdpenalty={0 - word_cost * lm_weight:.8g}",
        f"N={len(lattice.frames)} L={len(lattice.arcs)}",
    ]
    for node, frame in enumerate(lattice.frames.tolist()):
        lines.append(f"I={node} t={frame * lattice.frame_shift:.3f}")
    for index, link in enumerate(to_links(lattice, spell)):
        acoustic = lm_weight * ((word_cost if link.word else 0) - link.rest)
        lines.append(
            f"J={index} S={link.source} E={link.target} W={escape(link.word or '!NULL')} "
            f"a={acoustic:.8g} l={0 - link.language:.8g}"
        )
    write_text(path, "\n".join(lines) + "\n")
