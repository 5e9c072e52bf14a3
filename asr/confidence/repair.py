"""Step 4 for OOVs: words that sound like a part in doubt join the lattice, where they fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asr.confidence.diagnosis import Diagnosis
from asr.confidence.dictionary import Dictionary
from asr.important.boosting import Addition, scale_of, with_arcs
from asr.important.lists import Lists
from asr.important.margins import RAREST
from asr.important.matching import find_matches
from asr.important.spotting import Beam
from asr.important.targets import Targets
from asr.lattice.lattice import Lattice, Word
from asr.text.sounds import sound_key

SHORTEST_KEY = 4  # fewer sounds fit too many words


class Prior(NamedTuple):
    """A dictionary's word may fit worse than the best path by base − slope · its cost."""

    base: float
    slope: float
    edits: int
    beam: float


FOR_TOKENS = Prior(6.0, 0.3, 1, 6.0)  # on the acoustic scale; chosen on dev sets
FOR_PHONES = Prior(2.0, 1.0, 3, 2.0)


@dataclass(frozen=True)
class Lookup:
    lists: Lists
    dictionary: Callable[[], Dictionary]  # called only once a word needs it

    def repair(
        self, lattice: Lattice, log_probs: np.ndarray, diagnosis: Diagnosis, listed: Targets | None
    ) -> tuple[Lattice, set[str]]:
        """The lattice with the new words, and their texts."""
        words = diagnosis.evidence.words
        spelt = np.array([word.status == "oov" for word in words])
        places = (diagnosis.oov | spelt) & diagnosis.in_doubt
        places &= [not (listed and word.text in listed.raised) for word in words]
        if not places.any():
            return lattice, set()
        named = dict(listed_alike(words, places, listed)) if listed else {}
        lattice = renamed(lattice, named)
        places[list(named)] = False
        additions = list(self.matches(lattice, log_probs, words, places)) if places.any() else []
        return with_arcs(lattice, additions), {*named.values(), *(own[0] for own in additions)}

    def matches(
        self, lattice: Lattice, log_probs: np.ndarray, words: list[Word], places: np.ndarray
    ) -> Iterator[Addition]:
        dictionary = self.dictionary()
        costs: dict[str, float] = {}
        prior = FOR_PHONES if dictionary.phones else FOR_TOKENS
        for index in np.flatnonzero(places).tolist():
            around = words[max(index - 1, 0) : index + 2] if dictionary.phones else [words[index]]
            keys, own = (
                [self.key_of(word, dictionary) for word in around],
                around.index(words[index]),
            )
            keys = [keys[own], "".join(keys[: own + 1]), "".join(keys[own:])]
            costs |= dictionary.near(list(set(keys)), prior.edits)
        targets = self.lists.alone(tuple(costs))
        if not targets.trie:
            return
        scale = scale_of(targets, lattice)
        beam = Beam(scale * prior.beam, 0.0, scale * prior.beam, scale * prior.beam)
        for match in find_matches(lattice, log_probs, targets, self.lists.graph, beam):
            text = targets.entry(match.entry).text
            advantage, gone = (
                scale * (prior.base - prior.slope * costs[text]),
                words[match.displaced],
            )
            is_new = not any(word.text == text for word in gone)
            if match.loss < advantage and places[match.displaced].any() and is_new:
                yield text, match, RAREST, -advantage - RAREST - lattice.weights.word_cost

    def key_of(self, word: Word, dictionary: Dictionary) -> str:
        if not dictionary.phones:
            return sound_key(word.text.lower())
        if word.units:
            return dictionary.key_of(word.units.removesuffix("(OOV)").split("+"))
        said = self.lists.lexicon().pronunciations.get(word.text.lower())
        return dictionary.key_of(said[0].phones) if said else ""


def listed_alike(
    words: list[Word], places: np.ndarray, listed: Targets
) -> Iterator[tuple[int, str]]:
    """A name that is spelt far from its sound lies beyond the beam that spots a list."""
    for index in np.flatnonzero(places).tolist():
        key = sound_key(words[index].text.lower())
        if len(key) >= SHORTEST_KEY and key in listed.by_sound:
            yield index, listed.entry(listed.by_sound[key]).text


def renamed(lattice: Lattice, texts: dict[int, str]) -> Lattice:
    """With other texts for some words of the best path, by their places in it."""
    if not texts:
        return lattice
    path, arcs = lattice.best_path(), lattice.arcs.copy()
    chosen = path[arcs["word"][path] >= 0][list(texts)]
    arcs["boost"][chosen] += lattice.weights.oov_cost * lattice.is_oov[chosen] - 1e-3
    arcs["word"][chosen] = len(lattice.words) + np.arange(len(texts))
    return replace(lattice, arcs=arcs, words=[*lattice.words, *texts.values()])
