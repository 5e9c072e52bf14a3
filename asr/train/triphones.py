"""The schedule from a flat start to tied-state triphones, with a checkpoint after every step."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from asr.acoustic.gmm import GmmModel
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.topology import STATES, Topology, contexts_of
from asr.errors import InputError, Skipped
from asr.files import remove, replacing
from asr.progress import track
from asr.threads import in_threads, torch_on_one_core
from asr.train import em
from asr.train.alignment import MISFIT, align, align_evenly
from asr.train.clustering import ContextStatistics, grow_tree
from asr.train.config import Stage
from asr.train.shards import SHARD_SECONDS, Shard, TrainingSet, opened

logger = logging.getLogger(__name__)
T = TypeVar("T")
UNALIGNED = -1
# A trained model's misfit is about 2 on right transcripts, and over 10 on those of other audio.
# The limit rises with the shard's median, so that hard speech is not taken for wrong transcripts.
MAX_MISFIT = 7.0


@dataclass(frozen=True)
class Step:
    """Maybe realign, maybe grow a tree; then one pass of EM, and split to `components`."""

    number: int
    title: str
    shards: Sequence[Path]
    aligned_at: int  # the step that makes the alignments which this one uses
    leaves: int | None
    components: int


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
                    leaves=None if iteration else stage.states,
                    components=round(1 + (stage.mixtures - 1) * grown) if iteration < last else 0,
                )
            )
    return steps


@dataclass(frozen=True)
class Trainer:
    data: TrainingSet
    folder: Path  # for checkpoints and alignments
    threads: int | None = None
    device: str = "cpu"

    @torch_on_one_core()
    def train(self, topology: Topology, stages: Sequence[Stage], skipped: Skipped) -> GmmModel:
        """Run the steps after the last checkpoint. `topology` is the monophone one."""
        steps = plan(stages, self.data.paths)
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
        for path in sorted((self.folder / f"alignments-{steps[-1].aligned_at}").glob("[0-9]*")):
            with opened(path) as stored:
                for item, cause in json.loads(str(stored["skipped"])).items():
                    skipped.add(item, cause)
        return model.to("cpu")

    def take(self, step: Step, model: GmmModel) -> GmmModel:
        topology, mixtures = model.topology, model.mixtures
        if step.leaves:
            topology = self.tie_states(step, model)
            mixtures = unit_gaussians(topology.size, model.feature_config.size).to(self.device)

        def expect(shard: Shard, states: np.ndarray, features: torch.Tensor) -> tuple:
            columns = topology.columns(shard.graphs.triphones).ravel()[states]
            visits = np.bincount(columns[np.diff(states, prepend=-1) != 0], minlength=topology.size)
            return *em.accumulate(mixtures, features, torch.from_numpy(columns).long()), visits

        statistics = torch.zeros(mixtures.coefficients.shape, dtype=torch.float64)
        log_likelihood, visits = 0.0, np.zeros(topology.size)
        for part, part_likelihood, part_visits in self.over_shards(step, model, expect):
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

    def tie_states(self, step: Step, model: GmmModel) -> Topology:
        def label(shard: Shard, states: np.ndarray, features: torch.Tensor) -> tuple:
            nodes, within = np.divmod(states, STATES)
            return np.column_stack([contexts_of(shard.graphs.triphones)[nodes], within]), features

        phones = model.topology.phones
        statistics = ContextStatistics(len(phones), model.feature_config.size)
        for contexts, features in self.over_shards(step, model, label):
            statistics.add(contexts, features)
        tree = grow_tree(statistics, phones, step.leaves or 0)
        logger.info(
            "%s: %d triphone states tied to %d", step.title, len(statistics.rows), tree.size
        )
        return Topology(phones, tree, np.zeros(tree.size, np.float32))

    def over_shards(
        self, step: Step, model: GmmModel, work: Callable[[Shard, np.ndarray, torch.Tensor], T]
    ) -> Iterator[T]:
        """`work(shard, states, features)` on the aligned frames of each shard."""

        def visit(path: Path) -> T | None:
            shard = self.data.load(path)
            stored = self.folder / f"alignments-{step.aligned_at}" / path.name
            if not stored.exists():
                write_alignment(stored, shard, model if step.aligned_at else None)
            with opened(stored) as alignment:
                states = alignment["states"]
            aligned = states != UNALIGNED
            if not aligned.any():
                return None
            return work(shard, states[aligned], shard.features[torch.from_numpy(aligned)])

        results = in_threads(visit, step.shards, self.threads)
        anything = False
        for result in track(results, step.title, len(step.shards)):
            if result is not None:
                anything = True
                yield result
        if not anything:
            raise InputError("no training utterance aligns: are these the audio's transcripts?")


def write_alignment(path: Path, shard: Shard, model: GmmModel | None) -> None:
    """Each frame's state in the shard's graphs, which holds for any tree. No model: flat start."""
    states = np.full(len(shard.features), UNALIGNED, np.int32)
    causes, misfits = {}, {}
    columns = model.topology.columns(shard.graphs.triphones).ravel() if model else np.zeros(0)
    for index, name in enumerate(shard.ids):
        graph, frames, own = shard.graph(index), shard.frames(index), shard.states(index)
        features = shard.features[frames]
        try:
            if model:
                found, misfits[index] = align(model, graph, columns[own], features)
            else:
                found = align_evenly(graph, len(features))
            states[frames] = own.start + found
        except InputError as error:
            causes[name] = str(error)
    limit = max(MAX_MISFIT, 3 * np.median([*misfits.values(), 0]))
    for index in (index for index, misfit in misfits.items() if misfit > limit):
        states[shard.frames(index)], causes[shard.ids[index]] = UNALIGNED, MISFIT
    with replacing(path) as temporary:
        np.savez(temporary, states=states, skipped=json.dumps(causes))


def unit_gaussians(columns: int, size: int) -> Mixtures:
    """A start for EM: with one component a column, its statistics do not depend on the values."""
    ones = torch.ones(columns, 1, size)
    return Mixtures(ones[..., 0], torch.zeros_like(ones), ones)
