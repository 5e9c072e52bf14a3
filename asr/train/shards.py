"""The training set on disk: features and transcript graphs, in shards that are read one by one."""

import json
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, starmap
from operator import attrgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch

from asr.acoustic.topology import STATES, Topology
from asr.audio.features import FeatureConfig, compute_features
from asr.audio.speaker import Normaliser, SpeakerMoments
from asr.batch.sharding import sorted_on_disk
from asr.batching import in_batches, splitting
from asr.corpora import Utterance
from asr.errors import InputError, Skipped
from asr.graph.transcript import TranscriptGraph, transcript_graph, variants_of
from asr.progress import track
from asr.saving import replacing
from asr.search.forced import align_evenly
from asr.text.lexicon import Lexicon, Pronunciation
from asr.threads import in_threads

VERSION = 2  # raise it when what lies in a recipe's work/ would come out otherwise
SHARD_SECONDS = 600.0
BATCH_SECONDS = 60.0  # of a shard, whose features a thread computes at once
MAX_SECONDS = 120.0  # a flat start needs short utterances, and memory with their length squared


@dataclass(frozen=True)
class Example:
    utterance: Utterance
    features: torch.Tensor  # float32[frames, size], before normalisation
    times: np.ndarray  # int32[frames]: their numbers, with the digital silence that is left out
    moments: SpeakerMoments
    graph: TranscriptGraph


@dataclass(frozen=True)
class Shard:
    """Utterances laid end to end. A state's number counts on through all their graphs."""

    name: str
    ids: list[str]
    texts: list[str]
    genders: list[str]  # empty where the corpus gives none
    speakers: list[slice]  # each one's frames
    features: torch.Tensor  # float32[frames, size], normalised
    times: np.ndarray
    frame_starts: np.ndarray  # int[utterances + 1]
    graphs: TranscriptGraph  # each array concatenated
    node_starts: np.ndarray  # int[utterances + 1]
    edge_starts: np.ndarray  # int[utterances + 1]

    @property
    def counts(self) -> list[int]:
        """Each utterance's frames."""
        return np.diff(self.frame_starts).tolist()

    def frames(self, index: int) -> slice:
        return slice(*self.frame_starts[index : index + 2])

    def nodes(self, index: int) -> slice:
        return slice(*self.node_starts[index : index + 2])

    def graph(self, index: int) -> TranscriptGraph:
        nodes, edges = self.nodes(index), slice(*self.edge_starts[index : index + 2])
        triphones, words, edge_ends, sources, costs = self.graphs
        by_node = (triphones[nodes], words[nodes], edge_ends[nodes])
        return TranscriptGraph(*by_node, sources[edges], costs[edges])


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
            names, starts = stored["speakers"], stored["frame_starts"]
            firsts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
            shard = Shard(
                path.stem,
                stored["ids"].tolist(),
                stored["texts"].tolist(),
                stored["genders"].tolist(),
                list(starmap(slice, pairwise([*starts[firsts], starts[-1]]))),
                torch.from_numpy(stored["features"]),
                stored["times"],
                starts,
                TranscriptGraph(*(stored[name] for name in TranscriptGraph._fields)),
                stored["node_starts"],
                stored["edge_starts"],
            )
        for frames, name in zip(shard.speakers, names[firsts].tolist(), strict=True):
            own = shard.features[frames]
            own[:] = self.normaliser.apply(own, self.speakers[name])
        return shard


def shard_groups(utterances: Iterable[Utterance]) -> Iterator[tuple[str, list[Utterance]]]:
    """Each shard's name and utterances. A speaker's lie together, to be adapted to."""
    rows = sorted_on_disk(((own.speaker, pickle.dumps(own)) for own in utterances), 2, 1)
    in_order = (pickle.loads(own) for _, own in rows)
    for number, group in enumerate(in_batches(in_order, attrgetter("duration"), SHARD_SECONDS)):
        yield f"{number:06d}", group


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
    for name, group in track(shard_groups(utterances), "Features"):
        paths.append(folder / f"{name}.npz")
        if not paths[-1].exists():
            words = {word for utterance in group for word in (utterance.text or "").split()}
            prepare = partial(prepare_examples, lexicon.pronounce(words), topology, config)
            batches = in_batches(group, attrgetter("duration"), BATCH_SECONDS)
            attempts = in_threads(partial(splitting, prepare), batches, threads)
            results = zip(group, chain.from_iterable(attempts), strict=True)
            write_shard(paths[-1], {utterance.id: result for utterance, result in results})
    return paths


def prepare_examples(
    pronunciations: Mapping[str, Sequence[Pronunciation]],
    topology: Topology,
    config: FeatureConfig,
    utterances: Sequence[Utterance],
) -> list[Example]:
    """Raises `InputError` if any of them is bad."""
    graphs, examples = [], []
    for own in utterances:
        if not own.text:
            raise InputError("no transcript")
        if own.duration > MAX_SECONDS:
            advice = f"cut training audio to {MAX_SECONDS:.0f} s or less"
            raise InputError(f"{own.duration:.0f} s long; {advice}")
        graphs.append(transcript_graph(variants_of(own.text.split(), pronunciations, topology)))
    analysed = compute_features([own.load(config.rate) for own in utterances], config)
    for own, graph, (features, moments) in zip(utterances, graphs, analysed, strict=True):
        times = np.flatnonzero(~features[:, 0].isnan().numpy()).astype(np.int32)
        align_evenly(graph, STATES, len(times))
        examples.append(
            Example(own, features[torch.from_numpy(times).long()], times, moments, graph)
        )
    return examples


def write_shard(path: Path, results: Mapping[str, Example | InputError]) -> None:
    examples = [result for result in results.values() if isinstance(result, Example)]
    causes = {item: str(own) for item, own in results.items() if isinstance(own, InputError)}
    arrays: dict = {"skipped": json.dumps(causes)}
    if examples:
        graphs = [example.graph for example in examples]
        arrays |= {
            "ids": [example.utterance.id for example in examples],
            "texts": [example.utterance.text for example in examples],
            "speakers": [example.utterance.speaker for example in examples],
            "genders": [example.utterance.gender or "" for example in examples],
            "times": np.concatenate([example.times for example in examples]),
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
