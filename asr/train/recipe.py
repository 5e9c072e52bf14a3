"""The recipe: corpus → lexicon and language model → triphones → graph → lattices → scores.

Each stage is recorded with a digest of its inputs, and runs again only when that changes.
"""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from asr import lm
from asr.acoustic.gmm import GmmModel
from asr.acoustic.topology import Topology
from asr.audio.features import FeatureConfig
from asr.batch.cluster import Cluster
from asr.batch.decoding import decode_corpus
from asr.corpora import Utterance, corpus_digest, prepare_corpus, read_utterances
from asr.errors import InputError, Skipped
from asr.files import PathLike, digest, file_digest, read_json, write_json, write_text
from asr.graph.building import build_graph_from_files
from asr.graph.folder import ModelFolder
from asr.lattice import Weights
from asr.output.scores import score_record, score_table
from asr.recognizer import Recognizer
from asr.scoring import score
from asr.scoring.formats import read_kaldi
from asr.settings import Settings
from asr.store import MANIFEST
from asr.text.lexicon import Lexicon
from asr.threads import check_device
from asr.train.config import TrainingConfig
from asr.train.shards import TrainingSet, write_shards
from asr.train.triphones import Trainer
from asr.train.tuning import tune_weights

logger = logging.getLogger(__name__)


def run_recipe(
    config: TrainingConfig,
    out: PathLike,
    *,
    threads: int | None = None,
    device: str = "cpu",
    allow_commands: bool = False,
) -> str:
    """Train a model into the folder `out`, test it, and return the table of results."""
    check_device(device)
    return Recipe(config, Path(out), threads, device, allow_commands).run()


