"""From utterances to an acoustic model: a GMM, and if the config has one, a network after it.

Each step is made when it is first needed, and keeps its files in the recipe's work folder.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from asr.acoustic.fronts import Filterbank, Front
from asr.acoustic.gmm import GmmModel
from asr.acoustic.hybrid import HybridModel
from asr.acoustic.network import Shape
from asr.acoustic.topology import Topology
from asr.audio.features import FeatureConfig
from asr.corpora import Utterance, corpus_digest
from asr.errors import InputError, Skipped
from asr.files import digest, file_digest
from asr.models import TrainedModel
from asr.models.encoders import frozen_encoder
from asr.saving import remove
from asr.text.lexicon import Lexicon
from asr.threads import torch_on_one_core
from asr.train import shards
from asr.train.config import Hybrid, TrainingConfig
from asr.train.neural.chunks import Chunks
from asr.train.neural.course import Course
from asr.train.neural.inputs import write_inputs
from asr.train.neural.labels import tie_phones, write_labels
from asr.train.neural.ranks import Ranks
from asr.train.pronunciations import Usage, count_usage, with_probabilities
from asr.train.triphones import Trainer

MOST_LETTERS = 500


@dataclass
class AcousticTraining:
    config: TrainingConfig
    utterances: Callable[[], Iterator[Utterance]]
    skipped: Skipped
    work: Path
    threads: int | None
    ranks: Ranks

    @cached_property
    def corpus_key(self) -> str:
        return corpus_digest(self.config.corpora.train)

    @cached_property
    def units_key(self) -> Any:
        if self.config.units == "letters":
            return ["letters", self.corpus_key]
        return self.config.lexicon and file_digest(self.config.lexicon)

    @property
    def data_key(self) -> str:
        features = self.config.features.model_dump()
        return digest(shards.VERSION, self.corpus_key, self.units_key, features)

    @property
    def gmm_key(self) -> str:
        return digest(self.data_key, [stage.model_dump() for stage in self.config.stages])

    @property
    def lexicon_key(self) -> Any:
        return self.gmm_key if self.config.pronunciation_probabilities else self.units_key

    @property
    def key(self) -> str:
        network = None
        if own := self.config.network:
            start = own.start and TrainedModel.open(own.start).identity
            network = [own.model_dump(exclude={"start"}), start, self.front.facts()]
        return digest(self.gmm_key, self.config.genders, network)

    @cached_property
    def given_lexicon(self) -> Lexicon:
        if self.config.units == "phones":
            return Lexicon.load(self.config.lexicon)
        words = (word for own in self.utterances() for word in (own.text or "").split())
        lexicon = Lexicon.of_letters(words)
        if len(lexicon.phones) > MOST_LETTERS:
            raise InputError(
                f"{self.config.corpora.train}: its transcripts have {len(lexicon.phones)} letters, "
                f"and `units: letters` takes {MOST_LETTERS}; write them by sound, or give a lexicon"
            )
        return lexicon

    def lexicon(self) -> Lexicon:
        if not self.config.pronunciation_probabilities:
            return self.given_lexicon
        usage, step = Usage(), self.trainer.last_step("Pronunciations")
        for own in self.trainer.over_shards(
            step, self.gmm, partial(count_usage, self.gmm.topology)
        ):
            usage.update(own)
        return with_probabilities(self.given_lexicon, usage)

    @cached_property
    def monophones(self) -> Topology:
        return Topology.monophone(self.given_lexicon.phones)

    @cached_property
    def trainer(self) -> Trainer:
        config, folder = self.config, self.workplace("features", self.data_key)
        features = FeatureConfig(config.features.size, config.features.rate)
        sounds = (self.given_lexicon, self.monophones, features)
        paths = shards.write_shards(self.utterances(), *sounds, folder, self.threads)
        data = shards.TrainingSet(
            paths, features, config.features.normalise_variances, self.skipped
        )
        if not data.utterances:
            raise InputError(f"{config.corpora.train}: no utterance is fit to train on")
        folder = self.workplace("checkpoints", self.gmm_key)
        return Trainer(data, config.stages, folder, self.threads, self.ranks.device)

    @cached_property
    def gmm(self) -> GmmModel:
        return self.trainer.train(self.monophones)

    @cached_property
    def start(self) -> HybridModel | None:
        """The model that the network goes on from."""
        if not (folder := self.config.network and self.config.network.start):
            return None
        if Path(folder).resolve() == self.work.parent.resolve():
            raise InputError(f"{folder}: training would overwrite it; name another --out")
        model = TrainedModel.open(folder).load(self.ranks.device, threads=self.threads)
        if not isinstance(model, HybridModel):
            raise InputError(f"{folder}: `network.start` takes a hybrid model, and this is a GMM")
        if model.topology.phones != self.monophones.phones:
            raise InputError(f"{folder}: has other phones; give the lexicon that it was made with")
        return model

    @cached_property
    def front(self) -> Front:
        if self.start:
            return self.start.front
        if not ((network := self.config.network) and network.encoder):
            return Filterbank(self.config.features.rate)
        return frozen_encoder(
            network.encoder, network.layers, self.ranks.device, threads=self.threads
        )

    def genders(self) -> list[str]:
        counts = Counter(own.gender for own in self.utterances() if own.gender and own.text)
        if len(counts) < 2:
            raise InputError(
                f"{self.config.corpora.train}: `genders` needs speakers who are marked f and m: "
                "in a gender column, spk2gender, or Lhotse's supervisions"
            )
        return sorted(counts)

    def train(self, path: Path) -> dict[str, Any]:
        """Save the model at `path`, and return its figures."""
        genders, data = self.config.genders and self.genders(), self.trainer.data
        if self.config.network:
            hybrid, losses = self.hybrid(self.config.network)
            hybrid.save(path)
            count = sum(own.numel() for own in hybrid.network.parameters())
            figures = {"states": hybrid.topology.size, "parameters": count, "losses": losses}
        else:
            (self.trainer.part_genders(self.gmm, genders) if genders else self.gmm).save(path)
            count = int((self.gmm.mixtures.weights > 0).sum())
            figures = {"states": self.gmm.topology.size, "gaussians": count}
        for item, cause in (unaligned := self.trainer.unaligned()).items():
            self.skipped.add(item, cause)
        hours, used = data.frames * self.gmm.frame_shift / 3600, data.utterances - len(unaligned)
        return {"utterances": used, "hours": hours, **figures, "skipped": self.skipped.causes}

    @torch_on_one_core()
    def hybrid(self, config: Hybrid) -> tuple[HybridModel, list[float]]:
        front, gmm, start = self.front, self.gmm, self.start
        inputs = self.workplace("inputs", digest(shards.VERSION, self.corpus_key, front.facts()))
        write_inputs(self.utterances(), front, inputs, self.threads)
        topology = start.topology if start else tie_phones(self.trainer, gmm, config.states)
        labels = self.workplace("labels", digest(inputs.name, self.gmm_key, topology.digest))
        if not labels.exists():
            write_labels(self.trainer, gmm, topology, front, inputs, labels)
        sizes = (config.width, config.depth, topology.size)
        shape = (
            start.network.shape if start else Shape(front.size, front.stride, front.repeat, *sizes)
        )
        chunks = Chunks(inputs.absolute(), labels.absolute(), shape, front.rate, front.frame_shift)
        checkpoint = self.workplace("network", digest(self.key, labels.name)) / "state.safetensors"
        first = start.network if start else None
        course = self.ranks.tell(Course(chunks, config, checkpoint.absolute(), first))
        network, losses = course.run(self.ranks)
        return HybridModel(front, network, topology), losses

    def workplace(self, kind: str, key: str) -> Path:
        """The folder for one run's intermediate files. Those of other runs make way."""
        for other in self.work.glob(f"{kind}-*"):
            if other.name != f"{kind}-{key}":
                remove(other)
        return self.work / f"{kind}-{key}"
