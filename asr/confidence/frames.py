"""What a piece's acoustic scores say of its words, beside their lattice."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AnyTopology
from asr.acoustic.tokens import TokenTopology
from asr.compiling import njit


class Doubts(NamedTuple):
    """Each is float64[words], and in nats. All but the first are 0 unless scores are posteriors."""

    least: np.ndarray  # the acoustic cost of the best column in each of the word's frames
    tokens: np.ndarray  # −ln p of its stretch's best tokens, over all their alignments
    peak: np.ndarray  # −ln p of the least sure of those tokens, at its best frame
    after: np.ndarray  # the most probability that any frame before the next word gives to tokens


def doubts_of(
    log_probs: np.ndarray, topology: AnyTopology, starts: np.ndarray, ends: np.ndarray
) -> Doubts:
    """Without tokens, `log_probs` need have only each frame's highest score."""
    least = np.append(0, np.cumsum(-log_probs.max(axis=1), dtype=np.float64))
    if not isinstance(topology, TokenTopology):
        return Doubts(least[ends] - least[starts], *np.zeros((3, len(starts))))
    best = log_probs[:, : topology.pause].argmax(axis=1)
    found = token_doubts(log_probs, best, topology.blank, starts, ends)
    return Doubts(least[ends] - least[starts], *found)


@njit(cache=True, nogil=True)
def token_doubts(
    log_probs: np.ndarray, best: np.ndarray, blank: int, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """float64[3, words]. A word's stretch reaches to the surest blank on either side."""
    found, first = np.zeros((3, len(starts))), 0
    for word in range(len(starts)):
        following = starts[word + 1] if word + 1 < len(starts) else len(best)
        end, blanks = following, log_probs[ends[word] : following, blank]
        if len(blanks):
            found[2, word] = 1 - np.exp(blanks.min())
            end = ends[word] + blanks.argmax() if word + 1 < len(starts) else end
        labels, peaks = [blank], [0.0]
        for frame in range(first, end):
            if best[frame] != blank and (frame == first or best[frame] != best[frame - 1]):
                labels.extend([best[frame], blank])
                peaks.append(np.inf)
            if best[frame] != blank:
                peaks[-1] = min(peaks[-1], -log_probs[frame, best[frame]])
        found[0, word] = -np.log(ctc_probability(log_probs[first:end], np.array(labels)) + 1e-30)
        found[1, word], first = max(peaks), end
    return found


@njit(cache=True, nogil=True)
def ctc_probability(log_probs: np.ndarray, labels: np.ndarray) -> float:
    """CTC's forward sum. `labels` has a blank before, between and after the tokens."""
    ways = np.zeros(len(labels) + 2)
    ways[2] = 1  # two empty places come first
    for scores in log_probs:
        for at in range(len(labels) - 1, -1, -1):
            skips = at % 2 and labels[at] != labels[at - 2]
            ways[at + 2] = (ways[at + 2] + ways[at + 1] + skips * ways[at]) * np.exp(
                scores[labels[at]]
            )
    return ways[-1] + ways[-2]
