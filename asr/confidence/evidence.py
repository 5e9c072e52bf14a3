"""Everything that bears on whether a piece's words are right, as named numbers.

A stored calibration weighs these by name, so a feature never changes its meaning.
"""

from collections.abc import Container
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.model import AnyTopology
from asr.confidence.frames import doubts_of
from asr.confidence.measures import margin_of
from asr.graph.decoding import DecodingGraph
from asr.important.margins import RAREST
from asr.important.matching import unigram_cost
from asr.lattice.confusion import align_paths
from asr.lattice.lattice import PAUSE, Lattice, Word
from asr.lattice.paths import excess_costs, label_arcs
from asr.lattice.posteriors import gwpp, overlapping

Features = dict[str, np.ndarray]  # each float[items]
FLAT = 0.4  # the exponent of a second, flatter GWPP
FAR = 6.0  # a rival or an OOV that loses by more tells no more
SURE = 1e-4


class Sound(NamedTuple):
    log_probs: np.ndarray  # float32[frames, columns]
    narrow: bool = False  # it has a telephone's band


class Evidence(NamedTuple):
    words: list[Word]  # of the best path, in the lattice's time
    of_words: Features
    of_piece: dict[str, float]
    network: Any  # the words' confusion network
    margin: float
    gwpp: float


def logit(probabilities: np.ndarray) -> np.ndarray:
    kept = np.clip(probabilities, SURE, 1 - SURE)
    return np.log(kept / (1 - kept))


def gather_evidence(
    lattice: Lattice,
    sound: Sound,
    topology: AnyTopology,
    graph: DecodingGraph,
    listed: Container[str] = (),
    repaired: Container[str] = (),
    bonuses: np.ndarray | None = None,
) -> Evidence | None:
    """None if the best path has no words. `listed` and `repaired` hold words' texts.

    The user's weights are no evidence, so the `bonuses` of the lattice's words are given back.
    """
    path = lattice.best_path()
    if not len(path := path[lattice.arcs["word"][path] != PAUSE]):
        return None
    words, arcs = lattice.words_on(path, graph.spell), lattice.arcs[path]
    starts, ends = lattice.frames[arcs["source"]], lattice.frames[arcs["target"]]
    # An encoder's scores are posteriors already, and a small weight would only sharpen them.
    scale, excess = min(1, lattice.weights.lm_weight), excess_costs(lattice)
    labels, costs = (
        label_arcs(lattice, partial(graph.spell, readable=False)),
        scale * lattice.costs(),
    )
    weights = np.zeros(len(lattice.words) + 1) if bonuses is None else np.append(bonuses, 0)
    costs += scale * weights[lattice.arcs["word"]]
    own, near = labels.of_arcs[path], overlapping(lattice, path)
    network, sharp = (
        align_paths(lattice, labels, own, costs),
        gwpp(lattice, path, labels.of_arcs, costs),
    )
    slots, gaps = network.probabilities[1::2], 1 - network.probabilities[::2, PAUSE]
    doubts, seconds = (
        doubts_of(sound.log_probs, topology, starts, ends),
        lattice.frame_shift * (ends - starts),
    )
    letters = np.array([len(word.text) for word in words])
    rarity = np.array([unigram_cost(graph, word.text.lower()) for word in words])
    is_listed = np.array([word.text in listed for word in words])
    misfit = np.maximum(arcs["acoustic"] - doubts.least, 0)

    def nearest(chosen: np.ndarray) -> np.ndarray:
        return np.where(near & chosen, scale * excess, FAR).min(axis=1).clip(0, FAR)

    own_features = {
        "gwpp": logit(sharp),
        "flat_gwpp": logit(gwpp(lattice, path, labels.of_arcs, FLAT * costs)),
        "slot": logit(slots[np.arange(len(own)), own]),
        "slot_entropy": -(slots * np.log(slots + 1e-30)).sum(axis=1),
        "gap": np.sqrt(np.maximum(gaps[:-1] + gaps[1:], 0)),
        "oov_margin": nearest(labels.unknown),
        "depth": np.log(near.sum(axis=1).clip(1)),
        "misfit": np.log1p(misfit / (ends - starts).clip(1)),
        "tokens": np.log(doubts.tokens.clip(0) + SURE),
        "many_tokens": np.sqrt(doubts.tokens.clip(0)),
        "peak": np.log(doubts.peak.clip(0) + SURE),
        "letters": np.log(letters.clip(1)),
        "pace": np.log(seconds.clip(0.01) / letters.clip(1)),
        "rarity": rarity,
        "very_rare": np.maximum(rarity - 11, 0),
        "language": np.minimum(arcs["language"], RAREST),
        "unknown": rarity >= RAREST,
        "listed": is_listed,
        "weighted": np.full(len(words), weights.any()),
        "narrow": np.full(len(words), sound.narrow),
        "repaired": np.array([word.text in repaired for word in words]),
    }
    features = {name: values.astype(np.float64) for name, values in own_features.items()}
    for name in ("slot", "tokens", "misfit", "very_rare"):
        values = features[name]
        padded = np.concatenate([values[:1], values, values[-1:]])
        features[f"before_{name}"], features[f"after_{name}"] = padded[:-2], padded[2:]
        features[f"mean_{name}"] = np.full(len(words), values.mean())
    features["first"], features["last"] = np.eye(len(words))[[0, -1]]
    silences = np.append(starts, lattice.frames[-1]) - np.append(0, ends)
    margin = margin_of(excess, labels)
    of_piece = {
        "narrow": float(sound.narrow),
        "words": np.log(len(words)),
        "gaps": np.sqrt(gaps.clip(0).sum()),
        "unsaid": np.sqrt(doubts.after.clip(0).sum()),
        "silence": np.sqrt(lattice.frame_shift * silences.max()),
        "margin": min(scale * margin, FAR),
    }
    return Evidence(words, features, of_piece, network, margin, float(sharp.prod()))


def piece_features(evidence: Evidence, confidences: np.ndarray) -> Features:
    """Of one item, given its words' `confidences`."""
    product = confidences.prod()
    numbers = {"all_right": logit(product), "least": logit(confidences.min()), **evidence.of_piece}
    return {name: np.array([value], np.float64) for name, value in numbers.items()}
