"""Determinising a state lattice's segments on (word, end frame).

Pronunciations, phonetic contexts and back-off paths give one word sequence and segmentation many
state paths. A word-lattice node stands for all the state-lattice nodes that such a sequence
reaches, its members, each with what it costs beyond the best of them. Only the best path remains.
"""

from typing import Any, NamedTuple

import numpy as np

from asr.compiling import depends_on, njit
from asr.lattice.arrays import grown
from asr.lattice.lattice import PAUSE
from asr.lattice.segments import StateLattice
from asr.lm.automaton import BackoffAutomaton, advance

MEMBER = np.dtype([("node", "i4"), ("word", "i4"), ("cost", "f8"), ("acoustic", "f8")])
NODE = np.dtype(
    [
        ("first", "i4"),  # its members
        ("end", "i4"),
        ("history", "i4"),  # the language model's state
        ("frame", "i4"),
        ("sibling", "i4"),  # the next node at the same frame
        ("rival", "i4"),  # the next node in the same slot of the table
        ("before", "f8"),  # the cheapest way from the start
    ]
)
RAW_ARC = np.dtype(
    [
        ("source", "i4"),
        ("target", "i4"),
        ("word", "i4"),
        ("language", "f4"),
        ("cost", "f8"),
        ("acoustic", "f8"),
    ]
)
END = -1  # ends a chain of nodes; as an arc's target, the lattice's end
ALIKE = 1e-5  # members' costs that differ by less make the same node
STEPS_PER_ARC = 5  # bounds time and memory where nodes have many members, and few arcs

inlined = njit(nogil=True, forceinline=True, _nrt=False)


class Nodes(NamedTuple):
    items: np.ndarray  # NODE[]
    members: np.ndarray  # MEMBER[]
    by_frame: np.ndarray  # int32[frames + 1]: the first node that waits to be expanded
    table: np.ndarray  # int32[]: by hash, the first node
    counts: np.ndarray  # int64[2]: items and members in use


@inlined
def same_members(nodes: Nodes, node: int, group: np.ndarray) -> bool:
    first = nodes.items[node].first
    if nodes.items[node].end - first != len(group):
        return False
    for index in range(len(group)):
        known = nodes.members[first + index]
        if known.node != group[index].node or abs(known.cost - group[index].cost) > ALIKE:
            return False
    return True


@inlined
def find_node(nodes: Nodes, group: np.ndarray, history: int, frame: int, before: float) -> int:
    """The node with these members and this history, made if it is new."""
    slot = history
    for index in range(len(group)):
        slot = (slot * 1_000_003 + group[index].node + int(group[index].cost * 1e3)) & 0xFFFFFFFFF
    slot %= len(nodes.table)
    node = nodes.table[slot]
    while node != END:
        if nodes.items[node].history == history and same_members(nodes, node, group):
            nodes.items[node].before = min(nodes.items[node].before, before)
            return node
        node = nodes.items[node].rival
    node, first = nodes.counts[0], nodes.counts[1]
    nodes.counts[0], nodes.counts[1] = node + 1, first + len(group)
    for index in range(len(group)):
        nodes.members[first + index] = group[index]
    new = nodes.items[node]
    new.first, new.end = first, first + len(group)
    new.history, new.frame, new.before = history, frame, before
    new.sibling, nodes.by_frame[frame] = nodes.by_frame[frame], node
    new.rival, nodes.table[slot] = nodes.table[slot], node
    return node


@inlined
def rank(item: Any) -> int:
    """The order of an origin's segments, and of steps."""
    return (np.int64(item.word + 1) << 32) + item.node


@njit(nogil=True, _nrt=False)
def gather_steps(
    members: np.ndarray, segments: np.ndarray, offsets: np.ndarray, scratch: np.ndarray
) -> int:
    """Write to scratch[0] where the members' segments lead, best way only. Returns how many.

    Each member's segments are merged with the steps so far, from one row of `scratch` to the other.
    """
    steps = scratch[0, :0]
    for number, member in enumerate(members):
        merged, taken, count = scratch[(len(members) - 1 - number) & 1], 0, 0
        for segment in segments[offsets[member.node] : offsets[member.node + 1]]:
            while taken < len(steps) and rank(steps[taken]) <= rank(segment):
                merged[count], taken, count = steps[taken], taken + 1, count + 1
            if not count or rank(merged[count - 1]) != rank(segment):
                new, count = merged[count], count + 1
                new.node, new.word, new.cost = segment.node, segment.word, np.inf
            step = merged[count - 1]
            if member.cost + segment.cost < step.cost:
                step.cost = member.cost + segment.cost
                step.acoustic = member.acoustic + segment.acoustic
        for index in range(taken, len(steps)):
            merged[count], count = steps[index], count + 1
        steps = merged[:count]
    return len(steps)


