"""The decoding graph, and its folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from asr.files import PathLike
from asr.graph.checks import check_layout, check_speller, check_unit_costs, check_word_model
from asr.graph.layout import EPSILON, ROW, Layout
from asr.lm.automaton import BackoffAutomaton, WordModel
from asr.lm.ngram import class_name, split_member
from asr.lm.respelling import UnitModels
from asr.store import check_names, checking, load_folder, require, save_folder
from asr.text.important import spoken_form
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
    rescoring: WordModel | None = None  # the second pass's models: of words, and by OOV class
    unit_models: Mapping[str, UnitModels] = field(default_factory=dict)

    @cached_property
    def first_model(self) -> WordModel:
        return WordModel(self.words, self.language_model)

    @property
    def last_model(self) -> WordModel:
        """The one whose costs the finished lattices have."""
        return self.rescoring or self.first_model

    @cached_property
    def classes(self) -> np.ndarray:
        """bool[words]: the tokens of OOV classes."""
        return np.array([word[:4] == "<oov" and bool(class_name(word)) for word in self.words])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The vocabulary, by its words in lower case."""
        return self.first_model.numbers

    @cached_property
    def member_words(self) -> dict[str, list[str]]:
        """By the token of each class that a list fills; all in lower case."""
        members: dict[str, list[str]] = {}
        for word in self.words[::-1] if self.words[-1][:1] == "<" else ():  # they come last
            if not (name := split_member(word)[0]):
                break
            members.setdefault(f"<{name}>", []).append(word.lower())
        return members

    @cached_property
    def member_classes(self) -> dict[str, str]:
        """A class for each member, by its normalised text."""
        pairs = (split_member(word) for own in self.member_words.values() for word in own)
        return {spoken_form(text): name for name, text in pairs if name}

    def members(self, token: str) -> list[str]:
        return self.member_words.get(token.lower(), [])

    @cached_property
    def unigram_costs(self) -> np.ndarray:
        """float32[words]"""
        model, costs = self.language_model, np.full(len(self.words), np.inf, np.float32)
        costs[model.words[: model.offsets[1]]] = model.costs[: model.offsets[1]]
        costs[self.classes] = np.inf  # any one OOV is rarer than every known word
        return costs

    def spell(self, units: Sequence[str], readable: bool = True) -> tuple[str, bool]:
        """A spelling, and whether it is a known word after all. A readable one takes longer."""
        text = self.speller.spell(units, readable)
        return (self.words[self.numbers[text]], True) if text in self.numbers else (text, False)

    def save(self, folder: PathLike) -> None:
        arrays = self.layout._asdict()
        arrays |= {f"lm_{name}": array for name, array in self.language_model._asdict().items()}
        arrays |= {f"speller_{name}": array for name, array in self.speller.arrays().items()}
        second = {f"units{n}": own for n, own in enumerate(self.unit_models.values())}
        for prefix, model in (*second.items(), ("rescoring", self.rescoring)):
            arrays |= {f"{prefix}_{k}": v for k, v in model.arrays().items()} if model else {}
        facts = {
            "unit_models": list(self.unit_models),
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
        with checking(folder):
            graph = cls.from_arrays(facts, arrays)
            graph.check()
        return graph

    @classmethod
    def from_arrays(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "DecodingGraph":
        require(
            arrays["rows"].dtype.descr == ROW.descr, f"rows has the type {arrays['rows'].dtype}"
        )
        # A .npy file forgets that the rows are aligned, and a GPU would read them byte by byte.
        arrays["rows"] = arrays["rows"].view(ROW)
        tables = (arrays[f"lm_{name}"] for name in BackoffAutomaton._fields[1:])
        parts: defaultdict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for name, array in arrays.items():
            prefix, _, rest = name.partition("_")
            parts[prefix][rest] = array
        classes = enumerate(facts.get("unit_models", ()))
        return cls(
            Layout(*(arrays[name] for name in Layout._fields)),
            arrays["vocabulary"].tobytes().decode().split("\n"),
            BackoffAutomaton(facts["lm_start"], *tables),
            facts["columns"],
            facts["sources"],
            facts["units"],
            Speller.from_arrays(parts["speller"]),
            WordModel.from_arrays(parts["rescoring"]) if "rescoring" in parts else None,
            {name: UnitModels.from_arrays(parts[f"units{n}"]) for n, name in classes},
        )

    def check(self) -> None:
        """Checksums find accidents, but not a graph that was written wrong."""
        check_names("units", self.units)
        require(isinstance(self.sources, dict), "sources is not a table")
        units = len(self.units) if self.units or self.classes.any() else EPSILON
        check_layout(self.layout, self.columns, len(self.words), units)
        check_speller(self.speller)
        check_word_model("lm", self.first_model)
        if self.rescoring:
            check_word_model("rescoring", self.rescoring)
        for number, own in enumerate(self.unit_models.values()):
            check_word_model(f"units{number}", own.second)
            check_unit_costs(f"units{number}_first", own)
