"""The schedule from a flat start to tied-state triphones, with a checkpoint after every step."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from asr.acoustic.adaptation import Statistics
from asr.acoustic.gmm import GmmModel
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.topology import STATES, Topology, contexts_of
from asr.audio.features import spliced
from asr.errors import InputError
from asr.progress import track
from asr.saving import remove
from asr.threads import in_threads, torch_on_one_core
from asr.train import em, projection
from asr.train.alignment import UNALIGNED, Alignment, align_flatly, align_shard
from asr.train.clustering import ContextStatistics, grow_tree
from asr.train.config import Stage
from asr.train.shards import SHARD_SECONDS, Shard, TrainingSet

logger = logging.getLogger(__name__)
T = TypeVar("T")
ROTATIONS = (1, 2, 4, 6)  # the iterations of an LDA stage that begin with MLLT
ROTATION_STRIDE = 4  # it takes one frame in so many
GENDER_PASSES = 3
OTHER_GENDER = 0.1  # what its frames count for; they keep the rare states sane


class Aligned(NamedTuple):
    shard: Shard
    alignment: Alignment
    kept: torch.Tensor  # bool[frames]: those that are aligned

    def columns(self, topology: Topology) -> torch.Tensor:
        nodes, within = np.divmod(self.states, STATES)
        is_new = np.diff(nodes, prepend=-1) != 0
        visited = topology.columns(self.shard.graphs.triphones[nodes[is_new]])
        own = visited[is_new.cumsum() - 1, within]
        return torch.from_numpy(own).long()

    @property
    def states(self) -> np.ndarray:
        return self.alignment.states[self.kept.numpy()]

    def features(self, model: GmmModel) -> torch.Tensor:
        heard = self.alignment.heard(self.shard, model)
        return heard if self.kept.all() else heard[self.kept]


@dataclass(frozen=True)
class Step:
    """Maybe realign, project, rotate or grow a tree; then one pass of EM, and split."""

    number: int
    title: str
    shards: Sequence[Path]
    aligned_at: int  # the step that makes the alignments which this one uses
    aligned_before: int  # and that of the step before
    leaves: int | None
    components: int
    lda: int | None = None
    rotates: bool = False
    adapts: bool = False


def plan(stages: Sequence[Stage], shards: Sequence[Path]) -> list[Step]:
    """Mixtures grow over the first two thirds of a stage. Realignments are densest at its start."""
    steps: list[Step] = []
    for stage in stages:
        count = len(shards)
        if stage.hours:
            count = min(count, math.ceil(stage.hours * 3600 / SHARD_SECONDS))
        chosen = [shards[index * len(shards) // count] for index in range(count)]
        last = stage.iterations - 1
        realigning = {0}
        for turn in range(1, stage.realignments + 1):
            realigning.add(max(turn, round(last * (turn / (stage.realignments + 0.5)) ** 1.3)))
        name = f"Triphones, {stage.states} states" if stage.states else "Monophones"
        for iteration in range(stage.iterations):
            grown = min(1.0, (iteration + 1) / max(1.0, last * 2 / 3))
            steps.append(
                Step(
                    number=len(steps),
                    title=f"{name}, iteration {iteration + 1}/{stage.iterations}",
                    shards=chosen,
                    aligned_at=len(steps) if iteration in realigning else steps[-1].aligned_at,
                    aligned_before=steps[-1].aligned_at if steps else 0,
                    leaves=None if iteration else stage.states,
                    components=round(1 + (stage.mixtures - 1) * grown) if iteration < last else 0,
                    lda=None if iteration else stage.lda,
                    rotates=bool(stage.lda) and iteration in ROTATIONS,
                    adapts=stage.adapt,
                )
            )
    return steps


@dataclass(frozen=True)
class Trainer:
    data: TrainingSet
    stages: Sequence[Stage]
    folder: Path  # for checkpoints and alignments
    threads: int | None = None
    device: str = "cpu"

    @property
    def steps(self) -> list[Step]:
        return plan(self.stages, self.data.paths)

    def last_step(self, title: str) -> Step:
        """With every shard, for what is learnt from the finished model's alignments."""
        return replace(self.steps[-1], title=title, shards=self.data.paths)

    @torch_on_one_core()
    def train(self, topology: Topology) -> GmmModel:
        """Run the steps after the last checkpoint. `topology` is the monophone one."""
        steps = self.steps
        done = max((int(path.name[6:]) for path in self.folder.glob("model-*")), default=-1)
        if done < 0:
            mixtures = unit_gaussians(topology.size, self.data.config.size)
            model = GmmModel(self.data.config, self.data.normaliser, topology, mixtures)
        else:
            model = GmmModel.load(self.folder / f"model-{done}")
        for step in steps[done + 1 :]:
            model = self.take(step, model.to(self.device))
            model.save(self.folder / f"model-{step.number}")
            current = (f"model-{step.number}", f"alignments-{step.aligned_at}")
            for path in self.folder.iterdir():
                if path.name not in current:
                    remove(path)
        return model.to("cpu")

    def unaligned(self) -> dict[str, str]:
        """The utterances that the last alignments leave out, with their causes."""
        paths = sorted((self.folder / f"alignments-{self.steps[-1].aligned_at}").glob("[0-9]*"))
        return {item: why for path in paths for item, why in Alignment.load(path).skipped.items()}

    def take(self, step: Step, aligner: GmmModel) -> GmmModel:
        model = aligner = replace(aligner, transforms=step.adapts)
        if step.lda:
            model = replace(model, projection=self.discriminate(step, aligner))
        if step.rotates:
            model = self.rotate(step, aligner)
        if step.leaves:
            topology = self.tie_states(step, aligner, model)
            mixtures = unit_gaussians(topology.size, model.size).to(self.device)
            model = replace(model, topology=topology, mixtures=mixtures)
        topology, mixtures = model.topology, model.mixtures

        def expect(own: Aligned) -> tuple:
            columns = own.columns(topology)
            entered = columns.numpy()[np.diff(own.states, prepend=-1) != 0]
            visits = np.bincount(entered, minlength=topology.size)
            return *em.accumulate(mixtures, own.features(model), columns), visits

        statistics = torch.zeros(mixtures.coefficients.shape, dtype=torch.float64)
        log_likelihood, visits = 0.0, np.zeros(topology.size)
        for part, part_likelihood, part_visits in self.over_shards(step, aligner, expect):
            statistics += part.cpu()
            log_likelihood += part_likelihood
            visits += part_visits
        counts = statistics[..., -1].sum(1)
        if step.number and not step.leaves:
            logger.info(
                "%s: log-likelihood %.2f a frame", step.title, log_likelihood / counts.sum()
            )
        loop_probs = np.clip(1 - (visits + 1) / (counts.numpy() + 4), 0.05, 0.99)
        return replace(
            model,
            topology=replace(topology, loop_probs=loop_probs.astype(np.float32)),
            mixtures=em.split(em.maximise(statistics), counts, max(1, step.components)),
        )

    def discriminate(self, step: Step, model: GmmModel) -> torch.Tensor:
        def gather(own: Aligned) -> tuple[torch.Tensor, torch.Tensor]:
            windows = spliced(own.shard.features[:, : self.data.config.statics], own.shard.counts)
            columns = own.columns(model.topology)
            return projection.class_sums(windows[own.kept], columns, model.topology.size)

        parts = self.over_shards(step, model, gather)
        sums, squares = reduce(lambda one, two: (one[0] + two[0], one[1] + two[1]), parts)
        return projection.discriminant(sums, squares, step.lda or 0)

    def rotate(self, step: Step, model: GmmModel) -> GmmModel:
        def gather(own: Aligned) -> Statistics:
            both = (own.features(model), own.columns(model.topology))
            features, columns = (each[::ROTATION_STRIDE].to(self.device) for each in both)
            return projection.deviations(model.mixtures, features, columns)

        return projection.rotated(model, reduce(add, self.over_shards(step, model, gather)))

    def tie_states(self, step: Step, aligner: GmmModel, model: GmmModel) -> Topology:
        def label(own: Aligned) -> tuple:
            nodes, within = np.divmod(own.states, STATES)
            contexts = contexts_of(own.shard.graphs.triphones)[nodes]
            return np.column_stack([contexts, within]), own.features(model)

        phones = model.topology.phones
        statistics = ContextStatistics(len(phones), model.size)
        for contexts, features in self.over_shards(step, aligner, label):
            statistics.add(contexts, features)
        tree = grow_tree(statistics, phones, step.leaves or 0)
        logger.info(
            "%s: %d triphone states tied to %d", step.title, len(statistics.rows), tree.size
        )
        return Topology(phones, tree, np.zeros(tree.size, np.float32))

    @torch_on_one_core()
    def part_genders(self, model: GmmModel, names: Sequence[str]) -> GmmModel:
        """Each gender's mixtures start as the finished model's, and go on with EM."""
        model = replace(model, genders=dict.fromkeys(names, model.mixtures))
        for number in range(1, GENDER_PASSES + 1):
            step = self.last_step(f"Genders, iteration {number}/{GENDER_PASSES}")
            logger.info(step.title)
            model = self.refit_genders(step, model.to(self.device))
        return model.to("cpu")

    def refit_genders(self, step: Step, model: GmmModel) -> GmmModel:
        def expect(own: Aligned) -> torch.Tensor:
            features, columns = own.features(model), own.columns(model.topology)
            genders = np.repeat(own.shard.genders, own.shard.counts)[own.kept.numpy()]
            parts = []
            for name, mixtures in model.genders.items():
                weights = torch.from_numpy(np.where(genders == name, 1, OTHER_GENDER)).float()
                parts.append(em.accumulate(mixtures, features, columns, weights)[0])
            return torch.stack(parts).double().cpu()

        fitted = map(em.maximise, reduce(add, self.over_shards(step, model, expect)))
        return replace(model, genders=dict(zip(model.genders, fitted, strict=True)))

    def over_shards(self, step: Step, model: GmmModel, work: Callable[[Aligned], T]) -> Iterator[T]:
        """`work` on each shard that has aligned frames. The model aligns those that need it."""

        def visit(path: Path) -> T | None:
            shard = self.data.load(path)
            stored = self.folder / f"alignments-{step.aligned_at}" / path.name
            if not (stored.exists() or step.aligned_at):
                align_flatly(shard).save(stored)
            elif not stored.exists():
                before = self.folder / f"alignments-{step.aligned_before}" / path.name
                align_shard(shard, model, Alignment.load(before) if before.exists() else None).save(
                    stored
                )
            alignment = Alignment.load(stored)
            kept = torch.from_numpy(alignment.states != UNALIGNED)
            return work(Aligned(shard, alignment, kept)) if kept.any() else None

        results = in_threads(visit, step.shards, self.threads)
        anything = False
        for result in track(results, step.title, len(step.shards)):
            if result is not None:
                anything = True
                yield result
        if not anything:
            raise InputError("no training utterance aligns: are these the audio's transcripts?")


def unit_gaussians(columns: int, size: int) -> Mixtures:
    """A start for EM: with one component a column, its statistics do not depend on the values."""
    ones = torch.ones(columns, 1, size)
    return Mixtures(ones[..., 0], torch.zeros_like(ones), ones)
