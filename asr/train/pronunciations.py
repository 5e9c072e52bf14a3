"""How often each pronunciation is used, and how often a pause follows it (Chen et al. 2015)."""

from collections import Counter
from dataclasses import replace

import numpy as np

from asr.acoustic.topology import POSITIONS, Topology
from asr.graph.transcript import PAUSE
from asr.text.lexicon import Lexicon, Pronunciation
from asr.train.triphones import Aligned

PAUSE_PRIOR = 4.0  # tokens

# By word, phones, and whether a pause follows: None at the end of an utterance.
Usage = Counter[tuple[str, tuple[str, ...], bool | None]]


def count_usage(topology: Topology, aligned: Aligned) -> Usage:
    usage, shard = Usage(), aligned.shard
    for index, nodes, _ in aligned.alignment.phones(shard):
        words, owners = shard.texts[index].split(), shard.graphs.words[nodes]
        phones = [topology.phones[n] for n in shard.graphs.triphones[nodes, 1] // POSITIONS]
        for place, word in enumerate(words):
            first, *_, last = np.flatnonzero(owners == place)[[0, -1]]
            pauses = bool(owners[last + 1] == PAUSE) if place + 1 < len(words) else None
            usage[word, tuple(phones[first : last + 1]), pauses] += 1
    return usage


def with_probabilities(lexicon: Lexicon, usage: Usage) -> Lexicon:
    """π(v) ∝ C(v) + p(v), where p is the lexicon's own and a word's likeliest has 1; and
    P(pause | v) = (C(v, pause) + λ P(pause)) / (C(v) + λ)."""
    paused, joined = (sum(n for key, n in usage.items() if key[2] is own) for own in (True, False))
    overall = (paused + 1) / (paused + joined + 2)

    def learnt(word: str, variant: Pronunciation) -> Pronunciation:
        yes, no, last = (usage.get((word, variant.phones, own), 0) for own in (True, False, None))
        pause = (yes + PAUSE_PRIOR * (variant.pause or overall)) / (yes + no + PAUSE_PRIOR)
        pause = min(max(round(pause, 2), 0.01), 0.99)
        return Pronunciation(variant.phones, yes + no + last + variant.probability, pause)

    def normalised(variants: list[Pronunciation]) -> tuple[Pronunciation, ...]:
        most = max(own.probability for own in variants)
        return tuple(replace(v, probability=float(f"{v.probability / most:.2g}")) for v in variants)

    listed = lexicon.pronunciations.items()
    return Lexicon({word: normalised([learnt(word, v) for v in own]) for word, own in listed})
