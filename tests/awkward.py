"""Lattices with every kind of cost and with words that are hard to write, and checks on them."""

import numpy as np
import pytest

from asr.lattice.lattice import ARC, PAUSE, Lattice, Spelling, Weights

WORDS = [
    "<oov>",
    "<oov:name>",
    "<author>Anne Shirley",
    "東京",
    "'em",
    'a\\N"&amp;',
    "x=1",
    "new_york",
]


def awkward_lattice(seed):
    """A chain through all the words, with shortcuts. Arcs of <oov:name> have a spelling."""
    random, nodes = np.random.default_rng(seed), len(WORDS) + 2
    frames = np.cumsum([0, *random.integers(1, 3, nodes - 1), 0]).astype(np.int32)
    arcs = [(nodes - 1, nodes, PAUSE, 0, 1.5, 0, 0)]
    for source, word in enumerate(random.permutation(len(WORDS) + 1) - 1):
        jump = min(source + random.integers(1, 3), nodes - 1)
        for target, own in ((source + 1, word), (jump, random.integers(-1, len(WORDS)))):
            acoustic, language, other, boost = random.uniform(0, 1.5, 4) * (target - source)
            arcs.append((source, target, own, 3 * acoustic, language * (own >= 0), other, -boost))
    spellings = {
        (1, int(frames[source]), int(frames[target])): [Spelling(("JH", "OW"), 0)]
        for source, target, word, *_ in arcs
        if word == 1
    }
    weights = Weights(3.0, 0.5, 0.25)
    return Lattice(np.array(sorted(arcs), ARC), frames, WORDS, 0.08, weights, False, spellings)


def timed_words(lattice):
    return [(word.text, word.start, word.end) for word in lattice.best_words()]


def assert_valid(lattice):
    arcs, frames = lattice.arcs, lattice.frames
    ending = arcs["target"] == len(frames) - 1
    assert frames[0] == 0 and (np.diff(frames) >= 0).all()
    assert (np.diff(arcs["source"]) >= 0).all() and (arcs["source"] < arcs["target"]).all()
    assert (arcs["word"][ending] == PAUSE).all()
    assert (frames[arcs["source"][ending]] == frames[-1]).all()
    assert not arcs["language"][(arcs["word"] == PAUSE) & ~ending].any()
    assert np.isfinite(lattice.distances()).all()


def assert_same(back, lattice, fields=3):
    """The best path's words, starts and ends, the length, and the total cost."""
    assert_valid(back)
    assert [w[:fields] for w in timed_words(back)] == [w[:fields] for w in timed_words(lattice)]
    assert back.frames[-1] * back.frame_shift == pytest.approx(
        lattice.frames[-1] * lattice.frame_shift
    )
    assert back.total_cost() == pytest.approx(lattice.total_cost(), abs=1e-3)
