"""A readable spelling for the units of an unknown word."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from asr.text.lexicon import Lexicon
from asr.text.normalise import normalise
from asr.text.spelling import Ngrams, SpellingModel
from asr.text.syllables import Phones, split_mark

ORDER = 5
PRIVATE_USE = 0xE000  # a spelling model reads characters, so each phone gets one


@dataclass(frozen=True, eq=False)
class Speller:
    """Without a `model`, units are text already, as a CTC model's tokens are."""

    model: SpellingModel | None = None
    codes: Mapping[str, str] = field(default_factory=dict)  # by phone
    known: Mapping[str, str] = field(default_factory=dict)  # the vocabulary, by its coded sound

    @classmethod
    def learn(cls, lexicon: Lexicon, vocabulary: Sequence[tuple[str, Phones]]) -> "Speller":
        """Sound to letters, from the lexicon. Of homophones in `vocabulary`, the last is used."""
        bases = sorted({split_mark(phone)[0] for phone in lexicon.phones})
        codes = {base: chr(PRIVATE_USE + number) for number, base in enumerate(bases)}
        marked = {phone: codes[split_mark(phone)[0]] for phone in lexicon.phones}

        def sound(phones: Phones) -> str:
            return "".join(map(marked.__getitem__, phones))

        listed = lexicon.pronunciations.items()
        entries = [(sound(v.phones), word) for word, variants in listed for v in variants]
        known = {sound(phones): word for word, phones in vocabulary}
        return cls(SpellingModel.learn(entries, ORDER), codes, known)

    def spell(self, units: Sequence[str], readable: bool = True) -> str:
        if self.model:
            sound = "".join(self.codes.get(unit, "") for unit in units)
            if sound in self.known:
                return self.known[sound]
            if not readable:
                return sound
            units = self.model.pronounce(sound) or units
        return "".join(normalise("".join(units)))

    def arrays(self) -> dict[str, np.ndarray]:
        if not (model := self.model):
            return {}
        tables = json.dumps([model.graphones, self.codes, self.known]).encode()
        arrays = {"tallies": model.tallies, "tally_costs": model.tally_costs}
        return {"tables": np.frombuffer(tables, np.uint8), **arrays, **model.ngrams._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Speller":
        if not arrays:
            return cls()
        graphones, codes, known = json.loads(arrays["tables"].tobytes())
        ngrams = Ngrams(*(arrays[name] for name in Ngrams._fields))
        model = SpellingModel(graphones, ngrams, arrays["tallies"], arrays["tally_costs"])
        return cls(model, codes, known)
