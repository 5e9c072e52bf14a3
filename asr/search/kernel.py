"""Beam search with lattice pruning, for one utterance, written over lanes.

Every function is called by all `lanes` lanes together, and takes items lane, lane + lanes, … of
each list. What a lane writes, others may read only after a barrier.

The result does not depend on the order of the work. A running cutoff only saves work: what lies
beyond a frame's final cutoff is dropped afterwards, tokens at once and links on the way back.

A token's key is its graph state. Indices are cast to unsigned so that Numba adds no code for
negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int64, uint32, uint64

from asr.compiling import depends_on
from asr.graph.layout import COUNT_MASK, DEPTH_SHIFT, EPSILON, Layout
from asr.search.lanes import (
    atomic_add,
    atomic_max,
    atomic_min,
    barrier,
    claim,
    entry,
    exchange,
    prefetch,
    preload,
    primitive,
    product,
    reserve,
    routine,
)
from asr.search.workspace import (
    BEST,
    BEST_STATE,
    BEST_TOTAL,
    BINS,
    FIRST_LINK,
    FRAME_FULL,
    FRONTIER,
    FULL,
    GROUPS,
    KEPT_FULL,
    KEPT_LINKS,
    LINKS,
    LINKS_FULL,
    NO_LINK,
    PARTIAL,
    SEED,
    SELF_LOOP,
    TABLE_LOAD,
    TOKENS,
    Workspace,
)

INFINITY = np.float32(np.inf)
HIGHEST = np.float32(1e30)  # a cutoff that still excludes impossible arcs
BEAM_STEP = np.float32(0.5)  # how fast a beam that max-active narrowed may widen again
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
LOOK_AHEAD = 32  # tokens
ROWS_PER_LINE = 5  # of a CPU's cache


class Settings(NamedTuple):
    acoustic_scale: np.float32
    beam: np.float32
    lattice_beam: np.float32
    max_active: int
    depths: int  # the longest run of epsilon arcs in the graph


@primitive
def last_link(work: Workspace, base: int) -> int:
    """The last link that the frame starting at link `base` has room for. It is never used."""
    return min(len(work.links), base + len(work.keys)) - 1


@primitive
def add_link(
    work: Workspace, base: int, count: int, wanted: bool, source: Any, arc: Any, key: Any, cost: Any
) -> int:
    """Append a link if it is `wanted`. Returns the count of links as far as this lane knows."""
    index = min(reserve(work.counters, LINKS, count, wanted), last_link(work, base))
    link = work.links[uint32(index)]
    link.source, link.arc, link.cost = source, arc, cost
    work.keys[uint32(index - base)] = key
    return count + wanted


@routine
def overflowed(work: Workspace, base: int) -> bool:
    """Whether the frame's links did not fit. If so, the search is flagged for a retry."""
    count = work.counters[LINKS]
    if count <= last_link(work, base):
        return False
    work.counters[FULL] = LINKS_FULL if count >= len(work.links) else FRAME_FULL
    return True


@routine
def seed_cutoff(
    lane: int, lanes: int, rows: np.ndarray, scores: np.ndarray, scale: Any, work: Workspace
) -> None:
    """The best step from the best token. No frame's best is much better, so little is wasted.

    It also empties the groups for `expand_emitting`.
    """
    state = work.counters[BEST_STATE]
    best = INFINITY
    for arc in range(state + lane, state + 1 + (rows[state].target & COUNT_MASK), lanes):
        best = min(best, rows[arc].cost - product(scale, scores[rows[arc].column]))
    atomic_min(work.costs, SEED, best)
    for group in range(lane, GROUPS, lanes):
        work.histogram[group] = 0


