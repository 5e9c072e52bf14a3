"""The paths that a known transcript allows, for forced alignment."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import POSITIONS, SILENCE_UNIT, Topology
from asr.errors import InputError
from asr.text.lexicon import Pronunciation

PAUSE_PROBABILITY = 0.3  # between two words
EDGE_PROBABILITY = 0.9  # of silence at either end
OUTSIDE = -1  # the source of the edges that start a path
PAUSE = -1  # the word of a node that lies in none

Variant = tuple[Sequence[int], float]  # a pronunciation's units, and its cost


class TranscriptGraph(NamedTuple):
    """Nodes in topological order, from a pause to the end. Each is a phone's chain of states."""

    triphones: np.ndarray  # int32[nodes, 3]: left, centre and right unit
    words: np.ndarray  # int32[nodes]: the word's place in the transcript, or PAUSE
    edge_ends: np.ndarray  # int32[nodes]: node n is entered by edges edge_ends[n − 1]..edge_ends[n]
    sources: np.ndarray  # int32[edges]
    costs: np.ndarray  # float32[edges]


def transcript_graph(words: Sequence[Sequence[Variant]]) -> TranscriptGraph:
    """Any variant of each word, with optional silence around it, in cross-word context."""
    units: list[int] = []
    owners: list[int] = []
    entries: list[list[tuple[int, float]]] = []

    def add(
        unit: int, word: int, ways_in: list[tuple[int, float]], cost: float = 0.0
    ) -> list[tuple[int, float]]:
        units.append(unit)
        owners.append(word)
        entries.append([(source, paid + cost) for source, paid in ways_in])
        return [(len(units) - 1, 0.0)]

    def pause(ends: list[tuple[int, float]], probability: float) -> list[tuple[int, float]]:
        skipping = [(source, paid - math.log1p(-probability)) for source, paid in ends]
        return skipping + add(SILENCE_UNIT, PAUSE, ends, -math.log(probability))

    ends = [(OUTSIDE, 0.0)]
    for index, variants in enumerate(words):
        starts = pause(ends, PAUSE_PROBABILITY if index else EDGE_PROBABILITY)
        ends = []
        for pronunciation, cost in variants:
            last = add(pronunciation[0], index, starts, cost)
            for unit in pronunciation[1:]:
                last = add(unit, index, last)
            ends += last
    add(SILENCE_UNIT, PAUSE, pause(ends, EDGE_PROBABILITY))
    return expand_contexts(units, owners, entries)


def expand_contexts(
    units: list[int], owners: list[int], entries: list[list[tuple[int, float]]]
) -> TranscriptGraph:
    """Copy each node for every pair of neighbouring phones. Silence lies beyond both ends."""
    bare = [unit - unit % POSITIONS for unit in units]  # bare[OUTSIDE] is the end's: silence
    rights: list[set[int]] = [set() for _ in units]
    for node, ways_in in enumerate(entries):
        for source, _ in ways_in:
            rights[source].add(bare[node])
    rights[-1] = {bare[-1]}
    copies: dict[tuple[int, int], list[int]] = {}  # by node and right context
    triphones: list[tuple[int, int, int]] = []
    words, edge_ends, sources, costs = [], [], [], []
    for node, ways_in in enumerate(entries):
        by_left: dict[int, list[tuple[int, float]]] = {}
        for source, cost in ways_in:
            left = bare[source] if node < len(units) - 1 else bare[-1]
            previous = [OUTSIDE] if source == OUTSIDE else copies[source, bare[node]]
            by_left.setdefault(left, []).extend((copy, cost) for copy in previous)
        for left, edges in by_left.items():
            for right in sorted(rights[node]):
                copies.setdefault((node, right), []).append(len(triphones))
                triphones.append((left, units[node], right))
                words.append(owners[node])
                sources += [source for source, _ in edges]
                costs += [cost for _, cost in edges]
                edge_ends.append(len(sources))
    indices = (np.array(values, np.int32) for values in (triphones, words, edge_ends, sources))
    return TranscriptGraph(*indices, np.array(costs, np.float32))  # type: ignore[call-arg]


def token_graph(words: Sequence[Sequence[Variant]], topology: TokenTopology) -> TranscriptGraph:
    """The same for a CTC model, whose units are their columns. A blank must part equal tokens."""
    units: list[int] = []
    owners: list[int] = []
    edge_ends: list[int] = []
    sources: list[int] = []

    def add(unit: int, word: int, ways_in: list[int]) -> list[int]:
        sources.extend(own for own in ways_in if own == OUTSIDE or units[own] != unit)
        units.append(unit)
        owners.append(word)
        edge_ends.append(len(sources))
        return [len(units) - 1]

    ends = [OUTSIDE]
    for index, variants in enumerate(words):
        starts, ends = ends + add(topology.pause, PAUSE, ends), []
        for tokens, _ in variants:
            last = add(tokens[0], index, starts)
            for token in tokens[1:]:
                last = add(token, index, last + add(topology.blank, index, last))
            ends += last
    add(topology.blank, PAUSE, ends + add(topology.pause, PAUSE, ends))
    arrays = (np.array(own, np.int32) for own in (owners, edge_ends, sources))
    triphones = np.tile(np.array(units, np.int32)[:, None], 3)
    return TranscriptGraph(triphones, *arrays, np.zeros(len(sources), np.float32))  # type: ignore[call-arg]


def variants_of(
    words: Sequence[str],
    pronunciations: Mapping[str, Sequence[Pronunciation]],
    topology: Topology | TokenTopology,
) -> list[list[Variant]]:
    for word in (word for word in words if word not in pronunciations):
        raise InputError(f'"{word}" is not in the lexicon, and its letters give no pronunciation')
    return [
        [(topology.units(own.phones), -math.log(own.probability)) for own in pronunciations[word]]
        for word in words
    ]
