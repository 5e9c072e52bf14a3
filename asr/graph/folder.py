"""Where things lie in a model's folder, and which graph belongs to it."""

from dataclasses import dataclass
from pathlib import Path

from asr.acoustic.topology import Topology
from asr.errors import InputError
from asr.files import PathLike, file_digest
from asr.graph.decoding import DecodingGraph


@dataclass(frozen=True)
class ModelFolder:
    root: Path

    @classmethod
    def open(cls, folder: PathLike) -> "ModelFolder":
        model = cls(Path(folder))
        if not model.acoustic.is_dir():
            cause = "it has no acoustic/" if model.root.is_dir() else "no such folder"
            raise InputError(f"{folder}: not a model ({cause}); `asr train` makes one")
        return model

    @property
    def acoustic(self) -> Path:
        return self.root / "acoustic"

    @property
    def lexicon(self) -> Path:
        return self.root / "lexicon.txt"

    @property
    def language_model(self) -> Path:
        return self.root / "lm.arpa.gz"

    @property
    def graph(self) -> Path:
        return self.root / "graph"

    @property
    def weights(self) -> Path:
        return self.root / "weights.json"

    def load_graph(self, topology: Topology, other: PathLike | None = None) -> DecodingGraph:
        """The model's own graph, or `other`. One that is stale or another model's is refused."""
        graph = DecodingGraph.load(other or self.graph)
        rest = f" --lm ARPA --out {other}" if other else ""
        remedy = f"rebuild it with `asr graph build --model {self.root}{rest}`"
        if graph.sources.get("topology") != topology.digest:
            raise InputError(f"{other or self.graph}: built for another acoustic model; {remedy}")
        for name, path in (("lexicon", self.lexicon), ("language_model", self.language_model)):
            if not other and path.exists() and file_digest(path) != graph.sources.get(name):
                raise InputError(f"{self.graph}: {path} has changed since it was built; {remedy}")
        return graph