@routine
def expand_emitting(
    lane: int,
    lanes: int,
    rows: np.ndarray,
    scores: np.ndarray,
    top_score: Any,
    scale: Any,
    beam: Any,
    base: int,
    work: Workspace,
) -> None:
    """Take every token over its frame arcs, making a link for each step within the beam.

    Self-loops come first, and sort the tokens into groups by how many other arcs they have. Within
    a group the loops are all as long, so a CPU foresees their ends, and a warp stays in step.
    """
    tokens, token_count, count = work.tokens, work.counters[TOKENS], base
    least_acoustic = -product(scale, top_score)
    cutoff, best = min(work.costs[SEED] + beam, HIGHEST), INFINITY
    for index in range(lane, token_count, lanes):
        coming = tokens[uint32(min(index + LOOK_AHEAD, token_count - 1))].key
        prefetch(rows, coming)
        prefetch(rows, coming + ROWS_PER_LINE)
        token = tokens[uint32(index)]
        state, name = token.key, token.name
        head = rows[state]
        cost = (token.cost + head.cost) - product(scale, scores[head.column])
        count = add_link(work, base, count, cost <= cutoff, name, state | SELF_LOOP, state, cost)
        best = min(best, cost)
        own = uint32(min(head.target & COUNT_MASK, GROUPS - 1))
        work.lists[uint32(own * len(tokens) + atomic_add(work.histogram, own, 1))] = index
    barrier()
    cutoff = min(cutoff, best + beam)
    for group in range(1, GROUPS):
        is_last = group == GROUPS - 1
        for place in range(lane, work.histogram[group], lanes):
            token = tokens[work.lists[uint32(group * len(tokens) + place)]]
            state, start, name = token.key, token.cost, token.name
            arcs = rows[state].target & COUNT_MASK if is_last else group
            for arc in range(state + 1, state + 1 + arcs):
                row = rows[uint32(arc)]
                cost = start + row.cost
                if is_last and cost + least_acoustic > cutoff:
                    break  # the arcs are sorted by cost
                cost -= product(scale, scores[row.column])
                count = add_link(work, base, count, cost <= cutoff, name, arc, row.target, cost)
                best = min(best, cost)
    atomic_min(work.costs, BEST, best)


@routine
def merge_links(
    lane: int, lanes: int, base: int, first: int, end: int, slots: int, work: Workspace
) -> None:
    """Chain the links with one key together. The first to claim the key's slot leads them.

    A slot that holds a link of an earlier frame counts as free, so the table is never cleared.
    """
    keys, mask = work.keys, uint32(slots - 1)
    for index in range(first - base + lane, end - base, lanes):
        work.chain_costs[uint32(index)], work.chain_heads[uint32(index)] = INFINITY, NO_LINK
    barrier()
    for index in range(first + lane, end, lanes):
        key = keys[uint32(index - base)]
        slot = uint32((uint64(key) * HASH_FACTOR) >> uint64(32)) & mask
        leader = uint32(claim(work.table, slot, uint32(base), uint32(index)) - base)
        while keys[leader] != key:
            slot = uint32(slot + 1) & mask
            leader = uint32(claim(work.table, slot, uint32(base), uint32(index)) - base)
        link = work.links[uint32(index)]
        atomic_min(work.chain_costs, leader, link.cost)
        link.next = exchange(work.chain_heads, leader, uint32(index))
    barrier()


@routine
def collect_tokens(
    lane: int, lanes: int, base: int, end: int, cutoff: Any, best: Any, work: Workspace
) -> int:
    """Make a token of each chain within the cutoff, with `best` taken off its cost."""
    barrier()
    if lane == 0:
        work.counters[TOKENS] = 0
    barrier()
    count = 0
    for index in range(lane, end - base, lanes):
        key, cost = work.keys[uint32(index)], work.chain_costs[uint32(index)]
        place = reserve(work.counters, TOKENS, count, cost <= cutoff)
        token = work.tokens[uint32(min(place, len(work.tokens) - 1))]
        token.key, token.cost, token.name = key, cost - best, work.chain_heads[uint32(index)]
        count += cost <= cutoff
        if cost <= best:
            work.counters[BEST_STATE] = key
    barrier()
    return work.counters[TOKENS]


@routine
def narrow_beam(lane: int, lanes: int, beam: Any, max_active: int, work: Workspace) -> Any:
    """The beam that holds `max_active` tokens, rounded up to a bin of the histogram."""
    for index in range(lane, BINS, lanes):
        work.histogram[index] = 0
    barrier()
    per_cost = float32(BINS) / beam
    for index in range(lane, work.counters[TOKENS], lanes):
        place = uint32(min(work.tokens[uint32(index)].cost * per_cost, float32(BINS - 1)))
        atomic_add(work.histogram, place, 1)
    barrier()
    bins = total = 0
    while total < max_active:
        total += work.histogram[bins]
        bins += 1
    return min(beam, float32(bins) / per_cost)


