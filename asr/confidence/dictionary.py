"""A large dictionary of words outside the vocabulary, to look an OOV up in by its sound."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.files import PathLike
from asr.lm.english import PLAIN
from asr.store import load_folder, save_folder
from asr.text.lexicon import Lexicon
from asr.text.sounds import sound_keys
from asr.text.speller import PRIVATE_USE
from asr.text.syllables import split_mark

KIND, VERSION = "dictionary", 2
UNLISTED = 1e-8  # the probability of a lexicon's word that has no frequency
NEAREST = 12
EDIT_COST = 3.0  # ranks the words before the acoustics are asked


@dataclass(frozen=True, eq=False)
class Dictionary:
    words: Sequence[str]
    keys: Sequence[str]  # their sounds, by rising length
    costs: np.ndarray  # float32[words]
    phones: Sequence[str] = ()  # a key has a character for each; with none, it is a `sound_key`

    @classmethod
    def build(cls, lexicon: Lexicon) -> "Dictionary":
        """The lexicon's words; or if it lists none, as for an encoder, those of English."""
        import wordfreq

        frequencies = wordfreq.get_frequency_dict("en", "large")
        phones = sorted({split_mark(phone)[0] for phone in lexicon.phones})
        if listed := lexicon.pronunciations:
            key_of = cls([], [], np.empty(0), phones).key_of
            pairs = {(key_of(v.phones), word) for word, own in listed.items() for v in own}
        else:
            words = list(filter(PLAIN.fullmatch, frequencies))
            pairs = set(zip(sound_keys(words), words, strict=True))
        keys, spelt = zip(*sorted(pairs, key=lambda pair: (len(pair[0]), pair)), strict=True)
        costs = [-math.log(frequencies.get(word, UNLISTED)) for word in spelt]
        return cls(spelt, keys, np.array(costs, np.float32), phones)

    @cached_property
    def codes(self) -> dict[str, str]:
        """Single bytes are compared fastest."""
        return {p: chr(33 + n if n < 200 else PRIVATE_USE + n) for n, p in enumerate(self.phones)}

    @cached_property
    def spellings(self) -> frozenset[str]:
        return frozenset(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self.spellings

    def key_of(self, phones: Iterable[str]) -> str:
        return "".join(self.codes.get(split_mark(phone)[0], "") for phone in phones)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.keys), np.int32, len(self.keys))

    def without(self, known: Iterable[str]) -> "Dictionary":
        known = set(known)
        kept = [n for n, word in enumerate(self.words) if word not in known]
        words, keys = ([own[n] for n in kept] for own in (self.words, self.keys))
        return Dictionary(words, keys, self.costs[kept], self.phones)

    def near(self, keys: Sequence[str], edits: int) -> dict[str, float]:
        """The likeliest words within so many edits of each of the keys, with their costs."""
        from rapidfuzz import process
        from rapidfuzz.distance import Levenshtein

        sizes = [min(map(len, keys)) - edits, max(map(len, keys)) + edits + 1]
        low, high = self.lengths.searchsorted(sizes).tolist()
        choices, costs = self.keys[low:high], self.costs[low:high]
        table = process.cdist(keys, choices, scorer=Levenshtein.distance, dtype=np.int16)
        near: dict[str, float] = {}
        for distances in table:
            found = np.flatnonzero(distances <= edits)
            found = found[np.argsort(EDIT_COST * distances[found] + costs[found])[:NEAREST]]
            near |= {self.words[low + n]: float(costs[n]) for n in found.tolist()}
        return near

    def save(self, folder: PathLike) -> None:
        texts = {"words": self.words, "keys": self.keys}
        arrays = {
            n: np.frombuffer("\n".join([*own, ""]).encode(), np.uint8) for n, own in texts.items()
        }
        save_folder(folder, KIND, VERSION, {"phones": self.phones}, arrays | {"costs": self.costs})

    @classmethod
    def load(cls, folder: PathLike) -> "Dictionary":
        facts, arrays = load_folder(folder, KIND, VERSION)
        words, keys = (
            arrays[name].tobytes().decode().split("\n")[:-1] for name in ("words", "keys")
        )
        return cls(words, keys, arrays["costs"], facts["phones"])
