"""The second pass: a lattice under stronger word and sub-word models."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from asr.compiling import depends_on, njit
from asr.lattice.arrays import grown
from asr.lattice.building import MAX_ARCS_PER_FRAME
from asr.lattice.lattice import ARC, PAUSE, Lattice, Spelling
from asr.lattice.paths import TOLERANCE, excess_costs, prune, with_only
from asr.lm.automaton import BackoffAutomaton, WordModel, advance
from asr.lm.ngram import class_name
from asr.lm.respelling import UnitModels

COPY = np.dtype([("history", "i4"), ("sibling", "i4"), ("number", "i4")])  # of a node
UNIT_SHARE = 0.8  # of the sub-word cost comes from the second model; chosen on dev-clean-2
UNIT_BEAM = 3.0  # an OOV that is further from the best path keeps its first sub-word cost


def rescore(lattice: Lattice, model: WordModel) -> Lattice:
    """Give every word and sentence end its cost under `model`, with a node for each history.

    A word that the model lacks keeps its cost, and cuts the history. A lattice that would grow past
    the limit on arcs is pruned first.
    """
    numbers, room = model.number(lattice.words), MAX_ARCS_PER_FRAME * (lattice.frames[-1] + 1000)
    arcs, frames = expand(lattice.arcs, lattice.frames, numbers, model.automaton, int(room))
    if len(arcs):
        return replace(lattice, arcs=arcs, frames=frames)
    excess = excess_costs(lattice)
    if (beam := 0.7 * excess[np.isfinite(excess)].max()) > TOLERANCE:
        return rescore(prune(lattice, beam), model)
    return rescore(with_only(lattice, lattice.best_path()), model)  # so many paths tie


def respell(lattice: Lattice, models: Mapping[str, UnitModels]) -> Lattice:
    """Rank each OOV's spellings again, and give its arcs the cost of the best."""
    if lattice.respelt or not models or not lattice.spellings:
        return lattice
    oovs = np.flatnonzero(lattice.is_oov)
    near = lattice.distinct_spans(oovs[excess_costs(lattice)[oovs] <= UNIT_BEAM])[0]
    spellings, shifts = dict(lattice.spellings), {}
    for word in {span[0] for span in near}:
        if model := models.get(class_name(lattice.words[word]) or ""):
            spans = {span for span in near if span[0] == word and span in spellings}
            ways = list({way.units for span in spans for way in spellings[span]})
            changes = dict(zip(ways, (UNIT_SHARE * model.changes(ways)).tolist(), strict=True))
            for span in spans:
                ranked = sorted((cost + changes[units], units) for units, cost in spellings[span])
                shifts[span] = least = ranked[0][0]
                spellings[span] = [Spelling(own, round(cost - least, 3)) for cost, own in ranked]
    arcs, (distinct, owners) = lattice.arcs.copy(), lattice.distinct_spans(oovs)
    arcs["other"][oovs] += np.array([shifts.get(span, 0.0) for span in distinct])[owners]
    return replace(lattice, arcs=arcs, spellings=spellings, respelt=True)


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.lattice", "asr.lattice.arrays", "asr.lm.automaton")
def expand(
    arcs: np.ndarray, frames: np.ndarray, numbers: np.ndarray, model: BackoffAutomaton, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """ARC[arcs] and int32[nodes] frames; both empty if there would be more arcs than `room`."""
    heads, copies = np.full(len(frames), -1, np.int32), np.empty(2 * len(frames), COPY)
    new, times = np.empty(2 * len(arcs), ARC), np.empty(2 * len(frames), np.int32)
    heads[0], copies[0].history, copies[0].sibling = 0, model.start, -1
    made, numbered, count, end = 1, 0, 0, 0
    for node in range(len(frames)):
        first, copy = end, heads[node]
        while end < len(arcs) and arcs[end].source == node:
            end += 1
        while copy >= 0:
            if count > room:
                return new[:0], times[:0]
            if count + end - first > len(new) or made + end - first > len(copies):
                new, copies = grown(new, count + end - first), grown(copies, made + end - first)
            if len(times) < len(copies):
                times = grown(times, len(copies))
            copies[copy].number, times[numbered] = numbered, frames[node]
            for index in range(first, end):
                arc, history = arcs[index], copies[copy].history
                cost = float(arc.language)
                if arc.word != PAUSE:
                    cost, history = advance(model, history, numbers[arc.word])
                    cost = cost if cost < np.inf else arc.language
                elif arc.language:  # a sentence ends
                    cost, history = max(model.final_costs[history], 1e-30), model.start
                target = heads[arc.target]
                while target >= 0 and copies[target].history != history:
                    if arc.target == len(frames) - 1:
                        break
                    target = copies[target].sibling
                if target < 0:
                    target, made = made, made + 1
                    copies[target].history, copies[target].sibling = history, heads[arc.target]
                    heads[arc.target] = target
                new[count] = arc
                new[count].source, new[count].target, new[count].language = numbered, target, cost
                count += 1
            copy, numbered = copies[copy].sibling, numbered + 1
    for arc in new[:count]:
        arc.target = copies[arc.target].number
    return new[:count], times[:numbered]