@routine
def expand_epsilons(
    lane: int, lanes: int, rows: np.ndarray, depth: int, cutoff: Any, base: int, work: Workspace
) -> None:
    """Take the tokens at one epsilon depth over their epsilon arcs.

    Only shallower states lead to them, so their costs are settled and each link is made once.
    """
    count = work.counters[LINKS]
    barrier()
    for index in range(lane, work.counters[TOKENS], lanes):
        token = work.tokens[uint32(index)]
        state = token.key
        head = rows[state]
        if head.target >> DEPTH_SHIFT == depth:
            first = state + 1 + (head.target & COUNT_MASK)
            for arc in range(first, first + head.extra):
                cost = token.cost + rows[arc].cost
                target = rows[arc].target
                count = add_link(work, base, count, cost <= cutoff, token.name, arc, target, cost)


@routine
def settle_frame(
    lane: int,
    lanes: int,
    rows: np.ndarray,
    settings: Settings,
    frame: int,
    base: int,
    beam: Any,
    work: Workspace,
) -> Any:
    """Turn the frame's links into tokens. Returns the next frame's beam, or 0 to stop."""
    if overflowed(work, base):
        return float32(0)
    end, best, slots = work.counters[LINKS], work.costs[BEST], len(work.table)
    while not settings.depths and slots > 2 * TABLE_LOAD * (end - base + 1):
        slots >>= 1  # a smaller table stays in the cache
    merge_links(lane, lanes, base, base, end, slots, work)
    cutoff, next_beam = min(best + beam, HIGHEST), settings.beam
    work.cutoffs[frame] = cutoff  # max-active drops tokens, not links into those that stay
    count = collect_tokens(lane, lanes, base, end, cutoff, best, work)
    if count > settings.max_active:
        beam = narrow_beam(lane, lanes, beam, settings.max_active, work)
        cutoff, next_beam = best + beam, min(settings.beam, beam + BEAM_STEP)
    for depth in range(settings.depths):
        collect_tokens(lane, lanes, base, end, cutoff, float32(0), work)
        expand_epsilons(lane, lanes, rows, depth, cutoff, base, work)
        barrier()
        if overflowed(work, base):
            return float32(0)
        first, end = end, work.counters[LINKS]
        merge_links(lane, lanes, base, first, end, slots, work)
    if count > settings.max_active or settings.depths:
        collect_tokens(lane, lanes, base, end, cutoff, best, work)
    if lane == 0:
        work.costs[BEST] = work.costs[SEED] = INFINITY
    barrier()
    return next_beam if count else float32(0)


@primitive
def final_cost(layout: Layout, state: Any) -> Any:
    low, high = 0, len(layout.states) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if layout.states[middle] < state else (low, middle)
    return layout.final_costs[low]


@primitive
def reach(work: Workspace, name: Any, slack: Any, frame: int) -> None:
    """Note a way back to a token, and list the token if it is the first.

    Positive floats are in the same order as their bits, and integers have an exact atomic.
    """
    if atomic_max(work.slack, name, float32(slack).view(uint32)) == 0:
        side = frame & 1
        work.lists[2 * atomic_add(work.counters, FRONTIER + side, 1) + side] = name


@primitive
def keep(work: Workspace, source: Any, target: Any, arc: Any, frame: int, score: Any) -> None:
    index = atomic_add(work.counters, KEPT_LINKS, 1)
    if index < len(work.kept):
        kept = work.kept[index]
        kept.source, kept.target, kept.arc, kept.frame = source, target, arc, frame
        kept.log_prob = score
    else:
        work.counters[FULL] = KEPT_FULL


@routine
def end_paths(
    lane: int, lanes: int, layout: Layout, lattice_beam: Any, frame: int, work: Workspace
) -> None:
    """Keep the final tokens within the lattice beam. Only if there are none may any token end."""
    for index in range(lane, work.counters[TOKENS], lanes):
        token = work.tokens[index]
        atomic_min(work.costs, BEST_TOTAL, token.cost + final_cost(layout, token.key))
    barrier()
    partial = work.costs[BEST_TOTAL] == INFINITY
    work.counters[PARTIAL] = partial
    for index in range(lane, work.counters[TOKENS], lanes):
        token = work.tokens[index]
        excess = token.cost
        if not partial:
            excess = token.cost + final_cost(layout, token.key) - work.costs[BEST_TOTAL]
        if excess < lattice_beam:
            reach(work, token.name, lattice_beam - excess, frame)
            keep(work, token.name, NO_LINK, token.key, frame, float32(0))
    barrier()


@primitive
def prefetch_trace(rows: np.ndarray, name: Any, work: Workspace) -> None:
    link = work.links[name]
    prefetch(work.links, link.next)
    prefetch(work.slack, link.source)
    prefetch(rows, link.arc & (SELF_LOOP - 1))


