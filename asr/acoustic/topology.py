"""Phones, their places in a word, and the hidden Markov model of each phone in context."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from asr.acoustic.tree import POSITION, RIGHT, Tree
from asr.files import digest
from asr.store import check_array, check_names, require
from asr.text.syllables import split_mark

SILENCE = "<sil>"
STATES = 3  # of a phone, at a GMM's frame rate
BEGIN, MIDDLE, END, SINGLE = range(4)
POSITIONS = 4
SILENCE_UNIT = SINGLE  # silence is phone 0
CONTEXTS = 3
TRANSITION_SCALE = 0.1  # durations are acoustic evidence, so they weigh about as much as frames


@dataclass(frozen=True)
class Topology:
    """A unit is a phone at a place in its word: `phone * POSITIONS + position`.

    Each unit, between its two neighbours, is a left-to-right chain of states with self-loops.
    """

    phones: tuple[str, ...]
    tree: Tree
    loop_probs: np.ndarray  # float32[columns]

    @classmethod
    def monophone(cls, phones: Iterable[str]) -> "Topology":
        names = (SILENCE, *sorted(set(phones) - {SILENCE}))
        tree = Tree.flat(phone_groups(names), STATES)
        return cls(names, tree, np.full(tree.size, 0.75, np.float32))

    @classmethod
    def from_arrays(cls, phones: Sequence[str], arrays: Mapping[str, np.ndarray]) -> "Topology":
        """Raises `ValueError` unless every context leads to a column."""
        tree, loops = Tree(*(arrays[f"tree_{name}"] for name in Tree._fields)), arrays["loop_probs"]
        check_names("phones", phones)
        check_array("loop_probs", loops, [np.float32, np.float64], None)
        require(((loops > 0) & (loops < 1)).all(), "loop_probs has a value out of range")
        nodes, integers = len(tree.keys), [np.int32, np.int64]
        references = range(-len(loops), nodes)
        check_array("tree_roots", tree.roots, integers, len(phones), None, within=references)
        check_array("tree_children", tree.children, integers, nodes, 2, within=references)
        check_array("tree_keys", tree.keys, integers, nodes, within=range(RIGHT + 1))
        check_array("tree_members", tree.members, bool, nodes, None)
        values = np.where(tree.keys == POSITION, POSITIONS, len(phones)).max(initial=0)
        require(tree.roots.size and tree.members.shape[1] >= values, "the tree is too narrow")
        reached = tree.roots
        for _ in range(nodes + 1):
            if not len(reached := tree.children[np.unique(reached[reached >= 0])]):
                return cls(tuple(phones), tree, loops)
        raise ValueError("tree_children has a cycle")

    def arrays(self) -> dict[str, np.ndarray]:
        tree = {f"tree_{name}": array for name, array in self.tree._asdict().items()}
        return tree | {"loop_probs": self.loop_probs}

    @property
    def states(self) -> int:
        """Of each phone."""
        return self.tree.roots.shape[1]

    @property
    def silence(self) -> np.ndarray:
        """int32[states]: its columns, which are the same in every context."""
        return self.columns(np.full((1, 3), SILENCE_UNIT))[0]

    @cached_property
    def phone_ids(self) -> dict[str, int]:
        return {phone: index for index, phone in enumerate(self.phones)}

    @property
    def size(self) -> int:
        """The number of score columns."""
        return len(self.loop_probs)

    @property
    def loop_costs(self) -> np.ndarray:
        return -TRANSITION_SCALE * np.log(self.loop_probs)

    @property
    def exit_costs(self) -> np.ndarray:
        return -TRANSITION_SCALE * np.log1p(-self.loop_probs)

    @cached_property
    def digest(self) -> str:
        """Equal for two models exactly when they can share a graph."""
        tree = [np.packbits(a).tolist() if a.dtype == bool else a.tolist() for a in self.tree]
        return digest(self.phones, tree, self.loop_probs.tolist())

    @property
    def unit_names(self) -> Sequence[str]:
        return [split_mark(phone)[0] for phone in self.phones for _ in range(POSITIONS)]

    def units(self, phones: Sequence[str], begins: bool = True, ends: bool = True) -> list[int]:
        """A word's pronunciation as units; or a part of one, which may not begin or end it."""
        positions = [MIDDLE] * len(phones)
        if ends:
            positions[-1] = END
        if begins:
            positions[0] = SINGLE if positions[0] == END else BEGIN
        ids = self.phone_ids
        return [ids[phone] * POSITIONS + at for phone, at in zip(phones, positions, strict=True)]

    def alphabet(self) -> Iterator[tuple[str, bool, bool]]:
        """Each phone, with whether it may begin and end a word, in every way that it may."""
        return product(self.phones[1:], (True, False), (True, False))

    def columns(self, triphones: np.ndarray) -> np.ndarray:
        """int[n, 3] units (left, centre, right) → int32[n, states] score columns."""
        return self.tree.columns(contexts_of(triphones))

    @cached_property
    def usual_columns(self) -> Callable[[tuple[int, ...], int], list[tuple[int, ...]]]:
        """For a triphone whose left (0) or right (2) neighbour is unknown: its commonest states."""

        @cache
        def find(triphone: tuple[int, ...], side: int) -> list[tuple[int, ...]]:
            contexts = np.tile(triphone, (len(self.phones), 1))
            contexts[:, side] = np.arange(SINGLE, len(self.phones) * POSITIONS, POSITIONS)
            rows, counts = np.unique(self.columns(contexts), axis=0, return_counts=True)
            return list(map(tuple, rows[np.argsort(-counts, kind="stable")[:CONTEXTS]].tolist()))

        return find


def contexts_of(triphones: np.ndarray) -> np.ndarray:
    """int[n, 3] units → int[n, 4] contexts as the tree reads them."""
    phones, positions = np.divmod(triphones, POSITIONS)
    return np.stack([phones[:, 0], phones[:, 1], positions[:, 1], phones[:, 2]], axis=1)


def phone_groups(phones: Sequence[str]) -> np.ndarray:
    """int[phones]. Phones that differ only in their mark form a group and share tree roots."""
    groups: dict[str, int] = {}
    return np.array([groups.setdefault(split_mark(phone)[0], len(groups)) for phone in phones])
