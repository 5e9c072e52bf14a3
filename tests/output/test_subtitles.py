from itertools import pairwise

import numpy as np
import pytest

from asr.lattice import Word
from asr.output.subtitles import make_cues, srt_lines, vtt_lines


@pytest.mark.parametrize("seed", range(20))
def test_cues_keep_every_word_within_the_limits_and_near_its_time(seed):
    random, words, time = np.random.RandomState(seed), [], 0.0
    for _ in range(300):
        letters = random.choice([1, 3, 5, 8, 14, 50], p=[0.1, 0.4, 0.3, 0.15, 0.04, 0.01])
        length = random.choice([0.08 * letters, 9], p=[0.99, 0.01])
        words.append(Word("x" * letters, time, time + length, channel=1))
        time += length + random.choice([0, 0.3, 1.1, 20], p=[0.8, 0.1, 0.08, 0.02])
    cues = make_cues(words)
    assert all(1000 <= cue.end - cue.start <= 7000 for cue in cues)
    assert all(1 <= len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in cues)
    assert all(one.end <= other.start for one, other in pairwise(cues))
    shown = [cue.start / 1000 for cue in cues for _ in "".join(cue.lines).replace(" ", "")]
    spoken = [word.start for word in words for _ in word.text]
    assert len(shown) == len(spoken) and np.quantile(np.subtract(shown, spoken), 0.95) < 1


def test_speakers_who_overlap_get_cues_of_their_own():
    words = [Word("ab"[n % 2], n / 4, n / 4 + 0.5, channel=1 + n % 2) for n in range(400)]
    cues = make_cues(words)
    assert all(len(set("".join(cue.lines).replace(" ", ""))) == 1 for cue in cues)
    assert all(one.end <= other.start for one, other in pairwise(cues)) and cues[-1].end < 102_000


def test_both_formats():
    words = [Word("a<b>&", 3661.5, 3661.7), Word("c", 3670, 3672.25)]
    assert list(srt_lines(words[1:])) == ["1", "01:01:10,000 --> 01:01:12,250", "c", ""]
    assert list(vtt_lines(words[:1])) == [
        *("WEBVTT", ""),
        *("01:01:01.500 --> 01:01:02.500", "a&lt;b&gt;&amp;", ""),
    ]