@routine
def trace_token(
    rows: np.ndarray, scores: np.ndarray, name: Any, frame: int, work: Workspace
) -> None:
    """Keep the links into a token that lie on a path within the lattice beam."""
    best, index = INFINITY, name
    while index != NO_LINK:
        best, index = min(best, work.links[index].cost), work.links[index].next
    index = name
    while index != NO_LINK:
        link = work.links[index]
        slack = uint32(work.slack[name]).view(float32) - (link.cost - best)
        if slack > 0 and link.cost <= work.cutoffs[frame] and link.source != NO_LINK:
            column = rows[link.arc & (SELF_LOOP - 1)].column
            if column == EPSILON:
                reach(work, link.source, slack, frame)
                keep(work, link.source, name, link.arc, frame, float32(0))
            else:
                reach(work, link.source, slack, frame - 1)
                keep(work, link.source, name, link.arc, frame, scores[frame - 1, column])
            prefetch(work.links, link.source)
        index = link.next


@primitive
def token_depth(rows: np.ndarray, name: Any, work: Workspace) -> int:
    arc = work.links[name].arc
    state = arc - SELF_LOOP if arc >= SELF_LOOP else int64(rows[arc].target)
    return rows[state].target >> DEPTH_SHIFT


@routine
def prune_backwards(
    lane: int, lanes: int, rows: np.ndarray, scores: np.ndarray, depths: int, work: Workspace
) -> None:
    """Follow the chains back from the ends, so only the lattice's own tokens are visited."""
    for frame in range(len(scores), -1, -1):
        side = frame & 1
        for depth in range(depths, -1, -1):
            count = work.counters[FRONTIER + side]
            barrier()
            for index in range(lane, count, lanes):
                prefetch_trace(rows, work.lists[2 * index + side], work)
            for index in range(lane, count, lanes):
                name = work.lists[2 * index + side]
                if not depths or token_depth(rows, name, work) == depth:
                    trace_token(rows, scores, name, frame, work)
            barrier()
        count = work.counters[FRONTIER + side]
        for index in range(lane, count, lanes):
            work.slack[work.lists[2 * index + side]] = 0  # for the next utterance
        barrier()
        if lane == 0:
            work.counters[FRONTIER + side] = 0
        barrier()


@routine
def start_search(lane: int, lanes: int, work: Workspace) -> None:
    """Leave the workspace with one link, into the start state."""
    for index in range(lane, len(work.table), lanes):
        work.table[index] = NO_LINK
    if lane == 0:
        for index in range(len(work.counters)):
            work.counters[index] = 0
        work.counters[LINKS] = FIRST_LINK
        work.costs[BEST], work.costs[BEST_TOTAL] = 0, INFINITY
        add_link(work, FIRST_LINK, FIRST_LINK, True, NO_LINK, SELF_LOOP, uint32(0), float32(0))
    barrier()


@routine
def search(
    lane: int,
    lanes: int,
    layout: Layout,
    scores: np.ndarray,
    top_scores: np.ndarray,
    settings: Settings,
    work: Workspace,
) -> None:
    """float32[frames, columns] log-likelihoods and each frame's highest → `work.kept`.

    Nothing is kept if every path dies. If `work.counters[FULL]` is set, the result is void.
    """
    rows, scale = layout.rows, settings.acoustic_scale
    start_search(lane, lanes, work)
    beam = settle_frame(lane, lanes, rows, settings, 0, FIRST_LINK, settings.beam, work)
    for frame in range(len(scores)):
        if not beam:
            break
        base = work.counters[LINKS]
        preload(scores[frame])
        seed_cutoff(lane, lanes, rows, scores[frame], scale, work)
        barrier()
        expand_emitting(
            lane, lanes, rows, scores[frame], top_scores[frame], scale, beam, base, work
        )
        barrier()
        beam = settle_frame(lane, lanes, rows, settings, frame + 1, base, beam, work)
    if beam:
        end_paths(lane, lanes, layout, settings.lattice_beam, len(scores), work)
        prune_backwards(lane, lanes, rows, scores, settings.depths, work)


@entry
@depends_on("asr.graph.layout", "asr.search.lanes", "asr.search.workspace")
def search_alone(
    layout: Layout, scores: np.ndarray, top_scores: np.ndarray, settings: Settings, work: Workspace
) -> None:
    """For a CPU thread. As constants, the lanes cost nothing."""
    search(0, 1, layout, scores, top_scores, settings, work)
