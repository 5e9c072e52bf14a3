"""The lower layer of the hierarchical model: how an unknown word's pieces follow each other."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from asr.lm.ngram import Units
from asr.text.syllables import Phones, divide, split_mark

LEAST_WORDS = 10  # a syllable in fewer words is spelt phone by phone
SEQUENCE_WORDS = 200  # two pieces side by side in more words become one
LEAST_PAIRS = 2  # a pair in fewer words is left to back-off, which keeps the graph small
RARE_MARK = 0.015  # of all phones
SMOOTHING = 3.0  # Witten-Bell's weight of each distinct follower


class Piece(NamedTuple):
    """Begin, intermediate and end are the automaton's three states; a single is a whole word."""

    phones: Phones
    begins: bool
    ends: bool


@dataclass(frozen=True)
class SubwordModel:
    """p(word) = p(s₁) Π p(sᵢ | sᵢ₋₁), where only s₁ begins and only the last piece ends.

    Each history's probabilities sum to 1 over the pieces that may follow it. All values are costs.
    """

    first: Mapping[Piece, float]
    following: Mapping[Piece, Mapping[Piece, float]]
    backoffs: Mapping[Piece, float]  # of the histories in `following`, to `later`
    later: Mapping[Piece, float]


def estimate_subwords(
    words: Sequence[tuple[Phones, float]], alphabet: Sequence[Piece], units: Units = "syllables"
) -> SubwordModel:
    """Learn from weighted pronunciations. The `alphabet` of single phones can spell any word.

    "flat" learns only how frequent each phone is, and gives a plain phone loop.
    """
    usual = usual_phones([phones for phones, _ in words], alphabet)
    chains = choose_pieces([tuple(map(usual.__getitem__, own)) for own, _ in words], units)
    counts = {piece: 0.5 for piece in alphabet if piece.phones[0] in usual.values()}
    pairs: defaultdict[Piece, defaultdict[Piece, float]] = defaultdict(lambda: defaultdict(float))
    for chain, (_, count) in zip(chains, words, strict=True):
        weight = math.sqrt(count)  # frequent words are likelier, but new ones are what matters
        for piece in chain:
            counts[piece] = counts.get(piece, 0) + weight
        for piece, follower in pairwise(chain if units != "flat" else ()):
            pairs[piece][follower] += weight
    first, later = (
        shares({piece: count for piece, count in counts.items() if piece.begins == begins})
        for begins in (True, False)
    )
    seen = Counter(pair for chain in chains for pair in pairwise(chain))
    following, backoffs = {}, {}
    for piece, after in pairs.items():
        if kept := {other: n for other, n in after.items() if seen[piece, other] >= LEAST_PAIRS}:
            total = sum(after.values()) + SMOOTHING * len(after)
            spare = 1 - sum(kept.values()) / total
            following[piece] = costs({p: n / total + spare * later[p] for p, n in kept.items()})
            backoffs[piece] = -math.log(spare)
    return SubwordModel(costs(first), following, backoffs, costs(later))


def usual_phones(words: Sequence[Phones], alphabet: Sequence[Piece]) -> dict[str, str]:
    """Each phone, or if its stress or tone is rare, the same phone with its commonest one.

    Any three phones can meet in an OOV, so a triphone graph grows with the cube of their number.
    """
    counts = Counter(phone for word in words for phone in word)
    phones = sorted({piece.phones[0] for piece in alphabet}, key=lambda own: (counts[own], own))
    commonest = {split_mark(phone)[0]: phone for phone in phones}
    least = RARE_MARK * counts.total()
    return {p: p if counts[p] > least else commonest[split_mark(p)[0]] for p in phones}


def shares(counts: Mapping[Piece, float]) -> dict[Piece, float]:
    total = sum(counts.values())
    return {piece: count / total for piece, count in counts.items()}


def costs(probabilities: Mapping[Piece, float]) -> dict[Piece, float]:
    return {piece: -math.log(probability) for piece, probability in probabilities.items()}


def choose_pieces(words: Sequence[Phones], units: Units) -> list[list[Piece]]:
    """Each word as its usual syllables or other units, with frequent sequences of them joined."""
    if units in ("syllables", "morae"):
        divided = divide(words, units == "morae")
    else:
        divided = [[(phone,) for phone in word] for word in words]
    chains = [tagged(parts, True, True) for parts in divided]
    seen = Counter(piece for chain in chains for piece in chain)
    rare = {
        piece: tagged([(phone,) for phone in piece.phones], piece.begins, piece.ends)
        for piece, count in seen.items()
        if count < LEAST_WORDS
    }
    chains = [[part for piece in chain for part in rare.get(piece, [piece])] for chain in chains]
    for _ in range(0 if units == "flat" else 2):  # so up to four units
        pairs = Counter(pair for chain in chains for pair in pairwise(chain))
        chains = [joined(chain, pairs) for chain in chains]
    return chains


def tagged(parts: Sequence[Phones], begins: bool, ends: bool) -> list[Piece]:
    last = len(parts) - 1
    return [Piece(part, begins and i == 0, ends and i == last) for i, part in enumerate(parts)]


def joined(chain: list[Piece], pairs: Counter[tuple[Piece, Piece]]) -> list[Piece]:
    """Join the most frequent pair, and then those on either side of it."""
    at = max(range(len(chain) - 1), key=lambda i: pairs[chain[i], chain[i + 1]], default=None)
    if at is None or pairs[chain[at], chain[at + 1]] <= SEQUENCE_WORDS:
        return chain
    left, right = chain[at : at + 2]
    both = Piece(left.phones + right.phones, left.begins, right.ends)
    return [*joined(chain[:at], pairs), both, *joined(chain[at + 2 :], pairs)]
