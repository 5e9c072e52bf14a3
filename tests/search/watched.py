"""Runs in a process of its own with NUMBA_ENABLE_CUDASIM=1: prints the CUDA kernel's races.

Lanes take turns from barrier to barrier, in a seeded order, and each use of the workspace is noted.
So a race is found whether or not it changes the result, and on every run.

usage: watched.py [FUNCTION whose barriers are left out]
"""

import random
import sys
import threading
import warnings
from collections import defaultdict
from functools import partial
from traceback import walk_stack
from types import SimpleNamespace

import numpy as np
from exhaustive import as_graph, random_network, random_scores
from simulated import NARROW

from asr.search import cuda_lanes
from asr.search.native import NativeEngine, allocate
from asr.search.workspace import BEST_STATE, FULL, KEPT_LINKS, Room, Workspace


class Block:
    """Stands in for `numba.cuda`."""

    def __init__(self, lanes, seed, left_out):
        self.lanes, self.order, self.left_out = lanes, random.Random(seed), left_out
        self.turns, self.back = (
            [threading.Semaphore(0) for _ in range(lanes)],
            threading.Semaphore(0),
        )
        self.uses, self.defined, self.faults = defaultdict(list), {}, set()
        changes = {"min": min, "max": max, "add": lambda old, more: old + more}
        changes["exch"] = lambda old, new: new
        changes["cas"] = lambda old, expected, new: new if old == expected else old
        self.atomic = SimpleNamespace(**{n: partial(self.change, f) for n, f in changes.items()})

    def change(self, function, array, index, *values):
        self.note((array.name, int(index)), "atomic")
        old = array.values[index]
        array.values[index] = function(old, *values)
        return old

    def note(self, cell, use, value=None):
        self.uses[cell].append((self.lane, use, value))
        if use == "write":
            self.defined[cell] = True
        elif not self.defined.get(cell, cell[0] == "slack"):  # the launch zeroes nothing else
            self.faults.add(f"undefined {cell[0]}")

    def syncthreads(self):
        lane, stack = self.lane, [(f.f_code.co_name, n) for f, n in walk_stack(sys._getframe())]
        if stack[2][0] != self.left_out:
            self.places[lane] = tuple(stack)
            self.back.release()
            self.turns[lane].acquire()

    def run(self, *arguments):
        def follow(lane):
            self.turns[lane].acquire()
            try:
                cuda_lanes.search(lane, self.lanes, *arguments)
            except Exception as error:
                self.faults.add(repr(error))
            self.places[lane] = None
            self.back.release()

        for lane in range(self.lanes):
            threading.Thread(target=follow, args=[lane], daemon=True).start()
        self.places = ["start"] * self.lanes
        while self.places[0] and not self.faults:
            for self.lane in self.order.sample(range(self.lanes), self.lanes):  # noqa: B020
                self.turns[self.lane].release()
                self.back.acquire()
            if len(set(self.places)) > 1:
                self.faults.add("divergent barrier")
            self.judge()

    def judge(self):
        for cell, uses in self.uses.items():
            lanes, kinds, values = map(set, zip(*uses, strict=True))
            if len(lanes) > 1 and kinds == {"write"}:
                # Any of them may win. Any best state serves to seed a cutoff.
                self.defined[cell] = len(values) == 1 or cell == ("counters", BEST_STATE)
            # `claim` looks before it swaps, and trusts only the swap or a slot that is taken.
            elif len(lanes) > 1 and len(kinds) > 1 and (cell[0] != "table" or "write" in kinds):
                self.faults.add(f"race on {cell[0]}")
        self.uses.clear()


class Array:
    def __init__(self, block, name, values):
        self.block, self.name, self.values = block, name, values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        assert index >= 0
        if self.values.dtype.names:
            return Record(self, index)
        self.block.note((self.name, int(index)), "read")
        return self.values[index]

    def __setitem__(self, index, value):
        assert index >= 0
        self.block.note((self.name, int(index)), "write", value)
        self.values[index] = value


class Record:
    def __init__(self, array, index):
        fields = array.values.dtype.names
        columns = {n: Array(array.block, f"{array.name}.{n}", array.values[n]) for n in fields}
        vars(self).update(columns=columns, index=index)

    def __getattr__(self, field):
        return self.columns[field][self.index]

    def __setattr__(self, field, value):
        self.columns[field][self.index] = value


def main(left_out=None):
    faults, flags = set(), set()
    rooms = [Room(200, 256, 200)] * 3 + [Room(4, 64, 99), Room(99, 8, 99), Room(99, 64, 1)]
    for seed in range(24):
        network = random_network(seed, epsilons=seed // 6 % 2, longest=1 + seed // 12 * 2)
        engine, scores = NativeEngine(as_graph(network), NARROW), random_scores(seed, 8).log_probs
        cuda_lanes.cuda = block = Block((2, 3, 5, 16, 32)[seed % 5], seed, left_out)
        work = allocate(rooms[seed % 6], len(scores))
        watched = Workspace(*map(partial(Array, block), Workspace._fields, work))
        layout = engine.layout._replace(rows=engine.layout.rows.view(np.recarray))
        block.run(layout, scores, scores.max(1), engine.settings, watched)
        faults |= block.faults
        flags.add(int(work.counters[FULL]))
        assert faults or work.counters[FULL] or work.counters[KEPT_LINKS]
    assert faults or flags == {0, 1, 2, 3}
    print(*sorted(faults) or ["none"], sep="\n")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "overflow encountered")  # the hash wraps around
    main(*sys.argv[1:])
