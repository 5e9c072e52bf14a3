"""Cutting a recording of any length into pieces of speech, with a minute or two in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from asr.audio.containers import DamagedAudio
from asr.audio.detection import Detector
from asr.audio.levels import LEVEL, is_steady, loudness, runs_of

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
USUAL = (0.01, 1.0)  # a piece whose loud samples lie outside is scaled
VOICE = 0.5  # seconds of sure speech, which tell a voice's level
UNLIKE = 200.0  # 23 dB


class Stretch(NamedTuple):
    start: int  # the frames before it
    frames: int
    samples: np.ndarray | None  # None: not speech


def find_speech(
    blocks: Iterable[np.ndarray], rate: int, step: int, detector: Detector | None
) -> Iterator[Stretch]:
    """Stretches that cover the recording, whose frames are `step` samples apart.

    With no `detector`, all is speech but the pieces that are steady sounds.
    """
    shift, offset = step / rate, 0
    samples, speech = np.zeros(0, np.float32), np.zeros(0)
    size = round(HEARD_AT_ONCE / shift) * step
    for block in chain(in_sizes(blocks, size), [None]):
        if isinstance(block, np.ndarray):
            padded = np.pad(block, (0, -len(block) % step), "edge")
            heard = detector(padded, step) if detector else np.ones(len(padded) // step)
            samples, speech = np.append(samples, block), np.append(speech, heard)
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
            own = levelled(samples[start * step : end * step], rate)
            # With its mean taken off, a steady sound would look like an average speech sound.
            steady = own is not None and not detector and is_steady(own, rate)
            yield Stretch(offset + start, end - start, None if steady else own)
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
    """Frame spans of up to LONGEST, cut where they are quietest."""
    longest, shortest, quiet = (round(seconds / shift) for seconds in (LONGEST, SHORTEST, QUIET))
    powers = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step).var(axis=1)
    noise, pieces = powers * (speech + 0.01) + 1e-30, []
    for start, stop in speech_spans(speech, powers, shift):
        while stop - start > longest:
            first, last = start + shortest, min(start + longest, stop - shortest)
            near, far = (
                np.convolve(noise[first:last], np.hanning(n), "same") for n in (quiet // 4, quiet)
            )
            inner = (near * far)[quiet // 2 : -quiet // 2]
            pieces.append((start, first + quiet // 2 + int(inner.argmin())))
            start = pieces[-1][1]
        pieces.append((start, stop))
    return pieces


def speech_spans(speech: np.ndarray, powers: np.ndarray, shift: float) -> list[list[int]]:
    """Speech with its margins and short pauses. Voices of very unlike levels are kept apart."""
    margin, pause = round(MARGIN / shift), round(PAUSE / shift)
    spans: list[list[int]] = []
    ended, level = 0, None
    for first, last in runs_of(speech >= LIKELY).tolist():
        sure = np.count_nonzero(speech[first:last] >= SURE)
        if sure < min(BRIEFEST / shift, len(speech)):
            continue
        own = np.quantile(powers[first:last], 0.9) if sure * shift >= VOICE else level
        if not spans or first - margin > spans[-1][1] + pause:
            spans.append([max(0, first - margin), 0])
        elif own and level and not 1 / UNLIKE < own / level < UNLIKE:
            spans[-1][1] = (ended + first) // 2
            spans.append([spans[-1][1], 0])
        spans[-1][1], ended, level = min(last + margin, len(speech)), last, own
    if spans:  # the ends of a short clip are not worth the risk of cutting a word
        spans[0][0] *= spans[0][0] > pause
        spans[-1][1] = len(speech) if len(speech) - spans[-1][1] <= pause else spans[-1][1]
    return spans


def levelled(samples: np.ndarray, rate: int) -> np.ndarray | None:
    """A copy in −1..1 and at a usual level; None if there can be no word in it."""
    if len(samples) < TOO_SHORT * rate or not np.ptp(samples):
        return None
    offset, loud = loudness(samples)
    if abs(offset) > loud / 10 or not USUAL[0] <= loud <= USUAL[1]:
        samples = (samples - offset) * np.float32(LEVEL / loud)
    return samples.clip(-1, 1)
