"""The second pass's sub-word model: a long n-gram of units, in place of the bigram of pieces."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.lm.automaton import WordModel
from asr.lm.estimation import estimate
from asr.lm.subwords import Piece, SubwordModel
from asr.text.syllables import Phones

ORDER = 5
LONGEST_PIECE = 24  # units
START, BACKOFF = "^", "$"  # beside the pieces' keys, which have a space
Table = dict[str, float]


@dataclass(frozen=True, eq=False)
class UnitModels:
    """An OOV class's two sub-word models, over units as a lattice names them."""

    packed: np.ndarray  # the first pass's, as JSON: each history's costs, by key
    second: WordModel

    @classmethod
    def learn(
        cls, first: SubwordModel, words: Sequence[Phones], names: Mapping[str, str]
    ) -> "UnitModels":
        """Pieces that come to one key by their phones' `names` count as the cheapest of them."""

        def key(piece: Piece) -> str:
            return " ".join(names[phone] for phone in piece.phones) + " " + "." * piece.ends

        tables: dict[str, Table] = {}
        histories = [(START, first.first), (BACKOFF, first.later)]
        for piece, after in first.following.items():
            histories.append((history := START * piece.begins + key(piece), after))
            tables.setdefault(history, {BACKOFF: first.backoffs[piece]})
        for history, after in histories:
            table = tables.setdefault(history, {})
            for piece, cost in after.items():
                table[key(piece)] = round(min(cost, table.get(key(piece), math.inf)), 4)
        spelt = ([names[phone] for phone in word] for word in words)
        second = WordModel.from_model(estimate(spelt, ORDER, vocabulary={*names.values()}))
        return cls(np.frombuffer(json.dumps(tables).encode(), np.uint8), second)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return json.loads(self.packed.tobytes())

    def first_cost(self, units: Sequence[str]) -> float:
        """Of the cheapest division into pieces, which is the one that the search takes."""
        tables, later = self.tables, self.tables[BACKOFF]
        ways: list[Table] = [{START: 0.0}, *({} for _ in units)]  # by the last piece
        for start in range(len(units)):
            stem, known = "", later if start else tables[START]
            for end in range(start + 1, min(start + LONGEST_PIECE, len(units)) + 1):
                stem += units[end - 1] + " "
                if (key := stem + "." * (end == len(units))) in known and ways[start]:
                    ways[end][START * (not start) + key] = min(
                        cost + min(own.get(key, math.inf), own.get(BACKOFF, 0) + known[key])
                        for history, cost in ways[start].items()
                        for own in [tables.get(history, later)]
                    )
        return min(ways[-1].values(), default=math.inf)

    def changes(self, spellings: Sequence[Sequence[str]]) -> np.ndarray:
        """float64[spellings]: the second model's cost less the first's; 0 if either has none."""
        changes = self.second.sentence_costs(spellings) - [*map(self.first_cost, spellings)]
        return np.where(np.isfinite(changes), changes, 0)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"first": self.packed, **self.second.arrays()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "UnitModels":
        return cls(arrays["first"], WordModel.from_arrays(arrays))
