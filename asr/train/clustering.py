"""Growing the phonetic decision tree from the statistics of triphone states.

The questions come from clustering the phones by their sound, so no language needs a table of them.
"""

import heapq
import itertools
from collections.abc import Sequence

import numpy as np
import torch

from asr.acoustic.mixtures import expand
from asr.acoustic.topology import POSITIONS, STATES, phone_groups
from asr.acoustic.tree import LEFT, PHONE, POSITION, RIGHT, Tree
from asr.compiling import njit
from asr.text.syllables import split_mark
from asr.train.em import VARIANCE_FLOOR

STATE = 4  # a row of `ContextStatistics.contexts` is a tree context, then the state
MIN_LEAF_FRAMES = 50.0


class ContextStatistics:
    """Sums of (x, x², 1) for each state of each triphone seen. The phone set bounds their size."""

    def __init__(self, phones: int, size: int, states: int = STATES) -> None:
        self.shape = (phones, phones, POSITIONS, phones, states)
        self.rows: dict[int, int] = {}
        self.table = torch.zeros(1024, 2 * size + 1, dtype=torch.float64)

    def add(self, contexts: np.ndarray, features: torch.Tensor) -> None:
        """int[frames, 5] contexts with their state, and float32[frames, size]."""
        keys, inverse = np.unique(
            np.ravel_multi_index(tuple(contexts.T), self.shape), return_inverse=True
        )
        rows = np.array([self.rows.setdefault(key, len(self.rows)) for key in keys.tolist()], int)
        while len(self.table) < len(self.rows):
            self.table = torch.cat([self.table, torch.zeros_like(self.table)])
        self.table.index_add_(0, torch.from_numpy(rows[inverse]), expand(features.double()))

    @property
    def contexts(self) -> np.ndarray:
        return np.stack(np.unravel_index(list(self.rows), self.shape), axis=1)

    @property
    def sums(self) -> np.ndarray:
        return self.table[: len(self.rows)].numpy()


def variances_of(sums: np.ndarray) -> np.ndarray:
    size = sums.shape[-1] // 2
    averages = sums[..., :-1] / np.maximum(sums[..., -1:], 1e-10)
    return averages[..., size:] - averages[..., :size] ** 2


