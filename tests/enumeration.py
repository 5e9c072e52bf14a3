"""Every way to say a sentence, listed one by one: the oracle for graphs and alignment."""

import itertools
import math

import numpy as np

from asr.acoustic.topology import SILENCE_UNIT, STATES, Topology
from asr.acoustic.tree import Tree


def random_topology(phones, seed):
    """Each state of each phone asks two random questions about its context."""
    random, size = np.random.RandomState(seed), len(phones) + 1
    roots = size * STATES
    first = np.stack([~np.arange(roots), roots + np.arange(roots)], axis=1)
    second = ~(roots + np.arange(2 * roots).reshape(-1, 2))
    tree = Tree(
        np.arange(roots, dtype=np.int32).reshape(size, STATES),
        random.choice([0, 2, 3], 2 * roots).astype(np.int32),
        random.rand(2 * roots, max(size, 4)) < 0.5,
        np.concatenate([first, second]).astype(np.int32),
    )
    loop_probs = random.uniform(0.2, 0.8, tree.size).astype(np.float32)
    return Topology(("<sil>", *phones), tree, loop_probs)


def ways_to_say(words, pauses):
    """(units, cost) for each choice of variants and pauses.

    `words` has each word's (units, cost) variants, and `pauses` each gap's probability of one.
    """
    gaps = [[([], -math.log(1 - p)), ([SILENCE_UNIT], -math.log(p))] for p in pauses]
    slots = [gaps[0], *(slot for pair in zip(words, gaps[1:], strict=True) for slot in pair)]
    for choice in itertools.product(*slots):
        yield [unit for units, _ in choice for unit in units], sum(cost for _, cost in choice)


def best_timing(topology, units, log_probs, scale):
    """The least cost of giving each state of `units` a frame or more, and each frame's column."""
    if not units or len(units) * STATES > len(log_probs):
        return math.inf, None
    padded = [SILENCE_UNIT, *units, SILENCE_UNIT]
    columns = topology.columns(np.array([padded[i : i + 3] for i in range(len(units))])).ravel()
    loops, exits, frames = topology.loop_costs, topology.exit_costs, np.arange(len(log_probs))
    best = (math.inf, None)
    for starts in itertools.combinations(frames[1:], len(columns) - 1):
        durations = np.diff([0, *starts, len(frames)])
        path = np.repeat(columns, durations)
        cost = (exits[columns] + (durations - 1) * loops[columns]).sum()
        best = min(best, (cost - scale * log_probs[frames, path].sum(), path.tolist()))
    return best
