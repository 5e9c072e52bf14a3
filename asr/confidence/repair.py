"""Step 4 for OOVs: a spelling in doubt gives way to a listed or dictionary word like it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asr.confidence.diagnosis import Diagnosis
from asr.confidence.dictionary import Dictionary
from asr.important.boosting import scale_of
from asr.important.lists import Lists
from asr.important.matching import find_matches
from asr.important.spotting import Beam
from asr.important.targets import Targets
from asr.lattice.lattice import Lattice, Word
from asr.lattice.paths import with_only
from asr.text.sounds import sound_key

SHORTEST_KEY = 4  # fewer sounds fit too many words


class Prior(NamedTuple):
    """A dictionary's word may fit worse than the word in doubt by base − slope · its cost.

    The numbers are on a list's scale, and were chosen on dev sets.
    """

    base: float
    slope: float
    edits: int
    beam: float


FOR_TOKENS = Prior(6.0, 0.3, 1, 6.0)
FOR_PHONES = Prior(10.0, 0.6, 3, 4.0)


@dataclass(frozen=True)
class Lookup:
    lists: Lists
    dictionary: Callable[[], Dictionary]  # called only once a word needs it

    def repair(
        self, lattice: Lattice, log_probs: np.ndarray, diagnosis: Diagnosis, listed: Targets | None
    ) -> tuple[Lattice, set[str]]:
        """The lattice with the new words on its best path, and their texts."""
        words, raised = diagnosis.evidence.words, listed.raised if listed else ()
        places = {
            index: word
            for index, word in enumerate(words)
            if word.units and diagnosis.in_doubt[index] and word.text not in raised
        }
        texts = dict(listed_alike(places, listed)) if listed else {}
        places = {
            n: w for n, w in places.items() if n not in texts and w.text not in self.dictionary()
        }
        if places:
            texts |= self.look_up(with_only(lattice, lattice.best_path()), log_probs, places)
        return renamed(lattice, texts), set(texts.values())

    def look_up(
        self, path: Lattice, log_probs: np.ndarray, places: dict[int, Word]
    ) -> dict[int, str]:
        """Words that sound alike are tried on the scores, between the neighbours on `path`."""
        dictionary = self.dictionary()
        best: dict[int, tuple[float, str]] = {}
        prior = FOR_PHONES if dictionary.phones else FOR_TOKENS
        costs = dictionary.near([key_of(w, dictionary) for w in places.values()], prior.edits)
        if not (targets := self.lists.alone(tuple(costs))).trie:
            return {}
        scale = scale_of(targets, path)
        beam = Beam(scale * prior.beam, 0.0, scale * prior.beam, scale * prior.beam)
        for match in find_matches(path, log_probs, targets, self.lists.graph, beam):
            index, text = match.displaced.start, targets.entry(match.entry).text
            if index in places and match.displaced.stop == index + 1:
                loss = match.loss / scale + prior.slope * costs[text] - prior.base
                best[index] = min((loss, text), best.get(index, (0.0, "")))
        return {n: text for n, (_, text) in best.items() if text}


def key_of(word: Word, dictionary: Dictionary) -> str:
    if dictionary.phones and word.units:
        return dictionary.key_of(word.units.removesuffix("(OOV)").split("+"))
    return sound_key(word.text)


def listed_alike(places: dict[int, Word], listed: Targets) -> Iterator[tuple[int, str]]:
    """A name that is spelt far from its sound lies beyond the beam that spots a list."""
    for index, word in places.items():
        key = sound_key(word.text.lower())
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
