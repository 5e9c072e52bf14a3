"""Which model to load, and how to search with it. Needs neither torch nor a GPU."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from asr.errors import InputError
from asr.files import PathLike, digest, read_json
from asr.graph import decoding
from asr.graph.folder import ModelFolder
from asr.lattice.lattice import Weights
from asr.search import SearchOptions, choose_engine
from asr.store import MANIFEST, read_manifest


@dataclass(frozen=True)
class Settings:
    model: PathLike
    graph: PathLike | None = None  # in place of the model's own
    engine: str = "auto"
    device: str = "cpu"
    beam: float = SearchOptions.beam
    max_active: int = SearchOptions.max_active
    lattice_beam: float = SearchOptions.lattice_beam
    lm_weight: float | None = None  # None: as tuned for the model
    word_cost: float | None = None
    batch_frames: int = 100_000  # on a GPU

    def search_options(self) -> SearchOptions:
        given = {"lm_weight": self.lm_weight, "word_cost": self.word_cost}
        chosen = {name: float(value) for name, value in given.items() if value is not None}
        weights = replace(tuned_weights(ModelFolder.open(self.model).weights), **chosen)
        return SearchOptions(
            float(self.beam), int(self.max_active), float(self.lattice_beam), weights
        )

    def digest(self) -> str:
        """Of everything that decides the results. Manifests hold their arrays' checksums."""
        files = ModelFolder.open(self.model)
        graph = read_manifest(self.graph or files.graph, decoding.KIND, decoding.VERSION)
        target = (choose_engine(self.engine, self.device), self.device.partition(":")[0])
        model = read_json(files.acoustic / MANIFEST)
        return digest(model, graph, target, asdict(self.search_options()))


def tuned_weights(path: Path) -> Weights:
    stored = read_json(path)
    try:
        return Weights(float(stored["lm_weight"]), float(stored["word_cost"]))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: expected the numbers lm_weight and word_cost") from None
