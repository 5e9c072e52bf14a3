"""How much worse than the best path a listed word may fit and still win, with no weight given."""

import math
from collections.abc import Callable, Container, Sequence
from itertools import accumulate
from typing import NamedTuple

RAREST = 17.0  # the cost of a word that the language model lacks, and the most for any
UNCOMMON, RARE = 10.5, 12.0  # about the 3,000th and the 10,000th word of English
ENDINGS = ("s", "es", "'s", "d", "ed", "ing", "ly")
LONG = 12  # letters; a longer match is no surer


class Evidence(NamedTuple):
    """What is known of a match, beside how well it fits. The margin is a weighted sum of these."""

    base: float = 0.0  # 1
    size: float = 0.0  # ln N, for a list of N
    letters: float = 0.0
    spaces: float = 0.0  # that were heard where the entry has none
    rarity: float = 0.0  # the cost of the commonest word that it displaces
    cover: float = 0.0  # that, times ln of the share of the other rare words that are listed
    unknown: float = 0.0  # 1 if it displaces an OOV
    doubt: float = 0.0  # √(−ln p) of the frames' best tokens
    growth: float = 0.0  # its letters beyond those that it displaces
    ending: float = 0.0  # 1, and all else 0, if it was heard with an ending such as a plural's


class Policy(NamedTuple):
    weights: Evidence
    beam: tuple[float, float, float]  # of `spot`
    level: float  # a known word is raised towards the probability exp(−level) / N, if it is below
    pull: float  # the share of the way there, in logarithms
    acoustic: bool  # whether these are on the acoustic scale, and not the language model's


# `recipes.list_margins` tunes the first on dev sets.
FOR_TOKENS = Policy(
    Evidence(2.2, -1.55, 1.06, -2.0, 0.78, 0.37, 4.0, 5.3, -0.3, 3.0),
    (8.0, 1.5, 22.0),
    0.0,
    0.0,
    True,
)
FOR_PHONES = Policy(Evidence(-9.0, -1.0, ending=-30.0), (2.0, 0.0, 2.0), 3.0, 1.0, False)


class Heard:
    """The best path's words, which matches displace."""

    def __init__(
        self, words: Sequence[str], listed: Container[str], cost_of: Callable[[str], float]
    ) -> None:
        self.words, self.costs = words, list(map(cost_of, words))
        pairs = [(word in listed, cost) for word, cost in zip(words, self.costs, strict=True)]
        self.hits = [0, *accumulate(own and cost > UNCOMMON for own, cost in pairs)]
        self.misses = [0, *accumulate(not own and cost > RARE for own, cost in pairs)]

    def evidence(
        self, form: str, low: int, high: int, size: int, spaces: int, cost: float
    ) -> Evidence:
        """For `form` in place of words[low:high], whose frames' best tokens have this `cost`."""
        costs, letters = self.costs[low:high] or [0.0], form.replace(" ", "")
        heard = "".join(self.words[low:high])
        if heard.startswith(letters) and heard[len(letters) :] in ENDINGS:
            return Evidence(ending=1)
        hits = self.hits[-1] - self.hits[high] + self.hits[low]
        misses = self.misses[-1] - self.misses[high] + self.misses[low]
        return Evidence(
            1,
            math.log(size),
            min(len(letters), LONG),
            spaces,
            min(costs),
            min(costs) * math.log((hits + 0.5) / (hits + misses + 1)),
            max(costs) >= RAREST,
            math.sqrt(max(cost, 0)),
            max(0, len(letters) - len(heard)),
        )
