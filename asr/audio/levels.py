"""What the level alone tells of where the speech is."""

import numpy as np

DEAD = 1.5 / 32768  # samples no larger are digital silence: padding, or a muted line
DEAD_FRAMES = 10  # a shorter gap may be a dropout inside a word
SPEECH_RANGE = 7.0  # natural log of power, so 30 dB
ABOVE_NOISE = 1.0  # 4 dB
LEVEL_WINDOW = 0.04  # seconds
LEVEL = 0.3  # where loud samples are brought to
NARROW = 1e-4  # of the power from 2 to 3.4 kHz
STEADY = 4.0  # 6 dB; speech rises and falls by far more


def live_frames(samples: np.ndarray, shift: int, window: int, frames: int) -> np.ndarray:
    """bool[frames]: those that touch no stretch of digital silence."""
    blocks = samples[: len(samples) // shift * shift].reshape(-1, shift)
    dead = np.maximum(blocks.max(axis=1), -blocks.min(axis=1)) <= DEAD
    live = np.ones(frames, bool)
    for start, end in runs_of(dead):
        if end - start >= DEAD_FRAMES:
            live[max(0, start - window // shift - 1) : end + 1] = False
    return live


def runs_of(flags: np.ndarray) -> np.ndarray:
    """int[runs, 2]: where each run of true values starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def speech_frames(levels: np.ndarray) -> np.ndarray:
    """bool[frames], from log powers: those that are near the loudest, and clear of the noise."""
    if not len(levels):
        return np.zeros(0, bool)
    floor = np.quantile(levels, 0.05)
    clear = levels >= min(floor + ABOVE_NOISE, (floor + levels.max()) / 2)
    return clear & (levels >= np.quantile(levels[clear], 0.99) - SPEECH_RANGE)


def loudness(samples: np.ndarray) -> tuple[float, float]:
    """The constant offset, and how far loud samples lie from it. A click moves neither."""
    some = samples[:: 1 + len(samples) // 20_000]
    offset = float(np.median(some))
    loud = np.quantile(np.abs(some - offset), 0.999) or np.abs(samples - offset).max()
    return offset, max(float(loud), 1e-20)


def is_steady(samples: np.ndarray, rate: int) -> bool:
    """Whether the level hardly moves, but for a click: as in silence, hiss or hum.

    It must hold both for the high frequencies and around 1 kHz, where a voice stands out of hiss.
    Differences take out rumble, whose power wanders.
    """
    changes, lag = np.diff(samples), rate // 2000
    middle = np.convolve(samples[lag:] - samples[:-lag], np.ones(lag) / lag, "valid")
    return all(is_level(own, round(rate * LEVEL_WINDOW)) for own in (changes, middle))


def is_narrow(samples: np.ndarray, rate: int) -> bool:
    """Whether the speech has next to nothing above 4.4 kHz, as from a telephone."""
    size = rate // 50
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    some = frames[:: 1 + len(frames) // 100] * np.hanning(size)
    powers = (np.abs(np.fft.rfft(some)) ** 2).sum(axis=0)  # in steps of 50 Hz
    return bool(powers[88:].sum() < NARROW * powers[40:68].sum())


def is_level(signal: np.ndarray, window: int) -> bool:
    powers = signal[: len(signal) // window * window].reshape(-1, window).var(axis=1)
    if len(powers) < 5:
        return False
    powers = np.sort(powers[powers > DEAD**2])
    return len(powers) < 3 or bool(powers[-3] < STEADY * powers[max(2, len(powers) // 20)])