@njit(nogil=True, _nrt=False)
def expand_node(
    nodes: Nodes,
    source: int,
    steps: np.ndarray,
    frames: np.ndarray,
    after: np.ndarray,
    limit: float,
    model: BackoffAutomaton,
    arcs: np.ndarray,
) -> int:
    """Write an arc for each word and end frame among the steps, if a path within `limit` takes it.

    Returns how many.
    """
    history, before = nodes.items[source].history, nodes.items[source].before
    word, language, next_history = PAUSE, 0.0, history
    end = count = 0
    while end < len(steps):
        first, best, through, frame = end, end, np.inf, frames[steps[end].node]
        while end < len(steps) and steps[end].word == steps[first].word:
            if frames[steps[end].node] != frame:
                break
            best = end if steps[end].cost < steps[best].cost else best
            through = min(through, steps[end].cost + after[steps[end].node])
            end += 1
        if before + through > limit:
            continue
        if steps[first].word != word:
            word = steps[first].word
            language, next_history = advance(model, history, word)
        arc, count = arcs[count], count + 1
        arc.source, arc.word, arc.language = source, word, language
        arc.cost, arc.acoustic = steps[best].cost, steps[best].acoustic
        for index in range(first, end):
            steps[index].cost -= arc.cost
            steps[index].acoustic -= arc.acoustic
        arc.target = find_node(nodes, steps[first:end], next_history, frame, before + arc.cost)
    return count


@inlined
def end_node(
    nodes: Nodes, source: int, states: StateLattice, model: BackoffAutomaton, arcs: np.ndarray
) -> int:
    """Write the arc to the lattice's end, if a member is final. Returns how many."""
    node, arc = nodes.items[source], arcs[0]
    arc.source, arc.target, arc.word, arc.cost = source, END, PAUSE, np.inf
    arc.language = 0.0 if states.partial else model.final_costs[node.history]
    for index in range(node.first, node.end):
        member = nodes.members[index]
        if member.cost + states.final_costs[member.node] < arc.cost:
            arc.cost, arc.acoustic = member.cost + states.final_costs[member.node], member.acoustic
    return 1 if arc.cost < np.inf else 0


@njit(nogil=True)
def number_nodes(arcs: np.ndarray, nodes: np.ndarray, last: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the nodes in the order of their arcs, and drop the dead ends that rounding leaves."""
    alive = np.zeros(len(nodes) + 1, np.bool_)
    alive[END] = True
    for arc in arcs[::-1]:
        alive[arc.source] |= alive[arc.target]
    numbers, frames = np.full(len(alive), -1, np.int32), np.full(alive.sum(), last, np.int32)
    numbers[END], count, kept = len(frames) - 1, 0, 0
    for arc in arcs:
        if alive[arc.source] and numbers[arc.source] < 0:
            numbers[arc.source], frames[count] = count, nodes[arc.source].frame
            count += 1
    for arc in arcs:
        if alive[arc.target]:
            arc.source, arc.target = numbers[arc.source], numbers[arc.target]
            arcs[kept], kept = arc, kept + 1
    return arcs[:kept], frames


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.lattice", "asr.lattice.arrays", "asr.lattice.segments", "asr.lm.automaton")
def determinise(
    states: StateLattice,
    start: np.ndarray,
    segments: np.ndarray,
    offsets: np.ndarray,
    after: np.ndarray,
    limit: float,
    model: BackoffAutomaton,
    room: int,
) -> tuple[np.ndarray, np.ndarray]:
    """RAW_ARC[arcs] and int32[nodes] frames; both empty if there would be more arcs than `room`.

    `start` has the first node's members, and `offsets` says where each origin's segments begin.
    Nodes are expanded in order of time, so the cheapest way to each is known by then.
    """
    last = states.frames[-1]
    by_frame, table = (
        np.full(last + 1, END, np.int32),
        np.full(2 * len(segments) + 1, END, np.int32),
    )
    items, members, counts = np.empty(1, NODE), np.empty(len(start), MEMBER), np.zeros(2, np.int64)
    find_node(Nodes(items, members, by_frame, table, counts), start, model.start, 0, 0.0)
    arcs, count, work = np.empty(1024, RAW_ARC), 0, 0
    scratch = np.empty((2, len(segments)), MEMBER)
    for frame in range(last + 1):
        while by_frame[frame] != END:
            source = by_frame[frame]
            by_frame[frame] = items[source].sibling
            own = members[items[source].first : items[source].end]
            steps = scratch[0, : gather_steps(own, segments, offsets, scratch)]
            work += len(steps)
            items = grown(items, counts[0] + len(steps))
            members = grown(members, counts[1] + len(steps))
            arcs = grown(arcs, count + len(steps) + 1)
            nodes = Nodes(items, members, by_frame, table, counts)
            count += expand_node(
                nodes, source, steps, states.frames, after, limit, model, arcs[count:]
            )
            if frame == last:
                count += end_node(nodes, source, states, model, arcs[count:])
            if count > room or work > STEPS_PER_ARC * room:
                return arcs[:0], by_frame[:0]
    return number_nodes(arcs[:count], items[: counts[0]], last)
