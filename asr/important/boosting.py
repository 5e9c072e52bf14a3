"""Applying a list to a lattice: its known words are reweighted, and its matches become new arcs."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from asr.compiling import depends_on
from asr.graph.decoding import DecodingGraph
from asr.important.spotting import Beam, Frames, spot
from asr.important.targets import Targets
from asr.lattice.lattice import ARC, PAUSE, Lattice
from asr.lm.automaton import BackoffAutomaton, advance

RAREST = 17.0  # the cost of a word that the language model lacks, and the most for any
LONG = 12  # letters; a longer match is no surer
MOST_BONUS = math.log(1e4)  # of a weight
SCOPE = 3.0  # a match that loses by more, on the policy's scale, is left out of the lattice


def boost(
    lattice: Lattice, log_probs: np.ndarray, targets: Targets, graph: DecodingGraph
) -> Lattice:
    """`log_probs` is float32[frames, columns]. Listed words get the user's spelling."""
    matched = find_matches(lattice, log_probs, targets, graph) if targets.trie else []
    return with_arcs(reweight(lattice, targets, graph), matched)


def scale_of(targets: Targets, lattice: Lattice) -> float:
    """From the policy's costs to the lattice's."""
    return 1 / lattice.weights.lm_weight if targets.policy.acoustic else 1.0


def bonus_of(targets: Targets, entry: int, scale: float) -> float:
    """ln x of the paper's constant weight; or else of the entry's own, on the policy's scale."""
    log_weight = min(math.log(targets.entries[entry].weight * (targets.weight or 1)), MOST_BONUS)
    return log_weight * (1 if targets.weight else scale)


def unigram_cost(graph: DecodingGraph, form: str) -> float:
    numbers = (graph.numbers.get(word) for word in form.split())
    return min(
        sum(RAREST if own is None else float(graph.unigram_costs[own]) for own in numbers), RAREST
    )


def reweight(lattice: Lattice, targets: Targets, graph: DecodingGraph) -> Lattice:
    """With a constant weight, exactly p'(w | h) = x_w p(w | h) / Z(h), at any order."""
    policy, scale, words = targets.policy, scale_of(targets, lattice), list(lattice.words)
    bonuses, arcs = np.zeros(len(words) + 1), lattice.arcs.copy()
    level = math.log(len(targets.entries)) + policy.known
    for index, word in enumerate(lattice.words):
        if (entry := targets.known.get(word.lower())) is not None:
            bonuses[index] = bonus_of(targets, entry, scale)
            if bonuses[index] >= 0:
                words[index] = targets.entries[entry].text
                if not targets.weight:
                    bonuses[index] += max(0, unigram_cost(graph, word.lower()) - level)
    arcs["boost"] -= bonuses[arcs["word"]]
    for index in np.flatnonzero(lattice.is_oov).tolist() if targets.suppresses else ():
        source, target, word = arcs[index].tolist()[:3]  # it may spell a suppressed word
        span = (word, int(lattice.frames[source]), int(lattice.frames[target]))
        if (
            entry := targets.known.get(lattice.word_at(span, graph.spell).text.lower())
        ) is not None:
            arcs["boost"][index] -= min(0, bonus_of(targets, entry, scale))
    if targets.weight and targets.known:
        listed = np.array([graph.numbers[word] for word in targets.known])
        factors = np.exp([bonus_of(targets, entry, scale) for entry in targets.known.values()])
        numbers = np.array([graph.numbers[word.lower()] for word in lattice.words], np.int64)
        arcs["boost"] += log_totals(
            arcs, len(lattice.frames), numbers, graph.language_model, listed, factors
        )
    return replace(lattice, arcs=arcs, words=words)


