"""A decoding graph as a plain list of arcs, and the steps that prepare it for the search.

OpenFst cannot do these steps, because an arc here carries more than two labels.
"""

from typing import NamedTuple

import numpy as np

from asr.compiling import njit
from asr.errors import InputError

NONE = -1
MAX_ARCS = 100_000_000
ARC = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),
        ("cost", np.float32),
        ("column", np.int32),  # the score that the arc's frame takes; NONE on an epsilon arc
        ("word", np.int32),  # or NONE
        ("unit", np.int16),  # the unit that begins here, or NONE
        ("boundary", np.bool_),  # a word or a pause begins here
    ],
    align=True,
)


class Network(NamedTuple):
    """State 0 is the start.

    Cut before each boundary arc, a path falls into pieces: a word has one word label, and a pause
    none. A label on an epsilon arc must come before a frame of its own piece. Epsilon arcs form no
    cycle.
    """

    arcs: np.ndarray  # ARC[arcs]
    final_costs: np.ndarray  # float32[states], infinite where a state is not final


def arcs_leaving(network: Network, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the arcs that leave each of `states`, and for each the index into `states`."""
    sources = network.arcs["source"]
    order = np.argsort(sources, kind="stable").astype(np.int32)
    degrees = np.bincount(sources, minlength=len(network.final_costs)).astype(np.int32)
    counts = degrees[states]
    owners = np.repeat(np.arange(len(states), dtype=np.int32), counts)
    shifts = (degrees.cumsum()[states] - counts.cumsum()).astype(np.int32)
    return network.arcs[order[np.arange(len(owners), dtype=np.int32) + shifts[owners]]], owners


def starting_at(network: Network, start: int) -> Network:
    """Swap `start` with state 0, in the arcs themselves."""
    arcs, numbers = network.arcs, np.arange(len(network.final_costs), dtype=np.int32)
    numbers[[0, start]] = start, 0
    arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
    return Network(arcs, network.final_costs[numbers])


def remove_epsilons(network: Network) -> Network:
    """Join each run of epsilon arcs to the frame arcs after it, which take over its labels."""
    is_epsilon = network.arcs["column"] == NONE
    runs, parts = network.arcs[is_epsilon], [network.arcs[~is_epsilon]]
    final_costs = network.final_costs.copy()
    degrees = np.bincount(network.arcs["source"], minlength=len(final_costs))
    while len(runs):
        np.minimum.at(final_costs, runs["source"], runs["cost"] + final_costs[runs["target"]])
        if degrees[runs["target"]].sum() > MAX_ARCS:
            raise InputError(
                f"without its epsilons the graph would have over {MAX_ARCS:,} arcs; use a smaller "
                "language model, or with a CTC model the native engine"
            )
        joined, owners = arcs_leaving(network, runs["target"])
        joined["source"] = runs["source"][owners]
        joined["cost"] += runs["cost"][owners]
        joined["word"] = np.maximum(joined["word"], runs["word"][owners])
        joined["boundary"] |= runs["boundary"][owners]
        runs = joined[joined["column"] == NONE]
        parts.append(joined[joined["column"] != NONE])
    return Network(np.concatenate(parts), final_costs)


def add_self_loops(network: Network, loop_costs: np.ndarray) -> Network:
    """Let each frame arc repeat its column. The network has no epsilons.

    A state gets one copy for each column that enters it, and that copy loops on the column.
    """
    width = len(loop_costs)
    keys = network.arcs["target"].astype(np.int64) * width + network.arcs["column"]
    keys, targets = np.unique(keys, return_inverse=True)
    originals, columns = np.divmod(keys, width)
    originals = np.concatenate([[0], originals])  # the start, before any frame, has no loop
    entering = network.arcs.copy()
    entering["target"] = targets + 1
    arcs, owners = arcs_leaving(Network(entering, network.final_costs), originals)
    arcs["source"] = owners
    loops = np.zeros(len(keys), ARC)
    loops["source"] = loops["target"] = np.arange(1, len(originals))
    loops["cost"], loops["column"] = loop_costs[columns], columns
    loops["word"] = loops["unit"] = NONE
    return Network(np.concatenate([arcs, loops]), network.final_costs[originals])


def renumber(network: Network) -> Network:
    """Drop what the start cannot reach, and number the states depth first.

    The states of a phone then lie side by side, and a token's next step is seldom a cache miss.
    """
    arcs = network.arcs
    order = np.argsort(arcs["source"], kind="stable")
    offsets = np.searchsorted(arcs["source"][order], np.arange(len(network.final_costs) + 1))
    visited = depth_first(offsets, arcs["target"][order])
    del order
    numbers = np.full(len(network.final_costs), NONE, np.int32)
    numbers[visited] = np.arange(len(visited))
    arcs = arcs[numbers[arcs["source"]] != NONE]
    arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
    return Network(arcs, network.final_costs[visited])


@njit(cache=True)
def depth_first(offsets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    seen = np.zeros(len(offsets) - 1, np.bool_)
    stack, visited = np.zeros(len(seen), np.int32), np.empty(len(seen), np.int32)
    seen[0], depth, count = True, 1, 0
    while depth:
        depth -= 1
        visited[count] = state = stack[depth]
        count += 1
        for target in targets[offsets[state] : offsets[state + 1]]:
            if not seen[target]:
                seen[target] = True
                stack[depth] = target
                depth += 1
    return visited[:count]


def epsilon_depths(network: Network, limit: int) -> np.ndarray:
    """int32[states]: the longest run of epsilon arcs into each state."""
    arcs = network.arcs[network.arcs["column"] == NONE]
    depths = np.zeros(len(network.final_costs), np.int32)
    for depth in range(1, limit + 1):
        depths[arcs["target"]] = depth
        arcs = arcs[depths[arcs["source"]] == depth]
        if not len(arcs):
            return depths
    raise ValueError(f"the graph has an epsilon cycle, or a run of over {limit} epsilon arcs")
