"""Finding where a list's forms could stand in for a lattice's words.

A match starts and ends at the time of a lattice node, so the words around it stay whole. It is a
Viterbi search of its own, so no list can push another word out of the beam. All costs here are
scaled, and count from the best path's, which each frame bears its share of.
"""

from typing import Any, NamedTuple

import numpy as np

from asr.compiling import depends_on, njit
from asr.important.trie import Trie
from asr.lattice.arrays import grown

MATCH = np.dtype(
    [
        ("place", "i4"),  # 2 * step, + 1 in the blanks after it; the last is before any step
        ("form", "i4"),
        ("origin", "i4"),  # the frame of the node that it leaves the lattice at
        ("first", "i4"),  # its own frames
        ("last", "i4"),
        ("end", "i4"),  # the frame of the node that it joins the lattice at
        ("spaces", "i4"),
        ("other", "f4"),  # transitions
        ("cost", "f8"),  # from the lattice's start; once it is found, of the whole path
    ]
)


class Frames(NamedTuple):
    """Each is float64[frames + 1], by the frames before a point in time."""

    before: np.ndarray  # the cheapest way to a node there; infinite where there is none
    after: np.ndarray


class Units(NamedTuple):
    loop_costs: np.ndarray  # float32[columns]
    exit_costs: np.ndarray
    blank: int  # a column, or −1


class Beam(NamedTuple):
    """How far above the best path a match may lie: `start`, and `growth` more for each symbol."""

    start: float
    growth: float
    widest: float
    space: float  # what a space inside a word costs
    accepted: float = np.inf  # a whole path that lies higher is not reported


class Search(NamedTuple):
    trie: Trie
    units: Units
    beam: Beam
    slots: np.ndarray  # int32[places]: where the frame's match for each lies, if it has one


inlined = njit(nogil=True, forceinline=True, _nrt=False)


@inlined
def node_of(trie: Trie, place: int) -> int:
    return trie.steps[place >> 1].target if place >> 1 < len(trie.steps) else 0


@inlined
def offer(search: Search, new: np.ndarray, count: int, old: Any, place: int, cost: float) -> int:
    """Copy `old` into `new` as the way to `place`, if it is the best. Returns its slot, or −1."""
    beam, depth = search.beam, search.trie.depths[node_of(search.trie, place)]
    if cost > min(beam.start + beam.growth * depth, beam.widest):
        return -1
    slot = search.slots[place]
    if slot >= count or new[slot].place != place:
        slot = search.slots[place] = count
    elif new[slot].cost <= cost:
        return -1
    new[slot] = old
    new[slot].place, new[slot].cost = place, cost
    return slot


@inlined
def extend(
    search: Search, old: Any, frame: int, costs: np.ndarray, new: np.ndarray, count: int
) -> int:
    """Take a match over one frame: by a blank, its own column again, or a step. Returns `count`."""
    trie, units, node = search.trie, search.units, node_of(search.trie, old.place)
    column = -1 if old.place & 1 else trie.steps[old.place >> 1].column
    if units.blank >= 0:
        count += (
            offer(search, new, count, old, old.place | 1, old.cost + costs[units.blank]) == count
        )
    if column >= 0:
        paid = units.loop_costs[column]
        slot = offer(search, new, count, old, old.place, old.cost + costs[column] + paid)
        count += slot == count
        if slot >= 0:
            new[slot].last, new[slot].other = frame + 1, old.other + paid
    for number in range(trie.offsets[node], trie.offsets[node + 1]):
        step = trie.steps[number]
        cost = old.cost + costs[step.column]
        if cost > search.beam.widest or (step.column == column and units.blank >= 0):
            continue
        paid = units.exit_costs[step.column]
        slot = offer(
            search, new, count, old, 2 * number, cost + paid + search.beam.space * step.spaces
        )
        count += slot == count
        if slot >= 0:
            new[slot].first, new[slot].last = old.first if node else frame, frame + 1
            new[slot].spaces, new[slot].other = old.spaces + step.spaces, old.other + paid
    return count


@njit(cache=True, nogil=True)
@depends_on("asr.important.trie", "asr.lattice.arrays")
def spot(
    trie: Trie,
    log_probs: np.ndarray,
    scale: float,
    shares: np.ndarray,
    units: Units,
    frames: Frames,
    beam: Beam,
) -> np.ndarray:
    """MATCH[n] on paths within the widest beam of the best, whose frames cost their `shares`."""
    costs = np.empty(log_probs.shape[1], np.float32)
    waiting = 2 * len(trie.steps) + 1
    search = Search(trie, units, beam, np.zeros(waiting + 1, np.int32))
    active, new, found = np.empty(256, MATCH), np.empty(256, MATCH), np.empty(256, MATCH)
    size, total, accepted = 0, 0, min(beam.widest, beam.accepted)
    for frame in range(len(log_probs)):
        if frames.before[frame] < np.inf:
            active = grown(active, size + 1)
            start, size = active[size], size + 1
            start.place, start.origin, start.spaces, start.other = waiting, frame, 0, 0
            start.cost = frames.before[frame]
        count = 0
        for column in range(len(costs) if size else 0):
            costs[column] = -np.float32(scale) * log_probs[frame, column] - shares[frame]
        for index in range(size):
            old = active[index]
            node = node_of(trie, old.place)
            needed = count + trie.offsets[node + 1] - trie.offsets[node] + 2
            if needed > len(new):
                new = grown(new, needed)
            count = extend(search, old, frame, costs, new, count)
        active, new, size = new, active, count
        for index in range(size if frames.after[frame + 1] < np.inf else 0):
            match = active[index]
            match.form, match.end = trie.forms[node_of(trie, match.place)], frame + 1
            if match.form >= 0 and match.cost + frames.after[frame + 1] <= accepted:
                found = grown(found, total + 1)
                found[total], total = match, total + 1
                found[total - 1].cost += frames.after[frame + 1]
    return found[:total]