@njit(cache=True, nogil=True)
@depends_on("asr.lattice.lattice", "asr.lm.automaton")
def log_totals(
    arcs: np.ndarray,
    nodes: int,
    numbers: np.ndarray,
    model: BackoffAutomaton,
    listed: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """ln Z(h) = ln(1 + Σ (x_w − 1) p(w | h)) for each arc that predicts a word or the end."""
    histories, found = np.full(nodes, model.start), np.zeros(len(arcs))
    totals = np.zeros(len(model.final_costs))
    for index, arc in enumerate(arcs):
        history = histories[arc.target] = histories[arc.source]
        if arc.word != PAUSE:
            histories[arc.target] = advance(model, history, numbers[arc.word])[1]
        elif arc.target != nodes - 1:
            continue
        if not totals[history]:
            totals[history] = 1
            for at in range(len(listed)):
                totals[history] += (factors[at] - 1) * np.exp(
                    -advance(model, history, listed[at])[0]
                )
        found[index] = np.log(totals[history])
    return found


Match = tuple[
    str, int, int, int, int, float, float, float, float
]  # text, two nodes, two frames, costs


def find_matches(
    lattice: Lattice, log_probs: np.ndarray, targets: Targets, graph: DecodingGraph
) -> list[Match]:
    policy, scale, weights = targets.policy, scale_of(targets, lattice), lattice.weights
    (before, after), frames = lattice.distances(), lattice.frames
    path = lattice.arcs[lattice.best_path()]
    # The best path's cost up to each frame: exact at its nodes, and even between them.
    tops = np.append(0, np.cumsum(-log_probs.max(axis=1), dtype=np.float64)) / weights.lm_weight
    rest = (before - tops[frames])[path["source"]]
    best = tops + np.interp(np.arange(len(tops)), frames[path["source"]], rest)
    costs = log_probs * np.float32(-1 / weights.lm_weight) - np.diff(best).astype("f4")[:, None]
    ways, nodes = Frames(*np.full((2, len(tops)), np.inf)), np.zeros((2, len(tops)), int)
    for side, own in enumerate((before - best[frames], after - before[-1] + best[frames])):
        order = np.argsort(
            -own[:-1], kind="stable"
        )  # so the cheapest at each frame is written last
        ways[side][frames[order]], nodes[side, frames[order]] = own[order], order
    extra = max(0, bonus_of(targets, targets.heaviest, scale))
    start, growth, widest = (scale * own for own in policy.beam)
    beam = Beam(start + extra, growth, widest + extra, scale * policy.space / 3)
    found = spot(targets.trie, costs, targets.units, ways, beam)

    spoken = path[path["word"] != PAUSE]
    middles = (frames[spoken["source"]] + frames[spoken["target"]]) / 2
    rarities = [
        unigram_cost(graph, lattice.words[word].lower()) for word in spoken["word"].tolist()
    ]
    displaced = np.stack(
        [middles.searchsorted(found["origin"]), middles.searchsorted(found["end"])], axis=1
    )
    matches: dict[tuple[int, int, int], tuple[float, Match]] = {}
    for (_, number, origin, first, last, end, spaces, other, cost), (low, high) in zip(
        found.tolist(), displaced.tolist(), strict=True
    ):
        (entry, form), cost = targets.forms[number], cost - beam.space * spaces
        language = unigram_cost(graph, form)
        advantage = -language
        if not targets.weight:
            advantage = scale * (
                policy.base
                - policy.size * math.log(len(targets.entries))
                + policy.letter * min(len(form) - form.count(" "), LONG)
                + policy.rarity * max(rarities[low:high], default=0)
                - policy.space * spaces
            )
        advantage += bonus_of(targets, entry, scale)
        loss, key = cost - advantage, (entry, origin, end)
        if loss < matches.get(key, (scale * SCOPE,))[0]:
            own = cost - ways.before[origin] - ways.after[end] + best[end] - best[origin] - other
            paid = (
                own * weights.lm_weight,
                language,
                other,
                -advantage - language - weights.word_cost,
            )
            matches[key] = (
                loss,
                (targets.entries[entry].text, nodes[0, origin], nodes[1, end], first, last, *paid),
            )
    return [match for _, match in matches.values()]


def with_arcs(lattice: Lattice, matches: list[Match]) -> Lattice:
    """Add an arc for each, with pauses from and to its nodes where it is shorter than the gap."""
    if not matches:
        return lattice
    frames = lattice.frames.tolist()
    added: list[tuple[float, ...]] = []
    numbers = {word: number for number, word in enumerate(lattice.words)}
    words = list(lattice.words)
    for text, source, target, first, last, *costs in matches:
        if text not in numbers:
            numbers[text] = len(words)
            words.append(text)
        if first > frames[source]:
            added.append((source, source := len(frames), PAUSE, 0, 0, 0, 0))
            frames.append(first)
        if last < frames[target]:
            added.append((len(frames), target, PAUSE, 0, 0, 0, 0))
            target = len(frames)
            frames.append(last)
        added.append((source, target, numbers[text], *costs))
    order = np.argsort(frames, kind="stable")
    places = np.argsort(order)
    arcs = np.concatenate([lattice.arcs, np.array(added, ARC)])
    arcs["source"], arcs["target"] = places[arcs["source"]], places[arcs["target"]]
    arcs = arcs[np.argsort(arcs["source"], kind="stable")]
    return replace(lattice, arcs=arcs, frames=np.array(frames, np.int32)[order], words=words)
