"""Cutting a recording into pieces that the search takes one at a time."""

import numpy as np

LONGEST = 30.0  # seconds; the search's memory grows with a piece's length
SHORTEST = 8.0
QUIET = 0.3  # the stretch whose power decides where to cut


def cut_at_pauses(samples: np.ndarray, rate: int, frame_shift: float, frames: int) -> list[slice]:
    """Slices of the `frames` frames, each ending in the quietest place that its length allows."""
    longest, shortest, quiet = (
        round(seconds / frame_shift) for seconds in (LONGEST, SHORTEST, QUIET)
    )
    step = round(rate * frame_shift)
    pieces, start = [], 0
    while frames - start > longest:
        first, last = start + shortest, min(start + longest, frames - shortest)
        powers = samples[first * step : last * step].reshape(-1, step).var(axis=1)
        end = first + quiet // 2 + int(np.convolve(powers, np.hanning(quiet), "valid").argmin())
        pieces.append(slice(start, end))
        start = end
    return [*pieces, slice(start, frames)]
