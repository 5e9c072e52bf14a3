"""Alignment where either side has choices, so that each is a network of words."""

from typing import NamedTuple

import numpy as np

from asr.compiling import njit
from asr.scoring.words import Labels, Words

EMPTY, JOIN = -1, -2  # the labels of places that hold no word
# sclite charges this for an empty branch and adds in float32. Both decide ties, so both are kept.
EMPTY_COST = np.float32(0.001)
NEVER = np.float32(np.inf)
DIAGONAL, LEFT, UP, OTHER_LEFT, OTHER_UP = range(5)
Step = tuple[np.float32, int]  # a cost and a move


class Network(NamedTuple):
    """Places in topological order, from the start to the end. Arrays are (places,)."""

    label: np.ndarray  # int64: a word, EMPTY, or JOIN where two branches meet
    previous: np.ndarray  # int64: the place before; at a join, the end of the earlier branch
    other: np.ndarray  # int64: at a join, the end of the later branch
    gap: np.ndarray  # float32: the cost of passing with no partner


def align_networks(
    reference: Words, hypothesis: Words, labels: Labels, substitution: int, gap: int
) -> tuple[list[str], list[str], str]:
    """The best wording of each side, and the edits between them."""
    rows, row_words = _network(reference, labels, gap)
    columns, column_words = _network(hypothesis, labels, gap)
    moves = _best_moves(rows, columns, np.float32(substitution))
    said, heard, edits = [], [], []
    for edit, i, j in _trace_back(moves, rows, columns)[::-1]:
        edits.append(edit)
        if edit != "I":
            said.append(row_words[i])
        if edit != "D":
            heard.append(column_words[j])
    return said, heard, "".join(edits)


def _network(words: Words, labels: Labels, gap: int) -> tuple[Network, list[str]]:
    """The network, and the spelling at each of its places."""
    places = [(EMPTY, 0, 0, "")]

    def add(label: int, previous: int, other: int = 0, spelling: str = "") -> int:
        places.append((label, previous, other, spelling))
        return len(places) - 1

    def extend(end: int, branch: Words) -> int:
        if not branch:
            return add(EMPTY, end)
        for word in branch:
            if isinstance(word, str):
                end = add(labels[word], end, spelling=word)
            else:
                end, *others = [extend(end, inner) for inner in word.branches]
                for other in others:
                    end = add(JOIN, end, other)
        return end

    extend(0, words)
    *numbers, spellings = zip(*places, strict=True)
    label, previous, other = np.array(numbers, np.int64)
    gaps = np.where(label == EMPTY, EMPTY_COST, np.float32(gap))
    return Network(label, previous, other, gaps), list(spellings)


@njit(cache=True)
def _cheaper(first: Step, second: Step) -> Step:
    """The first wins a tie."""
    return second if second[0] < first[0] else first


@njit(cache=True)
def _best_moves(rows: Network, columns: Network, substitution: np.float32) -> np.ndarray:
    """The cheapest move into each cell, (rows, columns) uint8."""
    moves = np.empty((len(rows.label), len(columns.label)), np.uint8)
    # Costs are kept in a ring, just deep enough for the furthest look back.
    depth = (np.arange(len(rows.label)) - rows.previous).max() + 1
    ring = np.zeros((depth, len(columns.label)), np.float32)
    for i, label in enumerate(rows.label):
        here, above = ring[i % depth], ring[rows.previous[i] % depth]
        for j in range(i == 0, len(columns.label)):
            left = columns.previous[j]
            if label == JOIN:
                best = _cheaper((above[j], UP), (ring[rows.other[i] % depth, j], OTHER_UP))
            elif columns.label[j] == JOIN:
                best = _cheaper((here[left], LEFT), (here[columns.other[j]], OTHER_LEFT))
            else:
                diagonal = above[left] if label == columns.label[j] else above[left] + substitution
                both_words = label != EMPTY and columns.label[j] != EMPTY
                best = (diagonal if both_words else NEVER, DIAGONAL)
                best = _cheaper(best, (here[left] + columns.gap[j] if j else NEVER, LEFT))
                best = _cheaper(best, (above[j] + rows.gap[i] if i else NEVER, UP))
            here[j], moves[i, j] = best
    return moves


@njit(cache=True)
def _trace_back(moves: np.ndarray, rows: Network, columns: Network) -> list[tuple[str, int, int]]:
    """The (edit, row, column) of each step that takes a word, last first."""
    steps = []
    i, j = len(rows.label) - 1, len(columns.label) - 1
    while i or j:
        move = moves[i, j]
        if move == DIAGONAL:
            steps.append(("C" if rows.label[i] == columns.label[j] else "S", i, j))
            i, j = rows.previous[i], columns.previous[j]
        elif move in (UP, OTHER_UP):
            if rows.label[i] >= 0:
                steps.append(("D", i, j))
            i = rows.previous[i] if move == UP else rows.other[i]
        else:
            if columns.label[j] >= 0:
                steps.append(("I", i, j))
            j = columns.previous[j] if move == LEFT else columns.other[j]
    return steps
