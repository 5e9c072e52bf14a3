"""Applying a list to a lattice: its known words are reweighted, and its matches become new arcs."""

import math
from collections.abc import Iterable
from dataclasses import replace
from operator import mul

import numpy as np

from asr.compiling import depends_on, njit
from asr.graph.decoding import DecodingGraph
from asr.important.matching import Match, find_matches, unigram_cost
from asr.important.spotting import Beam
from asr.important.targets import Targets
from asr.lattice.lattice import ARC, PAUSE, Lattice
from asr.lm.automaton import BackoffAutomaton, advance
from asr.lm.ngram import member_word, split_member

SPACE = 1.0  # what `spot` pays for a space inside a word, so that it prefers a way without
SCOPE = 3.0  # a match that loses by more, on the policy's scale, is left out of the lattice

Addition = tuple[str, Match, float, float]  # a word, its match, and its language and boost costs


def boost(
    lattice: Lattice, log_probs: np.ndarray, targets: Targets, graph: DecodingGraph
) -> Lattice:
    """Listed words get the user's spelling. `log_probs` is float32[frames, columns]."""
    additions: Iterable[Addition] = ()
    if targets.trie:
        matches = find_matches(lattice, log_probs, targets, graph, beam_of(targets, lattice))
        additions = weigh(matches, lattice, targets, graph)
    return with_arcs(reweight(lattice, targets, graph), additions)


def scale_of(targets: Targets, lattice: Lattice) -> float:
    """From the policy's costs to the lattice's."""
    return 1 / lattice.weights.lm_weight if targets.policy.acoustic else 1.0


def bonus_of(targets: Targets, entry: int, scale: float) -> float:
    """ln x of the paper's constant weight; or else of the entry's own, on the policy's scale."""
    return targets.log_weight(entry) * (1 if targets.weight else scale)


def weighted_words(lattice: Lattice, targets: Targets) -> np.ndarray:
    """float64[words]: what the user's weights took off each one's cost."""
    bonuses, scale = np.zeros(len(lattice.words)), scale_of(targets, lattice)
    for index, word in enumerate(lattice.words if targets.weight or targets.weighted else ()):
        entry = targets.weighted.get(split_member(word)[1], targets.spoken.get(word.lower()))
        bonuses[index] = 0 if entry is None else bonus_of(targets, entry, scale)
    return bonuses


def beam_of(targets: Targets, lattice: Lattice) -> Beam:
    policy, scale = targets.policy, scale_of(targets, lattice)
    extra = max(0.0, bonus_of(targets, targets.heaviest, scale))
    start, growth, widest = (scale * own for own in policy.beam)
    accepted, (base, size, *others, _) = math.inf, policy.weights
    if not (any(others) or targets.weight):  # so no match has a wider margin
        accepted = scale * (base + size * math.log(len(targets.entries)) + SCOPE) + extra
    return Beam(start + extra, growth, widest + extra, scale * SPACE, accepted)


def reweight(lattice: Lattice, targets: Targets, graph: DecodingGraph) -> Lattice:
    """With a constant weight, exactly p'(w | h) = x_w p(w | h) / Z(h), at any order."""
    policy, scale, words = targets.policy, scale_of(targets, lattice), list(lattice.words)
    bonuses, arcs = np.zeros(len(words) + 1), lattice.arcs.copy()
    level, spoken = math.log(len(targets.entries)) + policy.level, targets.spoken
    for index, word in enumerate(map(str.lower, lattice.words)):
        if word in spoken:
            bonuses[index] = bonus_of(targets, spoken[word], scale)
            if bonuses[index] >= 0 and not split_member(word)[0]:
                words[index] = targets.entry(spoken[word]).text
                if policy.pull and not targets.weight:
                    bonuses[index] += policy.pull * max(0, unigram_cost(graph, word) - level)
    arcs["boost"] -= bonuses[arcs["word"]]
    if targets.suppresses:  # an OOV may spell a suppressed word
        oovs = np.flatnonzero(lattice.is_oov)
        for arc, spelt in zip(oovs, lattice.words_on(oovs, graph.spell), strict=True):
            if (entry := spoken.get(spelt.text.lower())) is not None:
                arcs["boost"][arc] -= min(0, bonus_of(targets, entry, scale))
    if targets.weight:
        model, nodes = graph.last_model, len(lattice.frames)
        numbers = model.number(lattice.words)
        arcs["boost"] += log_totals(arcs, nodes, numbers, model.automaton, *targets.factors)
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
        elif arc.language or arc.target == nodes - 1:
            histories[arc.target] = model.start
        else:
            continue
        if not totals[history]:
            totals[history] = 1
            for at in range(len(listed)):
                totals[history] += (factors[at] - 1) * np.exp(
                    -advance(model, history, listed[at])[0]
                )
        found[index] = np.log(totals[history])
    return found


def weigh(
    matches: Iterable[Match], lattice: Lattice, targets: Targets, graph: DecodingGraph
) -> list[Addition]:
    """Give each match its margin, or with a constant weight its weighted probability."""
    scale, weights = scale_of(targets, lattice), targets.policy.weights
    kept: dict[tuple[int, int, int], tuple[float, Addition]] = {}
    for match in matches:
        if targets.weight:
            advantage = -unigram_cost(graph, match.form)
        elif match.displaced.start == match.displaced.stop:
            continue  # where no word was heard, a short one would fit too easily
        else:
            advantage = scale * sum(map(mul, weights, match.evidence))
        advantage += bonus_of(targets, match.entry, scale)
        loss, key = match.loss - advantage, (match.entry, match.source, match.target)
        if loss < kept.get(key, (scale * SCOPE,))[0]:
            language, text = unigram_cost(graph, match.form), targets.entry(match.entry).text
            if name := graph.member_classes.get(match.form):
                text = member_word(name, text)
            kept[key] = (
                loss,
                (text, match, language, -advantage - language - lattice.weights.word_cost),
            )
    return [addition for _, addition in kept.values()]


def with_arcs(lattice: Lattice, additions: Iterable[Addition]) -> Lattice:
    """Add an arc for each, with pauses from and to its nodes where it is shorter than the gap."""
    if not additions:
        return lattice
    frames = lattice.frames.tolist()
    added: list[tuple[float, ...]] = []
    numbers = {word: number for number, word in enumerate(lattice.words)}
    words = list(lattice.words)
    for text, (_, _, source, target, first, last, acoustic, other, *_), language, own in additions:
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
        added.append((source, target, numbers[text], acoustic, language, other, own))
    order = np.argsort(frames, kind="stable")
    places = np.argsort(order)
    arcs = np.concatenate([lattice.arcs, np.array(added, ARC)])
    arcs["source"], arcs["target"] = places[arcs["source"]], places[arcs["target"]]
    arcs = arcs[np.argsort(arcs["source"], kind="stable")]
    return replace(lattice, arcs=arcs, frames=np.array(frames, np.int32)[order], words=words)
