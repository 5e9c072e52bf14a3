"""Reading an ARPA file a line at a time, or all the lines up to a heading in large blocks."""

import re
from collections.abc import Iterator

import numpy as np

from asr.errors import InputError
from asr.files import LONGEST_LINE, PathLike, _read_blocks
from asr.lm.fields import NEWLINE, RARE_SPACES

BLOCK_CHARACTERS = 1 << 19
HEADING = re.compile(rb"^[\t\v\f ]*\\", re.MULTILINE)


class Passages:
    """`number` is the last line that was handed out and is not blank."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.blocks = self.read_blocks()
        self.block, self.position = b"", 0
        self.passed = self.number = 0  # `passed` counts blank lines too

    def next_line(self) -> str:
        """The next that is not blank, stripped, or "" at the end of the file."""
        while self.has_more():
            if line := self.take(self.block.index(b"\n", self.position) + 1).strip():
                return line.decode()
        return ""

    def up_to_heading(self) -> Iterator[tuple[int, bytes]]:
        """Blocks of lines, each with its first line's number, until one starts with a backslash."""
        heading = None
        while not heading and self.has_more():
            heading = b"\\" in self.block and HEADING.search(self.block, self.position)
            yield self.passed + 1, self.take(heading.start() if heading else len(self.block))

    def has_more(self) -> bool:
        if self.position == len(self.block):
            self.block, self.position = next(self.blocks, b""), 0
        return bool(self.block)

    def take(self, end: int) -> bytes:
        lines, self.position = self.block[self.position : end], end
        self.passed += int(np.count_nonzero(np.frombuffer(lines, np.uint8) == NEWLINE))
        if filled := len(lines.rstrip()):
            self.number = self.passed + 1 - lines.count(b"\n", filled)
        return lines

    def read_blocks(self) -> Iterator[bytes]:
        """Whole lines, with nothing but ASCII white space left of what `read_lines` strips."""
        parts: list[str] = []
        size = unfinished = 0  # characters, of the parts and of their last line
        for part in _read_blocks(self.path):
            end = part.rfind("\n") + 1
            if unfinished + (part.index("\n") if end else len(part)) > LONGEST_LINE:
                number = self.passed + sum(own.count("\n") for own in parts) + 1
                cause = f"over {LONGEST_LINE:,} characters long"
                raise InputError(f"{self.path}, line {number}: {cause}")
            size += len(part)
            unfinished = len(part) - end if end else unfinished + len(part)
            if end and size > BLOCK_CHARACTERS:
                yield trimmed("".join([*parts, part[:end]]))
                parts, size = [], unfinished
                part = part[end:]
            parts.append(part)
        yield trimmed("".join([*parts, "\n"]))


def trimmed(lines: str) -> bytes:
    if any(character in lines for character in "\ufeff" + RARE_SPACES):
        lines = "\n".join(line.removeprefix("\ufeff").strip() for line in lines.split("\n"))
    return lines.encode()