@dataclass
class Recipe:
    config: TrainingConfig
    out: Path
    threads: int | None
    device: str
    allow_commands: bool
    done: dict[str, Any] = field(default_factory=dict)  # by stage: its key, and what it reported
    skipped: Skipped = field(default_factory=Skipped)  # of the training corpus

    @property
    def files(self) -> ModelFolder:
        return ModelFolder(self.out)

    @property
    def work(self) -> Path:
        return self.out / "work"

    def run(self) -> str:
        config, files = self.config, self.files
        corpora, text = config.corpora, config.language_model
        # Reading every input first brings a wrong path to light before the training, not after.
        tested = list(dict.fromkeys([*filter(None, [corpora.dev]), *corpora.test]))
        sources = {source: corpus_digest(source) for source in (corpora.train, *tested)}
        lexicon = config.lexicon and file_digest(config.lexicon)
        texts = [file_digest(path) for path in ([text.arpa] if text.arpa else text.text)]
        self.claim_folder()

        self.stage("lexicon", [lexicon], files.lexicon, lambda: self.lexicon.save(files.lexicon))
        inputs: list[Any] = [
            texts or sources[corpora.train],
            text.model_dump(exclude={"text", "arpa"}),
        ]
        self.stage("language model", inputs, files.language_model, self.build_language_model)
        inputs = [sources[corpora.train], lexicon, config.features.model_dump()]
        stages = [stage.model_dump() for stage in config.stages]
        training = self.stage(
            "acoustic model",
            [inputs, stages],
            files.acoustic,
            lambda: self.train(digest(inputs), digest(inputs, stages)),
        )
        parts = (files.acoustic / MANIFEST, files.lexicon, files.language_model)
        model = [file_digest(path) for path in parts]
        self.stage("graph", model, files.graph, self.build_graph)
        inputs = [model, corpora.dev and sources[corpora.dev], config.decoding.model_dump()]
        self.stage("tuning", inputs, files.weights, self.tune)

        results = {}
        for source, name in zip(tested, set_names(tested), strict=True):
            folder = self.out / "decode" / name
            inputs = [
                model,
                sources[source],
                config.decoding.model_dump(),
                read_json(files.weights),
            ]
            test = partial(self.test, source, folder)
            results[name] = self.stage(f"decoding {name}", inputs, folder / "text", test)
        return self.report(training, results)

    def claim_folder(self) -> None:
        """The recipe replaces files in `out`, so it must be the recipe's own, and hold no input."""
        record, text = self.out / "stages.json", self.config.language_model
        for path in filter(None, [self.config.lexicon, text.arpa, *text.text]):
            if Path(path).resolve() in (
                self.files.lexicon.resolve(),
                self.files.language_model.resolve(),
            ):
                raise InputError(f"{path}: training would overwrite it; train from a copy")
        if record.exists():
            self.done = read_json(record)
        elif self.out.exists() and (not self.out.is_dir() or any(self.out.glob("[!.]*"))):
            raise InputError(f"{self.out}: holds other files; name a new or empty folder")
        else:
            write_json(record, self.done)

    def stage(self, name: str, inputs: object, output: Path, make: Callable[[], Any]) -> Any:
        """Run `make` unless it has run on these inputs. Returns what it returned then."""
        key = digest(inputs)
        if self.done.get(name, {}).get("key") == key and output.exists():
            logger.info("%s: up to date", name.capitalize())
        else:
            logger.info("%s", name.capitalize())
            self.done.pop(name, None)
            write_json(self.out / "stages.json", self.done)
            self.done[name] = {"key": key, "result": make()}
            write_json(self.out / "stages.json", self.done)
        return self.done[name]["result"]

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.config.lexicon)

    def utterances(self, source: str, skipped: Skipped) -> Callable[[], Iterator[Utterance]]:
        """Prepare the corpus once, and return a function that reads it from the start."""
        key = corpus_digest(source)
        manifest = self.work / "corpora" / f"{key}.jsonl.gz"
        causes = manifest.with_name(f"{key}.skipped.json")
        if not causes.exists():
            prepare_corpus(source, manifest, skipped, self.allow_commands)
            write_json(causes, skipped.causes)
        for item, cause in read_json(causes).items():
            skipped.add(item, cause)
        return lambda: read_utterances(manifest, self.allow_commands)

    def build_language_model(self) -> None:
        text = self.config.language_model
        if text.arpa:
            model = lm.read_arpa(text.arpa)
        else:
            if text.text:
                sentences = lm.read_sentences(text.text)
            else:
                spoken = self.utterances(self.config.corpora.train, self.skipped)()
                sentences = (utterance.text.split() for utterance in spoken if utterance.text)
            model = lm.estimate(sentences, text.order, text.vocabulary_size, None, text.cutoffs)
        lm.write_arpa(model, self.files.language_model)

    def train(self, data_key: str, model_key: str) -> dict[str, Any]:
        config, skipped = self.config, self.skipped
        features = FeatureConfig(config.features.size, config.features.rate)
        topology = Topology.monophone(self.lexicon.phones)
        utterances = self.utterances(config.corpora.train, skipped)()
        folder = self.workplace("features", data_key)
        shards = write_shards(utterances, self.lexicon, topology, features, folder, self.threads)
        data = TrainingSet(shards, features, config.features.normalise_variances, skipped)
        if not data.utterances:
            raise InputError(f"{config.corpora.train}: no utterance is fit to train on")
        unfit = len(skipped)
        trainer = Trainer(data, self.workplace("checkpoints", model_key), self.threads, self.device)
        model = trainer.train(topology, config.stages, skipped)
        model.save(self.files.acoustic)
        return {
            "utterances": data.utterances - (len(skipped) - unfit),
            "hours": data.frames * model.frame_shift / 3600,
            "states": model.topology.size,
            "gaussians": int((model.mixtures.weights > 0).sum()),
            "skipped": skipped.causes,
        }

    def workplace(self, kind: str, key: str) -> Path:
        """The folder for one run's intermediate files. Those of other runs make way."""
        for other in self.work.glob(f"{kind}-*"):
            if other.name != f"{kind}-{key}":
                shutil.rmtree(other)
        return self.work / f"{kind}-{key}"

    def build_graph(self) -> None:
        files = self.files
        topology = GmmModel.load(files.acoustic).topology
        build_graph_from_files(topology, files.lexicon, files.language_model).save(files.graph)

    @property
    def settings(self) -> Settings:
        return Settings(self.out, device=self.device, **self.config.decoding.model_dump())

    def tune(self) -> None:
        write_json(self.files.weights, asdict(Weights()))
        if dev := self.config.corpora.dev:
            utterances = self.utterances(dev, Skipped())
            weights = tune_weights(
                Recognizer.from_settings(self.settings), utterances, self.threads
            )
            write_json(self.files.weights, asdict(weights))

    def test(self, source: str, folder: Path) -> dict[str, Any]:
        cluster, allow = Cluster(threads=self.threads), self.allow_commands
        summary = decode_corpus(
            self.settings, source, folder, cluster, overwrite=True, allow_commands=allow
        )
        return {"skipped": summary.skipped}

    def report(self, training: dict[str, Any], results: dict[str, dict[str, Any]]) -> str:
        reports = []
        for name in results:
            folder = self.out / "decode" / name
            if (folder / "reference").exists():
                references, texts = read_kaldi(folder / "reference"), read_kaldi(folder / "text")
                hypotheses = {key: words for key, words in texts.items() if key in references}
                report = score(references, hypotheses)
                interval = report.wer_interval()
                results[name] = results[name] | score_record(report, {"wer": interval})
                reports.append((name, report))
        lines = [
            "Trained on {utterances} utterances ({hours:.1f} h): {states} states, "
            "{gaussians} Gaussians".format(**training),
            *([score_table(reports)] if reports else []),
        ]
        for name, result in {"training": training, **results}.items():
            if result["skipped"]:
                lines.append(f"Skipped in {name}: {len(result['skipped'])} (see results.json)")
        write_json(self.out / "results.json", {"training": training, "sets": results})
        write_text(self.out / "results.txt", "\n".join(lines) + "\n")
        return "\n".join(lines)


def set_names(sources: Sequence[str]) -> list[str]:
    """A folder name for each corpus: its last part, numbered where two would be the same."""
    names: list[str] = []
    for source in sources:
        name = Path(source).resolve().name.rpartition(":")[2].partition(".")[0] or "corpus"
        names.append(f"{name}-{len(names) + 1}" if name in names else name)
    return names