def log_likelihood(sums: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """−n/2 Σ log σ²: that of the frames under their own Gaussian, less a constant per frame."""
    return -sums[..., -1] / 2 * np.log(np.maximum(variances_of(sums), floor)).sum(-1)


@njit(cache=True)
def sum_by(values: np.ndarray, sums: np.ndarray, count: int) -> np.ndarray:
    """float64[count, width]: row v adds up the rows of `sums` whose value is v."""
    total = np.zeros((count, sums.shape[1]))
    for row, value in enumerate(values):
        for column in range(sums.shape[1]):
            total[value, column] += sums[row, column]
    return total


def merge_alike(sums: np.ndarray, floor: np.ndarray) -> list[np.ndarray]:
    """Bottom-up clustering of the rows. Returns every cluster on the way, as bool[rows]."""
    members = list(np.eye(len(sums), dtype=bool))
    found = list(members)
    while len(members) > 2:
        alone = log_likelihood(sums, floor)
        loss = alone + alone[:, None] - log_likelihood(sums + sums[:, None], floor)
        loss[np.tril_indices(len(sums))] = np.inf
        first, second = np.unravel_index(loss.argmin(), loss.shape)
        members[first] = members[first] | members.pop(second)
        found.append(members[first])
        merged = sums[first] + sums[second]
        sums = np.delete(sums, second, axis=0)
        sums[first] = merged
    return found


def make_questions(
    contexts: np.ndarray, sums: np.ndarray, phones: Sequence[str], floor: np.ndarray
) -> dict[int, np.ndarray]:
    """For each key, bool[questions, values]: phones that begin, go on or end alike; phones with
    one stress mark; and every way to part the positions in a word."""
    groups = phone_groups(phones)
    marks = np.array([split_mark(phone)[1] for phone in phones])
    sets = [marks == mark for mark in set(marks)]
    for state in range(contexts[:, STATE].max() + 1):
        chosen = contexts[:, STATE] == state
        by_phone = sum_by(contexts[chosen, PHONE], sums[chosen], len(phones))
        sets += merge_alike(by_phone, floor)
        by_group = sum_by(groups, by_phone, groups.max() + 1)
        sets += [cluster[groups] for cluster in merge_alike(by_group, floor)]
    about_phones = np.unique(sets, axis=0)
    about_marks = np.unique([marks == mark for mark in set(marks)], axis=0)
    about_positions = np.array(list(itertools.product([False, True], repeat=POSITIONS))[1:8])
    return {LEFT: about_phones, PHONE: about_marks, POSITION: about_positions, RIGHT: about_phones}


def best_split(
    contexts: np.ndarray, sums: np.ndarray, questions: dict[int, np.ndarray], floor: np.ndarray
) -> tuple[float, int, np.ndarray]:
    """(gain, key, members) of the question that gains most likelihood; gain 0 if none does."""
    total = sums.sum(0)
    best = (0.0, LEFT, questions[LEFT][0])
    for key, members in questions.items():
        by_value = sum_by(np.ascontiguousarray(contexts[:, key]), sums, members.shape[1])
        seen = by_value[:, -1] > 0
        yes = (
            torch.from_numpy(members[:, seen]).double() @ torch.from_numpy(by_value[seen])
        ).numpy()
        allowed = np.flatnonzero(np.minimum(yes[:, -1], total[-1] - yes[:, -1]) >= MIN_LEAF_FRAMES)
        if len(allowed):
            after = log_likelihood(yes[allowed], floor) + log_likelihood(
                total - yes[allowed], floor
            )
            gain = float(after.max() - log_likelihood(total, floor))
            if gain > best[0]:
                best = (gain, key, members[allowed[after.argmax()]])
    return best


def grow_tree(statistics: ContextStatistics, phones: Sequence[str], leaves: int) -> Tree:
    """Split the leaf that gains most, until there are `leaves` or none has the frames to split."""
    contexts, sums = statistics.contexts, statistics.sums
    floor = VARIANCE_FLOOR * np.maximum(variances_of(sums.sum(0)), 1e-6)
    questions = make_questions(contexts, sums, phones, floor)
    flat = Tree.flat(phone_groups(phones), states := statistics.shape[STATE])
    # references[:flat.size] are the roots; then each node adds two, for its no and its yes.
    references = [~column for column in range(flat.size)]
    keys: list[int] = []
    members = np.zeros((max(0, leaves - flat.size), max(len(phones), POSITIONS)), bool)
    candidates: list[tuple[float, int, int, np.ndarray, np.ndarray]] = []

    def offer(place: int, rows: np.ndarray) -> None:
        gain, key, question = best_split(contexts[rows], sums[rows], questions, floor)
        if gain > 0:
            heapq.heappush(candidates, (-gain, place, key, question, rows))

    root_of_row = ~flat.roots[contexts[:, PHONE], contexts[:, STATE]]
    # Silence, with the first roots, stays whole. Over a long pause, one context's silence would
    # push all others out of the beam, and so decide the words on both sides.
    for root in range(states, flat.size):
        offer(root, np.flatnonzero(root_of_row == root))
    while candidates and len(keys) < len(members):
        _, place, key, question, rows = heapq.heappop(candidates)
        node = len(keys)
        keys.append(key)
        members[node, : len(question)] = question
        references += [references[place], ~(flat.size + node)]
        references[place] = node
        answers = question[contexts[rows, key]]
        offer(len(references) - 2, rows[~answers])
        offer(len(references) - 1, rows[answers])
    linked = np.array(references, np.int32)
    children = linked[flat.size :].reshape(-1, 2)
    return Tree(linked[~flat.roots], np.array(keys, np.int32), members[: len(keys)], children)
