"""A tiny, slow decoder that tries everything, and random graphs to try it on."""

import math

import numpy as np

from asr import lm
from asr.acoustic.model import Scores
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import lay_out
from asr.graph.network import ARC, NONE, Network
from asr.lattice import PAUSE
from asr.lm.automaton import BackoffAutomaton

COLUMNS = 5
MODEL = lm.estimate([["a", "b"], ["b", "c", "a"], ["c"], ["a", "a", "c"]], order=2)
WORDS = [MODEL.words.index(word) for word in "abc"]


def random_network(seed, epsilons, longest=3):
    """Words and pauses between three hubs, each a chain of 1 to `longest` states.

    A word's label may sit on any of its arcs. Two chains may have one word, as variants do.
    """
    random = np.random.RandomState(seed)
    arcs, count = [], 3

    def add(source, target, column=NONE, word=NONE, boundary=False):
        arcs.append((source, target, random.uniform(-0.2, 2), column, word, NONE, boundary))

    for chain in range(9):
        word = random.choice([*WORDS, NONE])
        columns = list(random.randint(COLUMNS, size=random.randint(1, longest + 1)))
        if epsilons and random.rand() < 0.4:
            columns.insert(random.randint(len(columns)), NONE)
        labelled, state, ends = random.randint(len(columns)), chain % 3, random.randint(3)
        for place, column in enumerate(columns):
            add(state, count, column, word if place == labelled else NONE, place == 0)
            if column != NONE and random.rand() < 0.7:
                add(count, count, column)
            state, count = count, count + 1
        if epsilons:
            add(state, ends)
        else:
            add(state, ends, random.randint(COLUMNS))
    for hub in range(3):  # words of one state and one frame, as in CTC
        add(hub, random.randint(3), random.randint(COLUMNS), random.choice(WORDS), True)
    if epsilons:
        add(0, 1), add(1, 2), add(0, 2)
    final_costs = np.full(count, np.inf, np.float32)
    final_costs[:3] = random.uniform(0, 2, 3)
    return Network(np.array(arcs, ARC), final_costs)


def as_graph(network):
    automaton = BackoffAutomaton.from_model(MODEL)
    return DecodingGraph(lay_out(network), MODEL.words, automaton, COLUMNS)


def random_scores(seed, frames):
    log_probs = np.random.RandomState(seed).uniform(-8, 0, (frames, COLUMNS))
    return Scores(log_probs.astype(np.float32), 0.01)


def exhaustive_paths(network, scores, lm_weight, words=MODEL.words):
    """{((word or None, start frame), ...): the cost of its best path}"""
    leaving = {}
    for arc in network.arcs.tolist():
        leaving.setdefault(arc[0], []).append(arc)
    best, seen = {}, {}

    def walk(state, frame, pieces, cost):
        if seen.get((state, frame, pieces), math.inf) <= cost:
            return
        seen[state, frame, pieces] = cost
        if frame == len(scores.log_probs) and network.final_costs[state] < math.inf:
            best[pieces] = min(best.get(pieces, math.inf), cost + float(network.final_costs[state]))
        for _, target, paid, column, word, _, boundary in leaving.get(state, ()):
            if column != NONE and frame == len(scores.log_probs):
                continue
            after = (*pieces, (None, frame)) if boundary else pieces
            if word != NONE:
                after = (*after[:-1], (words[word], after[-1][1]))
            if column != NONE:
                paid -= float(scores.log_probs[frame, column]) / lm_weight
            walk(target, frame + (column != NONE), after, cost + paid)

    walk(0, 0, (), 0.0)
    return best


def lattice_paths(lattice):
    """[(pieces as above, indices of the path's arcs)] for every path."""
    paths, end = [], len(lattice.frames) - 1

    def walk(node, pieces, indices):
        for index in np.flatnonzero(lattice.arcs["source"] == node):
            _, target, word, *_ = lattice.arcs[index].tolist()
            if target == end:
                paths.append((pieces, [*indices, index]))
            else:
                piece = (None if word == PAUSE else lattice.words[word], int(lattice.frames[node]))
                walk(target, (*pieces, piece), [*indices, index])

    walk(0, (), [])
    return paths


def every_path(lattice, node=0):
    """The arcs' indices of each path from `node` to the end."""
    if node == len(lattice.frames) - 1:
        return [np.empty(0, int)]
    leaving = np.flatnonzero(lattice.arcs["source"] == node)
    onward = {arc: every_path(lattice, lattice.arcs["target"][arc]) for arc in leaving}
    return [np.append(arc, rest) for arc in leaving for rest in onward[arc]]
