"""Which model to load, and how to search with it. Needs neither torch nor a GPU."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from asr.confidence.calibration import Calibration
from asr.errors import InputError
from asr.files import PathLike, digest, file_digest
from asr.graph import decoding
from asr.lattice.lattice import Weights
from asr.models import DEFAULT_MODEL, Model, open_model
from asr.models.graphs import GraphSources
from asr.search import SearchOptions, choose_engine
from asr.store import read_manifest
from asr.text.important import Entries, Important, as_entries

CHOICES = {"precision": ("auto", "int8", "float32"), "detector": (None, "neural", "level")}


def check_options(given: Iterable[str], known: Collection[str]) -> None:
    for name in (own for own in given if own not in known):
        near = get_close_matches(name, known, 1)
        advice = f'did you mean "{near[0]}"?' if near else f"the options are {', '.join(known)}"
        raise InputError(f'unknown option "{name}"; {advice}')


@dataclass(frozen=True)
class Settings:
    """An option that is None takes the value that was chosen for the model."""

    model: PathLike = DEFAULT_MODEL
    graph: PathLike | None = None  # in place of the model's own
    lm: PathLike | None = None  # or an ARPA file to build one from
    text: PathLike | None = None  # or text
    classes: PathLike | None = None  # the members of its classes
    rescore_lm: PathLike | None = None  # an ARPA file for the second pass
    rescore: bool = True
    engine: str = "auto"
    device: str = "cpu"
    precision: str = "auto"  # of a pretrained encoder
    detector: str | None = None
    beam: float | None = None
    max_active: int | None = None
    lattice_beam: float | None = None
    lm_weight: float | None = None
    word_cost: float | None = None
    oov_cost: float | None = None
    important: Important | None = None  # for every recording
    important_weight: float | None = None  # the paper's constant, in place of the automatic one
    state: str | None = None  # the dialogue state whose part of the list counts
    repair: bool | None = None  # steps 4 and 5 for speech that is in doubt
    calibration: PathLike | None = None  # from `asr calibrate`, for the model's own
    batch_frames: int = 100_000  # on a GPU, counted at 100 a second

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(
                    f'{name} "{value}" is not one of {", ".join(filter(None, choices))}'
                )
        if sum(map(bool, (self.graph, self.lm, self.text))) > 1:
            raise InputError("give only one of --graph, --lm and --text")
        if self.graph and (self.classes or self.rescore_lm):
            raise InputError(
                "--classes and --rescore-lm are part of a graph: see `asr graph build`"
            )

    def resolve(self) -> "Setup":
        return Setup(self, open_model(self.model), as_entries(self.important, self.state))

    def chosen(self, model: Model) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return asdict(SearchOptions()) | model.defaults() | given

    def search_options(self, model: Model) -> SearchOptions:
        own = self.chosen(model)
        weights = Weights(*(float(own[name]) for name in ("lm_weight", "word_cost", "oov_cost")))
        return SearchOptions(
            float(own["beam"]), int(own["max_active"]), float(own["lattice_beam"]), weights
        )

    def calibration_key(self, model: Model, graph: decoding.DecodingGraph) -> str:
        """Of what a calibration depends on. With fewer rivals in a lattice, words look surer."""
        options = self.search_options(model)
        is_wide = options.beam >= 1.5 * options.lattice_beam and options.max_active >= 1000
        search = (asdict(options.weights), options.lattice_beam, is_wide or asdict(options))
        return digest(model.fingerprint, dict(graph.sources), search, bool(graph.rescoring))

    def stored_calibration(self, model: Model) -> Calibration:
        path = self.calibration or model.calibration
        return Calibration.load(path) if self.calibration or Path(path).exists() else Calibration()

    def load_calibration(
        self, model: Model, graph: decoding.DecodingGraph
    ) -> tuple[Calibration, bool]:
        """And whether it was fitted for these settings. One that the user names must have been."""
        calibration = self.stored_calibration(model)
        fits = calibration.fitted_for == self.calibration_key(model, graph)
        if self.calibration and not fits:
            raise InputError(
                f"{self.calibration}: made for another model, language model, weights or beams; "
                "run `asr calibrate` with these options"
            )
        return calibration, fits


@dataclass(frozen=True)
class Setup:
    """Settings with their files read, once: a list may come from a pipe, and a text be large."""

    settings: Settings
    model: Model
    entries: Entries

    @cached_property
    def graph_folder(self) -> Path:
        own = self.settings
        sources = GraphSources(own.lm, own.text, None, own.rescore_lm, own.classes)
        return Path(own.graph) if own.graph else sources.folder(self.model)

    def load_graph(self, topology_digest: str) -> decoding.DecodingGraph:
        """One that is another model's is refused, as is the model's own if it is stale."""
        own, graph = self.settings, decoding.DecodingGraph.load(folder := self.graph_folder)
        rebuild = f"rebuild it with `asr graph build --model {own.model}"
        if graph.sources.get("topology") != topology_digest:
            rest = f" --lm ARPA --out {own.graph}" if own.graph else ""
            raise InputError(f"{folder}: built for another acoustic model; {rebuild}{rest}`")
        for name, path in self.model.graph_sources.items() if folder == self.model.graph else ():
            if path.exists() and file_digest(path) != graph.sources.get(name):
                raise InputError(f"{folder}: {path} has changed since it was built; {rebuild}`")
        return graph if own.rescore else replace(graph, rescoring=None, unit_models={})

    def digest(self) -> str:
        """Of everything that decides the results. Manifests hold their arrays' checksums."""
        own, model = self.settings, self.model
        chosen, options = own.chosen(model), asdict(own.search_options(model))
        graph = read_manifest(self.graph_folder, decoding.KIND, decoding.VERSION)
        target = (choose_engine(own.engine, own.device), own.device.partition(":")[0])
        hearing = (own.precision == "float32", chosen["detector"])
        lists = (self.entries, own.important_weight)
        second = (own.rescore, chosen["repair"], asdict(own.stored_calibration(model)))
        return digest(model.identity, graph, target, options, hearing, lists, second)
