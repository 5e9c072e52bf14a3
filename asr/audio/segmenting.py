"""Cutting a recording of any length into pieces of speech, with a minute or two in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from asr.audio.containers import DamagedAudio
from asr.audio.detection import Detector
from asr.audio.levels import is_steady, runs_of

# All in seconds.
LONGEST = 30.0  # an encoder's and the search's memory grow with a piece's length
SHORTEST = 8.0  # of the pieces that a longer stretch is cut into
QUIET = 1.0  # a cut goes where this stretch, and the quarter in its middle, are quietest
MARGIN = 0.4  # kept on each side of speech
PAUSE = 1.2  # between two margins; a shorter one stays inside the piece
BRIEFEST = 0.08  # of sure speech, without which a stretch is passed over
TOO_SHORT = 0.025  # for any model to have a frame
HEARD_AT_ONCE = 30.0
LIKELY, SURE = 0.15, 0.5  # probabilities of speech
PEAKS = (0.01, 1.0)  # a piece whose peak lies outside is scaled


class Stretch(NamedTuple):
    start: int  # the frames before it
    frames: int
    samples: np.ndarray | None  # None: not speech


def find_speech(
    blocks: Iterable[np.ndarray], rate: int, step: int, detector: Detector
) -> Iterator[Stretch]:
    """Stretches that cover the recording, whose frames are `step` samples apart."""
    shift, offset = step / rate, 0
    samples, speech = np.zeros(0, np.float32), np.zeros(0)
    size = round(HEARD_AT_ONCE / shift) * step
    for block in chain(in_sizes(blocks, size), [None]):
        if isinstance(block, np.ndarray):
            padded = np.pad(block, (0, -len(block) % step))
            samples, speech = np.append(samples, block), np.append(speech, detector(padded, step))
            settled = len(speech) - round((LONGEST + SHORTEST) / shift)
        else:
            settled = len(speech)
        pieces = plan_pieces(samples, speech, step, shift) if settled > 0 else []
        done = 0
        for start, end in [*pieces, (len(speech), len(speech))]:
            if (gap := min(start, settled) - done) > 0:
                yield Stretch(offset + done, gap, None)
                done += gap
            if start >= settled:
                break
            yield Stretch(
                offset + start, end - start, fit(samples[start * step : end * step], rate)
            )
            done = end
        samples, speech, offset = samples[done * step :], speech[done:], offset + done
        if isinstance(block, DamagedAudio):
            raise block


def in_sizes(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray | DamagedAudio]:
    """The same samples, `size` at a time, the last block taking what is left; then any damage."""
    held, damage = np.zeros(0, np.float32), []
    try:
        for block in blocks:
            held = np.append(held, block)
            while len(held) >= 2 * size:
                yield held[:size]
                held = held[size:]
    except DamagedAudio as error:
        damage.append(error)
    if len(held):
        yield held
    yield from damage


def plan_pieces(
    samples: np.ndarray, speech: np.ndarray, step: int, shift: float
) -> list[tuple[int, int]]:
    """Frame spans: speech with its margins and short pauses, cut where it is quietest."""
    margin, pause, longest, shortest, quiet = (
        round(seconds / shift) for seconds in (MARGIN, PAUSE, LONGEST, SHORTEST, QUIET)
    )
    spans: list[list[int]] = []
    for first, last in runs_of(speech >= LIKELY).tolist():
        if np.count_nonzero(speech[first:last] >= SURE) * shift < min(
            BRIEFEST, len(speech) * shift
        ):
            continue
        if not spans or first - margin > spans[-1][1] + pause:
            spans.append([max(0, first - margin), 0])
        spans[-1][1] = min(last + margin, len(speech))
    if spans:  # the ends of a short clip are not worth the risk of cutting a word
        spans[0][0] *= spans[0][0] > pause
        spans[-1][1] = len(speech) if len(speech) - spans[-1][1] <= pause else spans[-1][1]
    pieces = []
    for start, stop in spans:
        while stop - start > longest:
            first, last = start + shortest, min(start + longest, stop - shortest)
            powers = samples[first * step : last * step].reshape(-1, step).var(axis=1)
            powers = powers * (speech[first:last] + 0.01) + 1e-30
            near, far = (np.convolve(powers, np.hanning(n), "same") for n in (quiet // 4, quiet))
            pieces.append(
                (start, first + quiet // 2 + int((near * far)[quiet // 2 : -quiet // 2].argmin()))
            )
            start = pieces[-1][1]
        pieces.append((start, stop))
    return pieces


def fit(samples: np.ndarray, rate: int) -> np.ndarray | None:
    """A copy at a usual level; None if there can be no word in it."""
    peak = float(np.abs(samples).max(initial=0))
    if len(samples) < TOO_SHORT * rate or not peak:
        return None
    samples = samples * np.float32(1 if PEAKS[0] <= peak <= PEAKS[1] else 0.5 / peak)
    # With its mean taken off, a steady sound would look like an average speech sound.
    return None if is_steady(samples, rate) else samples
