"""The training set on disk: features and transcript graphs, in shards that are read one by one."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch

from asr.acoustic.topology import STATES, Topology
from asr.audio.features import FeatureConfig, compute_features
from asr.audio.speaker import Normaliser, SpeakerMoments
from asr.batching import in_batches
from asr.corpora import Utterance
from asr.errors import InputError, Skipped
from asr.files import replacing
from asr.progress import track
from asr.text.lexicon import Lexicon, Pronunciation
from asr.threads import in_threads
from asr.train.alignment import TranscriptGraph, align_evenly, transcript_graph

SHARD_SECONDS = 600.0
MAX_SECONDS = 120.0  # alignment's memory grows with the square of an utterance's length


@dataclass(frozen=True)
class Example:
    id: str
    speaker: str
    features: torch.Tensor  # float32[frames, size], before normalisation
    moments: SpeakerMoments
    graph: TranscriptGraph


@dataclass(frozen=True)
class Shard:
    """Utterances laid end to end. A state's number counts on through all their graphs."""

    ids: list[str]
    features: torch.Tensor  # float32[frames, size], normalised
    frame_starts: np.ndarray  # int[utterances + 1]
    graphs: TranscriptGraph  # each array concatenated
    node_starts: np.ndarray  # int[utterances + 1]
    edge_starts: np.ndarray  # int[utterances + 1]

    def frames(self, index: int) -> slice:
        return slice(*self.frame_starts[index : index + 2])

    def states(self, index: int) -> slice:
        return slice(*self.node_starts[index : index + 2] * STATES)

    def graph(self, index: int) -> TranscriptGraph:
        nodes = slice(*self.node_starts[index : index + 2])
        edges = slice(*self.edge_starts[index : index + 2])
        triphones, edge_ends, sources, costs = self.graphs
        return TranscriptGraph(triphones[nodes], edge_ends[nodes], sources[edges], costs[edges])


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with np.load(path) as arrays:
            yield arrays
    except (EOFError, BadZipFile):
        raise InputError(f"{path}: damaged; delete it, and it will be made again") from None


class TrainingSet:
    """The shards in a folder, and their speakers' moments."""

    def __init__(
        self, paths: Sequence[Path], config: FeatureConfig, variances: bool, skipped: Skipped
    ) -> None:
        """`variances`: whether to normalise those as well as the means."""
        self.config = config
        self.paths: list[Path] = []
        self.speakers: dict[str, SpeakerMoments] = {}
        self.utterances = self.frames = 0
        for path in paths:
            with opened(path) as shard:
                for item, cause in json.loads(str(shard["skipped"])).items():
                    skipped.add(item, cause)
                if "ids" not in shard:
                    continue
                self.paths.append(path)
                self.utterances += len(shard["ids"])
                self.frames += int(shard["frame_starts"][-1])
                moments = map(SpeakerMoments, shard["sums"], shard["speech_frames"].tolist())
                for speaker, own in zip(shard["speakers"].tolist(), moments, strict=True):
                    known = self.speakers.get(speaker)
                    self.speakers[speaker] = known + own if known else own
        typical = None
        if variances and self.speakers:
            scatter = np.sum([speaker.scatter for speaker in self.speakers.values()], axis=0)
            typical = 1e-6 + scatter / sum(speaker.frames for speaker in self.speakers.values())
        self.normaliser = Normaliser(config.statics, typical)

    def load(self, path: Path) -> Shard:
        with opened(path) as stored:
            shard = Shard(
                stored["ids"].tolist(),
                torch.from_numpy(stored["features"]),
                stored["frame_starts"],
                TranscriptGraph(*(stored[name] for name in TranscriptGraph._fields)),
                stored["node_starts"],
                stored["edge_starts"],
            )
            for index, speaker in enumerate(stored["speakers"].tolist()):
                own = shard.features[shard.frames(index)]
                own[:] = self.normaliser.apply(own, self.speakers[speaker])
        return shard


def write_shards(
    utterances: Iterator[Utterance],
    lexicon: Lexicon,
    topology: Topology,
    config: FeatureConfig,
    folder: Path,
    threads: int | None,
) -> list[Path]:
    """Write the shards that `folder` lacks, and return the paths of all."""
    paths = []
    for number, group in enumerate(
        track(in_batches(utterances, attrgetter("duration"), SHARD_SECONDS), "Features")
    ):
        paths.append(folder / f"{number:06d}.npz")
        if not paths[-1].exists():
            words = {word for utterance in group for word in (utterance.text or "").split()}
            prepare = partial(prepare_example, lexicon.pronounce(words), topology, config)
            results = zip(group, in_threads(prepare, group, threads), strict=True)
            write_shard(paths[-1], {utterance.id: result for utterance, result in results})
    return paths


def prepare_example(
    pronunciations: Mapping[str, Sequence[Pronunciation]],
    topology: Topology,
    config: FeatureConfig,
    utterance: Utterance,
) -> Example | str:
    """The example, or why there is none."""
    if not utterance.text:
        return "no transcript"
    if utterance.duration > MAX_SECONDS:
        return f"{utterance.duration:.0f} s long; cut training audio to {MAX_SECONDS:.0f} s or less"
    words = []
    for word in utterance.text.split():
        if word not in pronunciations:
            return f'"{word}" is not in the lexicon, and its letters give no pronunciation'
        words.append(
            [(topology.units(v.phones), -math.log(v.probability)) for v in pronunciations[word]]
        )
    graph = transcript_graph(words)
    try:
        [(features, moments)] = compute_features([utterance.load(config.rate)], config)
        features = features[~features[:, 0].isnan()]
        align_evenly(graph, len(features))
    except InputError as error:
        return str(error)
    return Example(utterance.id, utterance.speaker, features, moments, graph)


def write_shard(path: Path, results: Mapping[str, Example | str]) -> None:
    examples = [result for result in results.values() if isinstance(result, Example)]
    causes = {item: result for item, result in results.items() if isinstance(result, str)}
    arrays: dict = {"skipped": json.dumps(causes)}
    if examples:
        graphs = [example.graph for example in examples]
        arrays |= {
            "ids": [example.id for example in examples],
            "speakers": [example.speaker for example in examples],
            "features": torch.cat([example.features for example in examples]).numpy(),
            "sums": [example.moments.sums for example in examples],
            "speech_frames": [example.moments.frames for example in examples],
            "frame_starts": np.cumsum([0, *(len(example.features) for example in examples)]),
            "node_starts": np.cumsum([0, *(len(graph.triphones) for graph in graphs)]),
            "edge_starts": np.cumsum([0, *(len(graph.sources) for graph in graphs)]),
        }
        for name in TranscriptGraph._fields:
            arrays[name] = np.concatenate([getattr(graph, name) for graph in graphs])
    with replacing(path) as temporary:
        np.savez(temporary, **arrays)
