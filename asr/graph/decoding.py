"""The decoding graph, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from asr.files import PathLike
from asr.graph.layout import ROW, Layout
from asr.lm.automaton import BackoffAutomaton
from asr.lm.ngram import class_name
from asr.store import load_folder, save_folder
from asr.text.speller import Speller

KIND, VERSION = "decoding graph", 1


@dataclass(frozen=True)
class DecodingGraph:
    layout: Layout
    words: Sequence[str]
    language_model: BackoffAutomaton  # gives each lattice word its own language cost
    columns: int
    sources: Mapping[str, str] = field(default_factory=dict)  # digests of what it was built from
    units: Sequence[str] = ()  # the name of each unit on its arcs
    speller: Speller = field(default_factory=Speller)

    @cached_property
    def classes(self) -> np.ndarray:
        """bool[words]: the tokens of OOV classes."""
        return np.array([word[:4] == "<oov" and bool(class_name(word)) for word in self.words])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The vocabulary, by its words in lower case."""
        return {word.lower(): number for number, word in enumerate(self.words)}

    @cached_property
    def unigram_costs(self) -> np.ndarray:
        """float32[words]"""
        model, costs = self.language_model, np.full(len(self.words), np.inf, np.float32)
        costs[model.words[: model.offsets[1]]] = model.costs[: model.offsets[1]]
        costs[self.classes] = np.inf  # any one OOV is rarer than every known word
        return costs

    def spell(self, units: Sequence[str]) -> tuple[str, bool]:
        """A readable spelling, and whether it is a known word after all."""
        text = self.speller.spell(units)
        return (self.words[self.numbers[text]], True) if text in self.numbers else (text, False)

    def save(self, folder: PathLike) -> None:
        arrays = self.layout._asdict()
        arrays |= {f"lm_{name}": array for name, array in self.language_model._asdict().items()}
        arrays |= {f"speller_{name}": array for name, array in self.speller.arrays().items()}
        facts = {
            "units": list(self.units),
            "lm_start": arrays.pop("lm_start"),
            "columns": self.columns,
            "sources": dict(self.sources),
        }
        arrays["vocabulary"] = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        save_folder(folder, KIND, VERSION, facts, arrays)

    @classmethod
    def load(cls, folder: PathLike) -> "DecodingGraph":
        facts, arrays = load_folder(folder, KIND, VERSION)
        # A .npy file forgets that the rows are aligned, and a GPU would read them byte by byte.
        arrays["rows"] = arrays["rows"].view(ROW)
        tables = (arrays[f"lm_{name}"] for name in BackoffAutomaton._fields[1:])
        speller = {name[8:]: own for name, own in arrays.items() if name.startswith("speller_")}
        return cls(
            Layout(*(arrays[name] for name in Layout._fields)),
            arrays["vocabulary"].tobytes().decode().split("\n"),
            BackoffAutomaton(facts["lm_start"], *tables),
            facts["columns"],
            facts["sources"],
            facts["units"],
            Speller.from_arrays(speller),
        )
