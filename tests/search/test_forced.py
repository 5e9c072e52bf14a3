import numpy as np
import pytest
from enumeration import best_timing, random_topology, ways_to_say

from asr.acoustic.topology import SILENCE_UNIT, STATES
from asr.errors import InputError
from asr.train import alignment
from asr.train.alignment import align_evenly, transcript_graph, viterbi


def transcript(topology):
    return [
        [(topology.units("A"), 0.0), (topology.units("BI"), 0.3)],
        [(topology.units("I"), 0.2), (topology.units("B"), 0.0)],
    ]


@pytest.mark.parametrize("seed", range(8))
def test_viterbi_finds_the_best_of_all_variants_pauses_and_timings(seed):
    topology = random_topology("ABI", seed)
    log_probs = np.random.RandomState(seed).uniform(-60, 0, (13, topology.size)).astype(np.float32)
    edge, words = alignment.EDGE_PROBABILITY, transcript(topology)
    candidates = []
    for units, cost in ways_to_say(words, [edge, alignment.PAUSE_PROBABILITY, edge]):
        timing, path = best_timing(topology, units, log_probs, alignment.ACOUSTIC_SCALE)
        candidates.append((cost + timing, path or []))
    graph = transcript_graph(words)
    columns = topology.columns(graph.triphones).ravel().astype(np.intp)
    states = viterbi(graph, columns, log_probs, topology.loop_costs, topology.exit_costs, np.inf)
    assert columns[states].tolist() == min(candidates)[1]


def test_the_flat_start_gives_each_state_equal_time_between_two_silences():
    topology = random_topology("ABI", 0)
    graph = transcript_graph(transcript(topology))
    states = align_evenly(graph, 24)
    units = [SILENCE_UNIT, *topology.units("A"), *topology.units("B"), SILENCE_UNIT]
    assert graph.triphones[states // STATES, 1].tolist() == np.repeat(units, 6).tolist()
    assert (states % STATES).tolist() == [0, 0, 1, 1, 2, 2] * 4


def test_too_few_frames_will_not_align():
    with pytest.raises(InputError, match="too short for the transcript"):
        align_evenly(transcript_graph(transcript(random_topology("ABI", 0))), 5)
