"""The decoding graph, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from asr.files import PathLike
from asr.graph.layout import ROW, Layout
from asr.lm.automaton import BackoffAutomaton
from asr.store import load_folder, save_folder

KIND, VERSION = "decoding graph", 1


@dataclass(frozen=True)
class DecodingGraph:
    layout: Layout
    words: Sequence[str]
    language_model: BackoffAutomaton  # gives each lattice word its own language cost
    columns: int
    sources: Mapping[str, str] = field(default_factory=dict)  # digests of what it was built from

    def save(self, folder: PathLike) -> None:
        arrays = self.layout._asdict()
        arrays |= {f"lm_{name}": array for name, array in self.language_model._asdict().items()}
        facts = {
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
        return cls(
            Layout(*(arrays[name] for name in Layout._fields)),
            arrays["vocabulary"].tobytes().decode().split("\n"),
            BackoffAutomaton(facts["lm_start"], *tables),
            facts["columns"],
            facts["sources"],
        )
