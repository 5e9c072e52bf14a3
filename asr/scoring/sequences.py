"""Alignment of plain word sequences, many utterances at a time.

This is NumPy and not a compiled kernel because a test set is aligned in less time than Numba
takes to load.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from asr.scoring.words import Labels

BATCH_CELLS = 1 << 20
# A move is the sum of: 1 the words match, 2 the diagonal is cheapest, 4 an insertion is cheapest.
DELETE, INSERT, START = 0, 4, 8
EDIT_OF_MOVE = np.frombuffer(b"DDSCIISC ", np.uint8)


def align_sequences(
    pairs: Sequence[tuple[Sequence[str], Sequence[str]]],
    labels: Labels,
    substitution: int,
    gap: int,
) -> list[str]:
    """The edits of each (reference, hypothesis)."""
    edits = [""] * len(pairs)
    for batch in _batches(*(np.array([len(pair[side]) for pair in pairs]) for side in (0, 1))):
        references, rows = _pad([pairs[k][0] for k in batch], labels)
        hypotheses, columns = _pad([pairs[k][1] for k in batch], labels)
        moves = _best_moves(references, hypotheses, substitution, gap)
        for k, path in zip(batch, _trace_back(moves, rows, columns), strict=True):
            edits[k] = path
    return edits


def _batches(rows: np.ndarray, columns: np.ndarray) -> Iterator[list[int]]:
    """Group utterances of like length, so that little of a batch is padding."""
    waiting = np.lexsort((columns, rows))
    while len(waiting):
        batch = waiting[: BATCH_CELLS // ((rows[waiting[0]] + 1) * (columns[waiting[0]] + 1)) + 1]
        cells = (rows[batch] + 1) * (np.maximum.accumulate(columns[batch]) + 1)
        size = max(np.count_nonzero(cells * np.arange(1, len(batch) + 1) <= BATCH_CELLS), 1)
        yield batch[:size].tolist()
        waiting = waiting[size:]


def _pad(texts: list[Sequence[str]], labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Labels (longest, batch) int32, and lengths (batch,)."""
    lengths = np.array([len(text) for text in texts])
    padded = np.zeros((len(texts), lengths.max()), np.int32)
    words = map(labels.__getitem__, chain.from_iterable(texts))
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.fromiter(words, np.int32)
    return padded.T.copy(), lengths


def _best_moves(
    references: np.ndarray, hypotheses: np.ndarray, substitution: int, gap: int
) -> np.ndarray:
    """The cheapest moves into each cell: (reference words + 1, hypothesis words + 1, batch) uint8.

    Cell (i, j) holds its saving, gap * (i + j) - cost. Gaps then add nothing, so the insertions
    along a row, which depend on one another, are one running maximum.
    """
    moves = np.empty((len(references) + 1, len(hypotheses) + 1, references.shape[1]), np.uint8)
    moves[0], moves[:, 0], moves[0, 0] = INSERT, DELETE, START
    saving = np.zeros(moves.shape[1:], np.int32)
    for row, word in zip(moves[1:, 1:], references, strict=True):
        match = hypotheses == word
        diagonal = saving[:-1] + match * np.int32(substitution) + np.int32(2 * gap - substitution)
        np.maximum.accumulate(np.maximum(diagonal, saving[1:]), out=saving[1:])
        row[:] = match + np.uint8(2) * (saving[1:] == diagonal)
        row += np.uint8(INSERT) * (saving[1:] == saving[:-1])
    return moves


def _trace_back(moves: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> list[str]:
    """Follow the moves from each utterance's last cell to its first."""
    _, width, batch = moves.shape
    up, left = np.isin(EDIT_OF_MOVE, list(b"CSD")), np.isin(EDIT_OF_MOVE, list(b"CSI"))
    stride = (up * width + left) * batch
    cells = (rows * width + columns) * batch + np.arange(batch)
    taken = np.empty(((rows + columns).max(), batch), np.uint8)
    for step in taken[::-1]:
        moves.take(cells, out=step)
        cells -= stride[step]
    letters, steps = EDIT_OF_MOVE[taken.T].tobytes().decode(), len(taken)
    return [letters[k * steps : (k + 1) * steps].lstrip() for k in range(batch)]
