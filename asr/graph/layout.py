"""The flat arrays that the native search reads.

A state is one head row followed by a row for each arc: frame arcs, cheapest first, then epsilon
arcs. The state's name is the index of its head row, so reaching it costs one memory access.
"""

from typing import NamedTuple

import numpy as np

from asr.graph.network import ARC, NONE, Network, epsilon_depths, renumber

#            in an arc's row                     in a head row
# target     the next state                      frame arcs + (epsilon depth << DEPTH_SHIFT)
# cost       the arc's                           the self-loop's; infinite if there is none
# column     the arc's, or EPSILON               the self-loop's
# extra      2 * (unit + 1) + boundary           epsilon arcs
ROW = np.dtype(
    [("target", "<u4"), ("cost", "<f4"), ("column", "<u2"), ("extra", "<u2")], align=True
)
EPSILON = 0xFFFF
DEPTH_SHIFT = 24
COUNT_MASK = (1 << DEPTH_SHIFT) - 1


class Layout(NamedTuple):
    rows: np.ndarray  # ROW[states + arcs other than self-loops]
    words: np.ndarray  # int32[rows]: the arc's word, or NONE
    states: np.ndarray  # uint32[states]: the head rows, ascending
    final_costs: np.ndarray  # float32[states]


def lay_out(network: Network) -> Layout:
    network = renumber(network)
    arcs, count = network.arcs, len(network.final_costs)
    if arcs["column"].max(initial=0) >= EPSILON:
        raise ValueError(f"a graph takes at most {EPSILON} score columns")
    plain = (arcs["word"] == NONE) & (arcs["unit"] == NONE) & ~arcs["boundary"]
    loops = np.flatnonzero(plain & (arcs["source"] == arcs["target"]) & (arcs["column"] != NONE))
    looping, first = np.unique(arcs["source"][loops], return_index=True)
    loops = loops[first]
    heads = np.zeros(count, ROW)
    heads["cost"] = np.inf
    heads["cost"][looping], heads["column"][looping] = arcs["cost"][loops], arcs["column"][loops]
    depths = epsilon_depths(network, 255)

    others = np.delete(np.arange(len(arcs), dtype=np.int32), loops)
    sources, is_epsilon = arcs["source"][others], arcs["column"][others] == NONE
    others = others[np.lexsort((arcs["cost"][others], 2 * sources + is_epsilon))]
    degrees = np.bincount(sources, minlength=count)
    epsilons = np.bincount(sources[is_epsilon], minlength=count)
    if degrees.max() > COUNT_MASK or epsilons.max() > 0xFFFF or count + len(others) >= 1 << 31:
        raise ValueError("the graph has too many arcs")
    heads["target"], heads["extra"] = degrees - epsilons + (depths << DEPTH_SHIFT), epsilons
    states = (np.arange(count) + degrees.cumsum() - degrees).astype(np.uint32)

    rows, words = np.zeros(count + len(others), ROW), np.full(count + len(others), NONE, np.int32)
    rows[states] = heads
    places = np.arange(1, len(others) + 1, dtype=np.int32) + arcs["source"][others]
    rows["target"][places] = states[arcs["target"][others]]
    rows["cost"][places] = arcs["cost"][others]
    rows["column"][places] = arcs["column"][others] & EPSILON
    rows["extra"][places] = (
        2 * (arcs["unit"][others].astype(np.int32) + 1) + arcs["boundary"][others]
    )
    words[places] = arcs["word"][others]
    return Layout(rows, words, states, network.final_costs.astype(np.float32))


def with_word_costs(layout: Layout, costs: np.ndarray) -> Layout:
    """A copy in which each arc with a word label pays `costs[word]` more."""
    rows, words = layout.rows.copy(), layout.words.copy()
    changed = np.flatnonzero(np.append(costs != 0, False)[words])
    rows["cost"][changed] += costs[words[changed]]
    heads = np.unique(layout.states[layout.states.searchsorted(changed) - 1]).astype(np.int64)
    counts = (rows["target"][heads] & COUNT_MASK).astype(np.int64)
    places = np.arange(counts.sum()) + np.repeat(heads + 1 - counts.cumsum() + counts, counts)
    cheapest_first = places[np.lexsort((rows["cost"][places], np.repeat(heads, counts)))]
    rows[places], words[places] = rows[cheapest_first], words[cheapest_first]
    return layout._replace(rows=rows, words=words)


def describe_rows(layout: Layout, indices: np.ndarray, is_head: np.ndarray) -> np.ndarray:
    """ARC[indices] with the labels and costs of those rows. Source and target are left at 0."""
    rows, arcs = layout.rows.take(indices), np.zeros(len(indices), ARC)
    extras = np.where(is_head, 0, rows["extra"]).astype(np.int32)
    arcs["cost"], arcs["word"] = rows["cost"], layout.words[indices]
    arcs["column"] = np.where(rows["column"] == EPSILON, NONE, rows["column"].astype(np.int32))
    arcs["unit"], arcs["boundary"] = (extras >> 1) - 1, extras & 1
    return arcs


def to_network(layout: Layout) -> Network:
    is_head = np.zeros(len(layout.rows), bool)
    is_head[layout.states] = True
    numbers = is_head.cumsum(dtype=np.int32) - 1
    indices = np.flatnonzero(np.isfinite(layout.rows["cost"]))
    arcs = describe_rows(layout, indices, is_head[indices])
    arcs["source"] = numbers[indices]
    arcs["target"] = numbers[np.where(is_head[indices], indices, layout.rows["target"][indices])]
    return Network(arcs, layout.final_costs)
