"""A CTC model's tokens, and their score columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.files import digest

WORD_START = "▁"
DELIMITERS = ("|", " ")


@dataclass(frozen=True)
class TokenTopology:
    """A unit is a token, and its number is its column. A last column scores a pause.

    Either a word's first token starts with ▁, or its last is the delimiter.
    """

    tokens: tuple[str, ...]
    blank: int

    @cached_property
    def delimiter(self) -> str:
        return next((token for token in DELIMITERS if token in self.tokens), "")

    @cached_property
    def phone_ids(self) -> dict[str, int]:
        """The tokens that words are written in: not markers, nor punctuation."""
        return {
            token: number
            for number, token in enumerate(self.tokens)
            if token and token[0] not in "<[" and number != self.blank
            if token in (self.delimiter, WORD_START) or any(c.isalnum() or c == "'" for c in token)
        }

    @property
    def spoken(self) -> list[str]:
        return list(self.phone_ids)

    @property
    def pause(self) -> int:
        return len(self.tokens)

    @property
    def size(self) -> int:
        return len(self.tokens) + 1

    @property
    def unit_names(self) -> Sequence[str]:
        return self.tokens

    @cached_property
    def digest(self) -> str:
        return digest(self.tokens, self.blank)

    def units(self, phones: Sequence[str], begins: bool = True, ends: bool = True) -> list[int]:
        return [self.phone_ids[token] for token in phones]

    def alphabet(self) -> Iterator[tuple[str, bool, bool]]:
        """Each token, with whether it may begin and end a word, in every way that it may."""
        for token in self.phone_ids:
            if token == self.delimiter:
                yield token, False, True
            elif self.delimiter:
                yield from ((token, True, False), (token, False, False))
            else:
                yield token, token.startswith(WORD_START), False
                if token.strip(f"{WORD_START}'"):
                    yield token, token.startswith(WORD_START), True

    def columns(self, log_probs: np.ndarray) -> np.ndarray:
        """float32[frames, tokens] → [frames, size]. What words do not use counts as a blank.

        Some models write no delimiter after the last word, so there a frame is added for one.
        """
        unused = np.setdiff1d(np.arange(len(self.tokens)), list(self.phone_ids.values()))
        scores = np.pad(log_probs, ((0, bool(self.delimiter)), (0, 1)), constant_values=-1e4)
        scores[: len(log_probs), self.blank] = np.logaddexp.reduce(log_probs[:, unused], axis=1)
        scores[:, self.pause] = scores[:, self.blank]
        if self.delimiter:
            gap = self.phone_ids[self.delimiter]
            scores[:, self.pause] = np.logaddexp(scores[:, self.blank], scores[:, gap])
            scores[-1, [gap, self.pause]] = 0
        return scores
