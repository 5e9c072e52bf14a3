"""Which phones each letter of a word stands for, found by EM over a whole lexicon.

A graphone is one letter with the run of phones that it stands for, which may be empty. An
alignment is a path through a grid of (letters read, phones read); a step reads one graphone.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from asr.compiling import njit

ITERATIONS = 6
USUAL_RUN = 2  # phones to a letter ("x"); a word that needs more, such as "mr", may have them
UNEVEN = 0.1  # the starting weight of a graphone that is not one letter to one phone

Graphone = tuple[str, tuple[str, ...]]


class Entries(NamedTuple):
    """A lexicon as flat arrays. Entry e owns letter_starts[e]:letter_starts[e + 1], and so on."""

    letters: np.ndarray  # int64[letters]
    letter_starts: np.ndarray  # int64[entries + 1]
    phone_starts: np.ndarray  # int64[entries + 1]
    runs: np.ndarray  # int32[phones + 1, k]: the id of the run of k phones that starts here
    longest: np.ndarray  # int64[entries]: the most phones that one of its letters may take


def align_letters(
    spellings: Sequence[str], sounds: Sequence[Sequence[str]]
) -> tuple[list[Graphone], np.ndarray, np.ndarray]:
    """The graphones, sorted by letter; each letter's graphone; and where each entry starts."""
    alphabet, letters, letter_starts = _encode(spellings)
    inventory, phones, phone_starts = _encode(sounds)
    longest = np.maximum(-(-np.diff(phone_starts) // np.diff(letter_starts)), USUAL_RUN)
    runs, run_phones = _number_runs(phones, inventory, np.repeat(longest, np.diff(phone_starts)))
    entries = Entries(letters, letter_starts, phone_starts, runs, longest)

    start = [1.0 if len(run) == 1 else UNEVEN for run in run_phones]
    weights = np.tile(np.array(start, np.float32), (len(alphabet), 1))
    for _ in range(ITERATIONS):
        weights = _expected_counts(entries, weights)
        weights += 1e-20  # keeps every path possible
        weights /= weights.sum(axis=1, keepdims=True)
    keys = letters * len(run_phones) + _best_runs(entries, np.log(weights))
    used, tokens = np.unique(keys, return_inverse=True)
    pairs = (divmod(key, len(run_phones)) for key in used.tolist())
    return [(alphabet[letter], run_phones[run]) for letter, run in pairs], tokens, letter_starts


def _encode(sequences: Sequence[Sequence[str]]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The sorted symbols, all the sequences as their numbers, and where each sequence starts."""
    symbols = sorted(set(chain.from_iterable(sequences)))
    number = {symbol: index for index, symbol in enumerate(symbols)}
    flat = np.fromiter(map(number.__getitem__, chain.from_iterable(sequences)), np.int64)
    return symbols, flat, np.cumsum([0, *map(len, sequences)])


def _number_runs(
    phones: np.ndarray, inventory: list[str], longest: np.ndarray
) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """`Entries.runs`, and the phones of each run. Run 0 is the empty one."""
    runs = np.zeros((len(phones) + 1, longest.max() + 1), np.int32)
    run_phones: list[tuple[str, ...]] = [()]
    for size in range(1, runs.shape[1]):
        at = np.flatnonzero(longest[: max(len(phones) - size + 1, 0)] >= size)
        keys = runs[at, size - 1].astype(np.int64) * len(inventory) + phones[at + size - 1]
        new, index = np.unique(keys, return_inverse=True)
        runs[at, size] = len(run_phones) + index
        pairs = [divmod(key, len(inventory)) for key in new.tolist()]
        run_phones += [(*run_phones[shorter], inventory[last]) for shorter, last in pairs]
    return runs, run_phones


@njit(cache=True, nogil=True)
def _entry(entries: Entries, index: int) -> tuple[np.ndarray, np.ndarray, int]:
    """An entry's letters, its rows of `runs` (one more than its phones), and its longest run."""
    letters = entries.letters[entries.letter_starts[index] : entries.letter_starts[index + 1]]
    runs = entries.runs[entries.phone_starts[index] : entries.phone_starts[index + 1] + 1]
    return letters, runs, entries.longest[index]


@njit(cache=True, nogil=True)
def _expected_counts(entries: Entries, weights: np.ndarray) -> np.ndarray:
    """Forward-backward: how often each [letter, run] is used, over all alignments."""
    counts = np.zeros_like(weights)
    for index in range(len(entries.longest)):
        letters, runs, longest = _entry(entries, index)
        forward = np.zeros((len(letters) + 1, len(runs)))
        forward[0, 0] = 1.0
        for i, letter in enumerate(letters):
            for j in range(min(len(runs), i * longest + 1)):
                for k in range(min(longest + 1, len(runs) - j)):
                    forward[i + 1, j + k] += forward[i, j] * weights[letter, runs[j, k]]
        if forward[-1, -1] < 1e-300:
            continue
        backward = np.zeros_like(forward)
        backward[-1, -1] = 1.0 / forward[-1, -1]
        for i in range(len(letters) - 1, -1, -1):
            for j in range(min(len(runs), i * longest + 1)):
                for k in range(min(longest + 1, len(runs) - j)):
                    if backward[i + 1, j + k] > 0:
                        rest = weights[letters[i], runs[j, k]] * backward[i + 1, j + k]
                        backward[i, j] += rest
                        counts[letters[i], runs[j, k]] += forward[i, j] * rest
    return counts


@njit(cache=True, nogil=True)
def _best_runs(entries: Entries, log_weights: np.ndarray) -> np.ndarray:
    """Viterbi: int64[letters], the run that each letter stands for."""
    chosen = np.zeros_like(entries.letters)
    for index in range(len(entries.longest)):
        letters, runs, longest = _entry(entries, index)
        best = np.full((len(letters) + 1, len(runs)), -np.inf)
        sizes = np.zeros(best.shape, np.int64)
        best[0, 0] = 0.0
        for i, letter in enumerate(letters):
            for j in range(len(runs)):
                for k in range(min(longest + 1, len(runs) - j)):
                    score = best[i, j] + log_weights[letter, runs[j, k]]
                    # The margin settles ties ("ll") one way, whatever the rounding.
                    if score > best[i + 1, j + k] + 1e-6:
                        best[i + 1, j + k], sizes[i + 1, j + k] = score, k
        j = len(runs) - 1
        for i in range(len(letters), 0, -1):
            size = sizes[i, j]
            j -= size
            chosen[entries.letter_starts[index] + i - 1] = runs[j, size]
    return chosen
