"""A trained model's lexicon and spelling model, from the cache: making them takes seconds."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from asr.errors import InputError
from asr.files import file_digest
from asr.models.cache import cached
from asr.store import load_folder, save_folder
from asr.text.lexicon import Lexicon, Pronunciation
from asr.text.speller import Speller
from asr.text.spelling import SpellingModel

VERSION = 1  # raise it when a lexicon would be read, or its spelling learnt, otherwise
Arrays = dict[str, np.ndarray]


class Packed(Mapping[str, tuple[Pronunciation, ...]]):
    """Each word's pronunciations stay a line of JSON until they are asked for."""

    def __init__(self, arrays: Arrays) -> None:
        columns = (arrays[name].tobytes().decode().split("\n") for name in ("words", "lines"))
        self.lines: dict[str, str] = dict(zip(*columns, strict=True))

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        variants = json.loads(self.lines[word])
        return tuple(Pronunciation(tuple(phones), *rest) for phones, *rest in variants)

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines)

    def __len__(self) -> int:
        return len(self.lines)


class CachedLexicon(Lexicon):
    def __init__(self, path: Path, phones: Sequence[str]) -> None:
        self.inputs = [VERSION, file_digest(path), phones]
        super().__init__(Packed(self.kept("lexicon", partial(pack, path, phones))))

    @cached_property
    def spelling(self) -> SpellingModel | None:
        arrays = self.kept("spelling", lambda: Speller(self.learn_spelling()).arrays())
        return Speller.from_arrays(arrays).model

    def kept(self, kind: str, make: Callable[[], Arrays]) -> Arrays:
        """A trained model also works where there is no cache to write to."""
        with suppress(InputError, OSError):
            folder = cached(kind, self.inputs, lambda to: save_folder(to, kind, 1, {}, make()))
            return load_folder(folder, kind, 1)[1]
        return make()


def pack(path: Path, phones: Sequence[str]) -> Arrays:
    listed = Lexicon.load(path, phones).pronunciations
    lines = (json.dumps([(v.phones, v.probability, v.pause) for v in vs]) for vs in listed.values())
    texts = {"words": "\n".join(listed), "lines": "\n".join(lines)}
    return {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}
