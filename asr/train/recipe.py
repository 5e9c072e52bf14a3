"""The recipe: corpus → lexicon and language model → acoustic model → graph → lattices → scores.

Each stage is recorded with a digest of its inputs, and runs again only when that changes.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from asr import lm
from asr.batch.cluster import Cluster
from asr.batch.decoding import decode_corpus
from asr.confidence.calibration import Calibration
from asr.corpora import Utterance, corpus_digest, prepare_corpus, read_utterances
from asr.errors import InputError, Skipped
from asr.files import PathLike, digest, file_digest, read_json
from asr.lattice import Weights
from asr.lm.reweighting import read_weights, with_weights
from asr.models import TrainedModel
from asr.models.graphs import GraphSources
from asr.output.scores import score_record, score_table
from asr.recognizer import Recognizer
from asr.saving import remove, write_json, write_text
from asr.scoring import score
from asr.scoring.formats import read_kaldi
from asr.search import choose_engine
from asr.settings import Settings
from asr.store import MANIFEST
from asr.threads import check_device
from asr.train.acoustic import AcousticTraining
from asr.train.calibration import TooLittle, calibrate_settings
from asr.train.config import TrainingConfig
from asr.train.neural.ranks import Ranks, joined
from asr.train.shards import VERSION
from asr.train.stages import Stages
from asr.train.tuning import choose_detector, spread, tune_weights

logger = logging.getLogger(__name__)
# Keys of `language_model` that are hashed by their content, or only where they count.
UNHASHED = {"text", "arpa", "rescoring_order", "rescoring_arpa", "important", "weight"}


def run_recipe(
    config: TrainingConfig,
    out: PathLike,
    *,
    threads: int | None = None,
    device: str = "cpu",
    allow_commands: bool = False,
) -> str:
    """Train a model into the folder `out`, test it, and return the table of results.

    Under torchrun, all processes but the first only help with the network, and return nothing.
    """
    check_device(device)
    with joined(device, threads) as ranks:
        if config.network and config.network.batch < ranks.count:
            raise InputError(f"network.batch: {ranks.count} processes need as many chunks at least")
        if not ranks.rank:
            return Recipe(config, Path(out), threads, ranks, allow_commands).run()
        if course := ranks.tell():
            course.run(ranks)
        return ""


@dataclass
class Recipe:
    config: TrainingConfig
    out: Path
    threads: int | None
    ranks: Ranks
    allow_commands: bool
    skipped: defaultdict[str, Skipped] = field(default_factory=lambda: defaultdict(Skipped))
    digests: dict[str, str] = field(default_factory=dict)  # by corpus; each takes a walk over it

    @property
    def files(self) -> TrainedModel:
        return TrainedModel(self.out)

    @property
    def device(self) -> str:
        return self.ranks.device

    @property
    def work(self) -> Path:
        return self.out / "work"

    def run(self) -> str:
        config, files = self.config, self.files
        # Reading every input first brings a mistake to light before the training, not after.
        choose_engine(config.decoding.engine, self.device)
        train, dev = config.corpora.train, config.corpora.dev
        tested = list(dict.fromkeys([*filter(None, [dev]), *config.corpora.test]))
        self.digests = sources = {source: corpus_digest(source) for source in (train, *tested)}
        text = config.language_model
        texts = [file_digest(path) for path in ([text.arpa] if text.arpa else text.text)]
        self.check_inputs_are_safe()
        stages = Stages(self.out)
        for source in filter(None, [train, dev]):
            if not any(utterance.text for utterance in self.utterances(source)()):
                raise InputError(f"{source}: has no utterance with both audio and a transcript")

        reading, skipped = self.utterances(train), self.skipped[train]
        training = AcousticTraining(config, reading, skipped, self.work, self.threads, self.ranks)
        training.corpus_key = sources[train]  # spares another walk
        keys = (training.key, training.lexicon_key)
        if not stages.has_run(training.lexicon_key, files.lexicon):
            self.check_lexicon_is_unedited(stages.result(files.lexicon))
        inputs: list[Any] = [texts or sources[train], text.model_dump(exclude=UNHASHED)]
        inputs.append(text.oov and text.oov.nouns and file_digest(text.oov.nouns))
        inputs += [file_digest(text.important), text.weight] if text.important else []
        arpa = stages.draft("Language model", inputs, files.language_model, self.estimate)
        arpas = [arpa]
        if text.rescores:
            inputs = [
                inputs,
                text.rescoring_order,
                text.rescoring_arpa and file_digest(text.rescoring_arpa),
            ]
            estimate = partial(self.estimate, second=True)
            arpas.append(stages.draft("Rescoring model", inputs, files.rescoring_model, estimate))
        acoustic = stages.draft("Acoustic model", keys[0], files.acoustic, training.train)
        self.ranks.tell()
        lexicon = stages.draft("Lexicon", keys[1], files.lexicon, partial(save_lexicon, training))
        model = [file_digest(path) for path in (acoustic / MANIFEST, lexicon, *arpas)]
        stages.draft("Graph", model, files.graph, partial(save_graph, acoustic, lexicon, arpas))
        stages.publish()
        if not text.rescores:
            stages.discard(files.rescoring_model)

        search: list[Any] = [model, config.decoding.model_dump()]
        stages.run("Tuning", [search, dev and sources[dev]], files.weights, self.tune)
        search.append(read_json(files.weights))
        calibration = files.calibration.exists() and file_digest(files.calibration)
        if calibration and calibration != stages.result(files.calibration):
            logger.info("Calibration: %s is your own, and stays", files.calibration)
        elif dev:
            inputs = [search, sources[dev]]
            calibration = stages.run("Calibration", inputs, files.calibration, self.calibrate)
        else:
            stages.discard(files.calibration)
            calibration = False
        results = {}
        for source, name in zip(tested, set_names(tested), strict=True):
            inputs = [search, sources[source], calibration]
            folder, test = self.out / "decode" / name, partial(self.test, source)
            results[name] = stages.run(f"Decoding {name}", inputs, folder, test)
        return self.report(stages.result(files.acoustic), results)

    def check_inputs_are_safe(self) -> None:
        text, files = self.config.language_model, self.files
        outputs = (files.lexicon, files.language_model, files.rescoring_model)
        for path in filter(None, [self.config.lexicon, text.arpa, text.rescoring_arpa, *text.text]):
            if Path(path).resolve() in map(Path.resolve, outputs):
                raise InputError(f"{path}: training would overwrite it; train from a copy")

    def check_lexicon_is_unedited(self, earlier: str | None) -> None:
        """`earlier` is the digest that the lexicon now in the model was saved with."""
        old = self.files.lexicon
        if earlier and old.exists() and file_digest(old) != earlier:
            raise InputError(f"{old}: has been edited, and would be replaced; move it away first")

    def utterances(self, source: str) -> Callable[[], Iterator[Utterance]]:
        """Prepare the corpus once, and return a function that reads it from the start."""
        key, skipped = digest(VERSION, self.digests[source]), self.skipped[source]
        manifest = self.work / "corpora" / f"{key}.jsonl.gz"
        causes = manifest.with_name(f"{key}.skipped.json")
        if not (causes.exists() and manifest.exists()):
            prepare_corpus(source, manifest, skipped, self.allow_commands)
            write_json(causes, skipped.causes)
        for item, cause in read_json(causes).items():
            skipped.add(item, cause)
        return lambda: read_utterances(manifest, self.allow_commands)

    def estimate(self, path: Path, second: bool = False) -> None:
        """The first pass's model, or the second's, which keeps all bigrams."""
        text = self.config.language_model
        if arpa := text.rescoring_arpa if second else text.arpa:
            model = lm.read_arpa(arpa)
        else:
            if text.text:
                sentences = lm.read_sentences(text.text)
            else:
                spoken = self.utterances(self.config.corpora.train)()
                sentences = (utterance.text.split() for utterance in spoken if utterance.text)
            oov, size = text.oov, text.vocabulary_size
            classes = None
            if oov:
                classes = lm.OovClasses.load(oov.nouns, oov.classes, oov.units, oov.noun_share)
            order, cutoffs = text.order, text.cutoffs
            if second:
                order, cutoffs = text.rescoring_order, [1, *cutoffs]
            model = lm.estimate(sentences, order, size, None, cutoffs, classes=classes)
        if text.important:
            model = with_weights(model, read_weights(text.important, text.weight, model.words))
        lm.write_arpa(model, path)

    @property
    def settings(self) -> Settings:
        return Settings(self.out, device=self.device, **self.config.decoding.model_dump())

    def tune(self, path: Path) -> None:
        """The beams are kept too, since the calibration will hold for them."""
        corpora, model = self.config.corpora, self.files.load("cpu", threads=self.threads)
        others = self.config.decoding.model_dump(exclude={"engine"})
        others["detector"] = choose_detector(self.utterances(corpora.train)(), model.rate)
        write_json(path, asdict(Weights(model.usual_weight)) | others)
        if corpora.dev:
            recognizer = Recognizer.from_settings(self.settings, self.threads)
            weights = tune_weights(recognizer, self.utterances(corpora.dev), self.threads)
            write_json(path, asdict(weights) | others)

    def calibrate(self, path: Path) -> str:
        """Too little speech leaves the model uncalibrated, which its results then say."""
        remove(path)
        chosen, calibration = spread(self.utterances(str(self.config.corpora.dev))), Calibration()
        try:
            calibration = calibrate_settings(self.settings, chosen, threads=self.threads)[0]
        except TooLittle as error:
            logger.warning("Not calibrated: %s", error)
        calibration.save(path)
        return file_digest(path)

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
        size = "{gaussians} Gaussians" if "gaussians" in training else "{parameters:,} parameters"
        summary = "Trained on {utterances} utterances ({hours:.1f} h): {states} states, " + size
        lines = [
            summary.format(**training),
            *([score_table(reports)] if reports else []),
        ]
        for name, result in {"training": training, **results}.items():
            if result["skipped"]:
                lines.append(f"Skipped in {name}: {len(result['skipped'])} (see results.json)")
        write_json(self.out / "results.json", {"training": training, "sets": results})
        write_text(self.out / "results.txt", "\n".join(lines) + "\n")
        return "\n".join(lines)


def save_lexicon(training: AcousticTraining, path: Path) -> str:
    training.lexicon().save(path)
    return file_digest(path)


def save_graph(acoustic: Path, lexicon: Path, arpas: Sequence[Path], path: Path) -> None:
    sources = GraphSources(arpas[0], lexicon=lexicon, rescore_lm=arpas[1] if arpas[1:] else None)
    sources.build(TrainedModel(acoustic.parent)).save(path)


def set_names(sources: Sequence[str]) -> list[str]:
    """A folder name for each corpus: its last part, numbered where two would be the same."""
    names: list[str] = []
    for source in sources:
        name = Path(source).resolve().name.rpartition(":")[2].partition(".")[0] or "corpus"
        names.append(f"{name}-{len(names) + 1}" if name in names else name)
    return names
