"""The phonetic decision tree, which ties the states of triphones to score columns."""

from typing import NamedTuple

import numpy as np

LEFT, PHONE, POSITION, RIGHT = range(4)  # the columns of a context, and what a node can ask about


class Tree(NamedTuple):
    """A reference r ≥ 0 names a node, and r < 0 the leaf with column ~r."""

    roots: np.ndarray  # int32[phones, states]: references
    keys: np.ndarray  # int32[nodes]: the column of the context that the node asks about
    members: np.ndarray  # bool[nodes, values]: the values that answer yes
    children: np.ndarray  # int32[nodes, 2]: references for no and yes

    @classmethod
    def flat(cls, groups: np.ndarray, states: int) -> "Tree":
        """The monophone tree: one column for each state of each group of phones."""
        columns = groups[:, None] * states + np.arange(states)
        none = np.zeros(0, np.int32)
        return cls(~columns.astype(np.int32), none, np.zeros((0, 1), bool), none.reshape(0, 2))

    @property
    def size(self) -> int:
        return int(~min(self.roots.min(), self.children.min(initial=0))) + 1

    def columns(self, contexts: np.ndarray) -> np.ndarray:
        """int[n, 4] contexts → int32[n, states] columns. Unseen contexts get one too."""
        at = self.roots[contexts[:, PHONE]]
        rows, states = np.nonzero(at >= 0)
        while len(rows):
            nodes = at[rows, states]
            answers = self.members[nodes, contexts[rows, self.keys[nodes]]]
            at[rows, states] = nodes = self.children[nodes, answers.astype(np.intp)]
            rows, states = rows[nodes >= 0], states[nodes >= 0]
        return ~at
