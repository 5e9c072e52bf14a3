"""How bad input is reported: one error type, and a tally of what a job left out."""

import logging
from dataclasses import dataclass, field

logger = logging.getLogger("asr")


class InputError(ValueError):
    """The user can mend this. The message names the file, the place and the cause."""


def first_line(error: object) -> str:
    """Of another library's error, which may run to pages."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@dataclass
class Skipped:
    """The items that a job left out while the rest went on, each with its cause."""

    causes: dict[str, str] = field(default_factory=dict)

    def add(self, item: str, cause: object) -> None:
        """Record and log `item`, once however often a job passes over it."""
        if item not in self.causes:
            self.causes[item] = str(cause)
            logger.warning("skipped %s: %s", item, cause)

    def __len__(self) -> int:
        return len(self.causes)
