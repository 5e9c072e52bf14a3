"""The folder that `asr train` writes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asr.acoustic.topology import Topology
from asr.errors import InputError
from asr.files import PathLike, read_json
from asr.models.lexicons import CachedLexicon
from asr.store import MANIFEST, checking, kind_of, load_folder
from asr.text.lexicon import Lexicon

if TYPE_CHECKING:
    from asr.acoustic.gmm import GmmModel
    from asr.acoustic.hybrid import HybridModel

OPTIONAL = {"oov_cost": float, "beam": float, "max_active": int, "lattice_beam": float}


@dataclass(frozen=True)
class TrainedModel:
    root: Path
    has_phones = True

    @classmethod
    def open(cls, folder: PathLike) -> "TrainedModel":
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
    def rescoring_model(self) -> Path:
        return self.root / "rescoring.arpa.gz"

    @property
    def calibration(self) -> Path:
        return self.root / "calibration.json"

    @property
    def graph(self) -> Path:
        return self.root / "graph"

    @property
    def graph_sources(self) -> dict[str, Path]:
        """What its own graph is built from, by the names in `GraphSources`."""
        second = {"rescore_lm": self.rescoring_model} if self.rescoring_model.exists() else {}
        return {"lexicon": self.lexicon, "lm": self.language_model, **second}

    @property
    def weights(self) -> Path:
        return self.root / "weights.json"

    @property
    def identity(self) -> Any:
        """Changes with the acoustic model. Its manifest holds its arrays' checksums."""
        return read_json(self.acoustic / MANIFEST)

    @property
    def fingerprint(self) -> Any:
        return self.identity

    @cached_property
    def topology(self) -> Topology:
        from asr.acoustic import gmm, hybrid

        form = hybrid if kind_of(self.acoustic) == hybrid.KIND else gmm
        facts, arrays = load_folder(self.acoustic, form.KIND, form.VERSION)
        with checking(self.acoustic):
            return Topology.from_arrays(facts["phones"], arrays)

    def load(
        self, device: str, precision: str = "auto", threads: int | None = None
    ) -> "GmmModel | HybridModel":
        from asr.acoustic import gmm, hybrid
        from asr.acoustic.fronts import Filterbank, Front
        from asr.models.encoders import frozen_encoder

        def make_front(facts: dict[str, Any]) -> Front:
            if "encoder" not in facts:
                return Filterbank(facts["rate"], device)
            return frozen_encoder(facts["encoder"], facts["layers"], device, precision, threads)

        if kind_of(self.acoustic) == hybrid.KIND:
            return hybrid.HybridModel.load(self.acoustic, make_front, device)
        return gmm.GmmModel.load(self.acoustic).to(device)

    def load_lexicon(self, other: PathLike | None = None) -> Lexicon:
        return Lexicon.load(other or self.lexicon, self.topology.phones)

    def lookup_lexicon(self) -> Lexicon:
        """Quick to open and slow to go through, for looking up some words."""
        return CachedLexicon(self.lexicon, self.topology.phones)

    def defaults(self) -> dict[str, Any]:
        """The options that were chosen for the model, by their names in `Settings`."""
        stored = read_json(self.weights)
        try:
            numbers = {name: float(stored[name]) for name in ("lm_weight", "word_cost")}
            numbers |= {key: kind(stored[key]) for key, kind in OPTIONAL.items() if key in stored}
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"{self.weights}: expected the numbers lm_weight and word_cost, and perhaps "
                f"{', '.join(OPTIONAL)}"
            ) from None
        detector = stored.get("detector", "level")
        return {"oov_cost": 0.0, **numbers, "detector": detector, "repair": False}
