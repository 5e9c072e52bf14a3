from itertools import groupby, product

import numpy as np
import pytest
import torch
from enumeration import best_timing, random_topology, ways_to_say

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import SILENCE_UNIT, STATES
from asr.errors import InputError
from asr.graph.transcript import EDGE_PROBABILITY, PAUSE_PROBABILITY, token_graph, transcript_graph
from asr.search.forced import Chains, align_evenly, follow, viterbi


def transcript(topology):
    return [
        [(topology.units("A"), 0.0), (topology.units("BI"), 0.3)],
        [(topology.units("I"), 0.2), (topology.units("B"), 0.0)],
    ]


@pytest.mark.parametrize("seed", range(8))
def test_viterbi_finds_the_best_of_all_variants_pauses_and_timings(seed):
    topology = random_topology("ABI", seed)
    log_probs = np.random.RandomState(seed).uniform(-60, 0, (13, topology.size)).astype(np.float32)
    edge, words = EDGE_PROBABILITY, transcript(topology)
    candidates = []
    for units, cost in ways_to_say(words, [edge, PAUSE_PROBABILITY, edge]):
        timing, path = best_timing(topology, units, log_probs, 0.1)
        candidates.append((cost + timing, path or []))
    graph = transcript_graph(words)
    columns = topology.columns(graph.triphones).astype(np.intp)
    chains = Chains(columns, topology.loop_costs, topology.exit_costs)
    states, misfits = viterbi(graph, chains, np.array_split(log_probs, 1 + seed), 0.1, np.inf)
    path = columns.ravel()[states]
    assert path.tolist() == min(candidates)[1]
    assert misfits == pytest.approx(log_probs.max(1) - log_probs[np.arange(13), path])


@pytest.mark.parametrize(
    ("components", "size", "step"), [(1, 3, 1), (14, 39, 5), (16, 4, 7), (37, 25, 99)]
)
def test_scoring_only_the_states_in_the_beam_gives_the_same_path(components, size, step):
    torch.manual_seed(components)
    topology = random_topology("ABI", size)
    shape = (topology.size, components, size)
    mixtures = Mixtures(torch.rand(shape[:2]), torch.randn(shape), torch.rand(shape) + 0.5)
    features, graph = torch.randn(60, size), transcript_graph(transcript(topology) * 2)
    columns = topology.columns(graph.triphones).astype(np.intp)
    chains = Chains(columns, topology.loop_costs, topology.exit_costs)
    states, misfits = viterbi(graph, chains, [mixtures.log_probs(features).numpy()], 0.1, np.inf)
    for beam in (np.inf, 30.0):
        path, sampled = follow(graph, chains, mixtures.terms(features, step), 0.1, beam)
        assert path.tolist() == states.tolist()
        assert sampled == pytest.approx(misfits[np.arange(60) // step * step], abs=1e-3)
    assert not len(follow(graph, chains, mixtures.terms(features[:5], step), 0.1, 30.0)[0])


@pytest.mark.parametrize("seed", range(5))
def test_with_tokens_it_finds_the_best_path_that_collapses_to_the_transcript(seed):
    topology = TokenTopology(("<blank>", "▁a", "b"), 0)
    raw = np.random.RandomState(seed).uniform(-9, 0, (8, 3)).astype(np.float32)
    paths = [
        own
        for own in product(range(3), repeat=8)
        if [token for token, _ in groupby(own) if token] == [1, 1, 2, 2]
    ]
    graph, free = token_graph([[([1], 0)], [([1, 2, 2], 0)]], topology), np.zeros(4, np.float32)
    chains = Chains(graph.triphones[:, 1:2].astype(np.intp), free, free)
    nodes, _ = viterbi(graph, chains, [topology.columns(raw)], 1.0, np.inf)
    best = max(paths, key=lambda own: raw[np.arange(8), own].sum())
    assert tuple(graph.triphones[nodes, 1] % topology.pause) == best


def test_the_flat_start_gives_each_state_equal_time_between_two_silences():
    topology = random_topology("ABI", 0)
    graph = transcript_graph(transcript(topology))
    states = align_evenly(graph, STATES, 24)
    units = [SILENCE_UNIT, *topology.units("A"), *topology.units("B"), SILENCE_UNIT]
    assert graph.triphones[states // STATES, 1].tolist() == np.repeat(units, 6).tolist()
    assert (states % STATES).tolist() == [0, 0, 1, 1, 2, 2] * 4


def test_too_few_frames_will_not_align():
    with pytest.raises(InputError, match="too short for the transcript"):
        align_evenly(transcript_graph(transcript(random_topology("ABI", 0))), STATES, 5)
