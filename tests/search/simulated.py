"""Runs in a process of its own with NUMBA_ENABLE_CUDASIM=1: the CUDA engine against the CPU's.

usage: simulated.py LANES random | speech MODEL AUDIO
"""

import sys
import threading
import warnings
from dataclasses import replace

import numpy as np
from exhaustive import as_graph, random_network, random_scores
from numba.cuda.simulator.kernelapi import FakeCUDAShared

from asr.lattice import Weights
from asr.lattice.storage import encode_lattice
from asr.search import SearchOptions
from asr.search.cuda import CudaEngine
from asr.search.native import NativeEngine
from asr.search.workspace import Room

NARROW = SearchOptions(beam=4.0, max_active=6, lattice_beam=3.0, weights=Weights(2.0))


def share_arrays():
    """The simulator looks for a shared array and then makes it, with no lock between. So two lanes
    could each get one of their own."""
    lock, garbage = threading.Lock(), np.random.RandomState(0)

    def array(block, shape, dtype):
        line, made = sys._getframe(1).f_lineno, vars(block).setdefault("made", {})
        with lock:
            if line not in made:
                made[line] = garbage.randint(-(2**30), 2**30, shape).astype(dtype)
            return made[line]

    FakeCUDAShared.array = array


def compare(graph, options, batch, lanes, room=None):
    """Returns the arcs compared, and the launches made."""
    cpu, gpu, launches = NativeEngine(graph, options), CudaEngine(graph, options, "cpu", lanes), []
    gpu.room, launch = room or Room(200, 256, 200), gpu.launch
    gpu.launch = lambda *arguments: launches.append(1) or launch(*arguments)
    arcs = 0
    for ours, expected in zip(gpu.search(batch), cpu.search(batch), strict=True):
        states = zip(gpu.read_states(ours.found), cpu.read_states(expected.found), strict=True)
        assert all(np.array_equal(*pair) for pair in states)
        assert encode_lattice(gpu.lattice(ours)) == encode_lattice(cpu.lattice(expected))
        arcs += len(ours.found.links)
    return arcs, len(launches)


def main(lanes, case, *arguments):
    if case == "random":
        for seed in range(4):
            graph = as_graph(random_network(seed, epsilons=seed % 2, longest=1 + seed // 2 * 2))
            batch = [random_scores(seed, 3), random_scores(seed + 9, 8)]
            assert compare(graph, NARROW, batch, lanes)[0] > 10
        graph, batch = as_graph(random_network(1, True)), [random_scores(1, 6), random_scores(2, 1)]
        for room in (Room(4, 64, 99), Room(99, 8, 99), Room(99, 64, 1)):
            assert compare(graph, NARROW, batch, lanes, room)[1] > 1
    else:
        from asr import Recognizer
        from asr.audio.reading import read_audio

        recognizer = Recognizer.load(arguments[0], beam=9, max_active=100)
        model, engine = recognizer.model, recognizer.engine
        [scores] = model.score(model.analyse([read_audio(arguments[1], model.rate)]))
        assert engine.decode(scores).best_words()
        batch = [replace(scores, log_probs=scores.log_probs.copy())]
        assert compare(engine.graph, engine.options, batch, lanes, Room(2000, 4096, 500))[0] > 200
    print("equal")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "overflow encountered")  # the hash wraps around
    sys.setswitchinterval(2e-5)  # more ways for lanes to interleave
    share_arrays()
    main(int(sys.argv[1]), *sys.argv[2:])
