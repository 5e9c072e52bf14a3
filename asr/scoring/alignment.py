"""The cheapest edits that turn each reference into its hypothesis.

Ties are broken as sclite breaks them: going back from the end, a correct or substituted word is
preferred, then an insertion, then a deletion. Other orders change the number of correct words.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from asr.errors import InputError
from asr.scoring.sequences import align_sequences
from asr.scoring.words import Choice, Fold, Labels, Words

MAX_CELLS = 2 * 10**9  # the search keeps a byte for each pair of words


class Costs(NamedTuple):
    substitution: int
    gap: int  # of a deletion or an insertion


SCLITE_COSTS = Costs(substitution=4, gap=3)
UNIT_COSTS = Costs(substitution=1, gap=1)


class Alignment(NamedTuple):
    """One utterance. Where a side had choices, it holds the branches that fit best."""

    reference: Sequence[str]
    hypothesis: Sequence[str]
    edits: str  # a letter a step: C correct, S substituted, D deleted, I inserted

    def steps(self) -> Iterator[tuple[str, str | None, str | None]]:
        """Yield (edit, reference word, hypothesis word), with None for the side that has none."""
        said, heard = iter(self.reference), iter(self.hypothesis)
        for edit in self.edits:
            yield edit, None if edit == "I" else next(said), None if edit == "D" else next(heard)


def align(
    pairs: Mapping[str, tuple[Words, Words]], costs: Costs, fold: Fold
) -> dict[str, Alignment]:
    """Align the (reference, hypothesis) of each utterance, keeping their order."""
    labels = Labels(fold)
    with_choices: dict[str, Alignment] = {}
    plain: list[Any] = []  # the pairs with only words
    for name, pair in pairs.items():
        reference, hypothesis = pair
        if isinstance(reference, str) or isinstance(hypothesis, str):
            raise TypeError(f"utterance {name}: expected a list of words, not a string")
        if len(reference) * len(hypothesis) > MAX_CELLS:
            raise InputError(
                f"utterance {name}: {len(reference)} words against {len(hypothesis)} are too many "
                "to align at once; split it"
            )
        if Choice in map(type, reference) or Choice in map(type, hypothesis):
            from asr.scoring.networks import align_networks  # Numba takes a second to load

            with_choices[name] = Alignment(*align_networks(reference, hypothesis, labels, *costs))
        else:
            plain.append(pair)
    found = zip(plain, align_sequences(plain, labels, *costs), strict=True)
    others = (Alignment(said, heard, edits) for (said, heard), edits in found)
    return {name: with_choices.get(name) or next(others) for name in pairs}
