from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from asr.audio.containers import DamagedAudio
from asr.audio.reading import read_audio
from asr.audio.segmenting import find_speech

RATE, STEP = 1000, 20


def by_level(block, step):
    return (np.abs(block).reshape(-1, step).max(axis=1) > 0.05).astype(float)


def recording(seed):
    """Bursts of "speech" of 0.3 to 70 s, with pauses of 0.1 to 50 s. Every sample differs."""
    random, parts = np.random.RandomState(seed), []
    for _ in range(25):
        speech, pause = (round(RATE * np.exp(random.uniform(*r))) for r in ((-1, 4.3), (-2, 4)))
        syllables = 0.5 + 0.35 * np.sin(np.arange(speech) / 40)
        parts += [random.uniform(-1, 1, speech) * syllables, random.uniform(-1, 1, pause) / 999]
    return np.concatenate(parts).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_stretches_cover_the_recording_keep_all_speech_and_drop_long_pauses(seed):
    samples = recording(seed)
    stretches = list(find_speech(np.array_split(samples, 37), RATE, STEP, by_level))
    assert all(a.start + a.frames == b.start for a, b in pairwise(stretches))
    assert sum(own.frames for own in stretches) == -(-len(samples) // STEP)
    kept = np.zeros(len(samples), bool)
    for start, frames, own in stretches:
        if own is not None:
            assert frames * STEP <= 30 * RATE
            np.testing.assert_array_equal(own, samples[start * STEP :][: frames * STEP])
            kept[start * STEP :][: len(own)] = True
    loud = np.flatnonzero(abs(samples) > 0.05)
    assert kept[loud].all()
    distances = np.abs(np.flatnonzero(kept)[::50, None] - loud[::20]).min(axis=1)
    assert distances.max() < 2 * RATE
    whole = find_speech([samples], RATE, STEP, by_level)
    assert [own[:2] for own in whole] == [own[:2] for own in stretches]


def test_long_speech_is_cut_in_its_pauses():
    samples = np.random.RandomState(0).uniform(-1, 1, 70 * RATE).astype(np.float32)
    samples *= 0.6 + 0.35 * np.sin(np.arange(len(samples)) / 40)
    for second in (22, 47):
        samples[second * RATE :][:400] = 0
    starts = [own.start * STEP / RATE for own in find_speech([samples], RATE, STEP, by_level)]
    assert starts == pytest.approx([0, 22.2, 47.2], abs=0.1)


def test_speech_in_hiss_is_not_taken_for_a_steady_sound():
    clip = read_audio(Path(__file__).parents[2] / "examples/clip.opus", 16000)
    hiss = np.random.RandomState(0).randn(len(clip)).astype(np.float32) * clip.std()
    kept = [next(find_speech([own], 16000, 160, None)).samples for own in (clip + hiss, hiss)]
    assert kept[0] is not None and kept[1] is None


def test_only_a_few_minutes_are_read_ahead_and_damage_comes_last():
    samples, read, done = recording(0), [], 0

    def blocks():
        for block in np.array_split(samples, 100):
            read.append(len(block))
            yield block
        raise DamagedAudio("cut")

    with pytest.raises(DamagedAudio):
        for own in find_speech(blocks(), RATE, STEP, by_level):
            done = (own.start + own.frames) * STEP
            assert sum(read) - done < 150 * RATE
    assert done >= len(samples)
