"""Reading an ARPA file a line at a time, or all the lines up to a heading in large blocks."""

import re
from collections.abc import Iterator

from asr.files import PathLike, read_line_blocks
from asr.lm.fields import RARE_SPACES

BLOCK_CHARACTERS = 1 << 19
HEADING = re.compile(rb"^[\t\v\f ]*\\", re.MULTILINE)


class Passages:
    """`number` is the last line that was handed out and is not blank."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.blocks = read_line_blocks(path, BLOCK_CHARACTERS)
        self.block, self.position = b"", 0
        self.passed = self.number = 0  # `passed` counts blank lines too
        self.last = 0  # the block's last line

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
            text, _, self.last = next(self.blocks, ("", 0, 0))
            self.block, self.position = trimmed(text), 0
        return bool(self.block)

    def take(self, end: int) -> bytes:
        lines, self.position = self.block[self.position : end], end
        self.passed = self.last if end == len(self.block) else self.passed + lines.count(b"\n")
        if filled := len(lines.rstrip()):
            self.number = self.passed + 1 - lines.count(b"\n", filled)
        return lines


def trimmed(lines: str) -> bytes:
    """With nothing but ASCII white space left of what `read_lines` strips."""
    if any(character in lines for character in "\ufeff" + RARE_SPACES):
        lines = "\n".join(line.removeprefix("\ufeff").strip() for line in lines.split("\n"))
    return lines.encode()
