"""A shard's alignment under a GMM, with its speakers' transforms, and its file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from asr.acoustic.adaptation import transformed
from asr.acoustic.gmm import GmmModel
from asr.acoustic.model import Visits
from asr.acoustic.topology import STATES
from asr.saving import replacing
from asr.search.forced import MISFIT, Chains, align_evenly, follow
from asr.train.shards import Shard, opened

ACOUSTIC_SCALE = 0.1
BEAMS = (15.0, 60.0)  # the second is for the utterances that the first loses
UNALIGNED = -1
# A trained model's misfit is about 2 on right transcripts, and over 10 on those of other audio.
# The limit rises with the shard's median, so that hard speech is not taken for wrong transcripts.
MAX_MISFIT = 7.0
MISFIT_FRAMES = 64  # of an utterance, that its misfit is measured at


class Alignment(NamedTuple):
    states: np.ndarray  # int32[frames]: in the shard's graphs, so they hold for any tree
    transforms: np.ndarray  # float32[speakers, size, size + 1], or empty
    skipped: dict[str, str]

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            np.savez(temporary, **self._replace(skipped=json.dumps(self.skipped))._asdict())  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "Alignment":
        with opened(path) as own:
            return cls(own["states"], own["transforms"], json.loads(str(own["skipped"])))

    def heard(self, shard: Shard, model: GmmModel) -> torch.Tensor:
        """float32[frames, size]: the shard as the model's mixtures are to see it."""
        features = model.project(shard.features, shard.counts)
        if not len(self.transforms):
            return features
        pairs = zip(shard.speakers, torch.from_numpy(self.transforms), strict=True)
        return torch.cat([transformed(features[frames], own) for frames, own in pairs])

    def phones(self, shard: Shard) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each aligned utterance: its index, its phones' nodes, and their first frames."""
        for index in range(len(shard.ids)):
            nodes = self.states[frames := shard.frames(index)] // STATES
            if nodes[0] != UNALIGNED:
                firsts = np.flatnonzero(np.diff(nodes, prepend=-1))
                yield index, nodes[firsts], frames.start + firsts


def align_flatly(shard: Shard) -> Alignment:
    paths = (
        shard.nodes(index).start * STATES + align_evenly(shard.graph(index), STATES, count)
        for index, count in enumerate(shard.counts)
    )
    return Alignment(np.concatenate(list(paths)).astype(np.int32), np.zeros(0), {})


def align_shard(shard: Shard, model: GmmModel, earlier: Alignment | None) -> Alignment:
    """Transforms are fitted to the `earlier` alignment, or else to a first one without them."""
    found = Alignment(np.full(len(shard.features), UNALIGNED, np.int32), np.zeros(0), {})
    columns = model.topology.columns(shard.graphs.triphones)
    if model.transforms:
        first = earlier or align_each(shard, model, columns, found)
        projected, transforms = model.project(shard.features, shard.counts), []
        for frames in shard.speakers:
            aligned = np.flatnonzero((states := first.states[frames]) != UNALIGNED)
            visits = Visits.along(columns.ravel()[states[aligned]])._replace(frames=aligned)
            own = model.fit_voice(projected[frames], visits).transform
            transforms.append(torch.eye(model.size, model.size + 1) if own is None else own)
        found = found._replace(transforms=torch.stack(transforms).numpy())
    return align_each(shard, model, columns, found)


def align_each(shard: Shard, model: GmmModel, columns: np.ndarray, empty: Alignment) -> Alignment:
    features, states, misfits = empty.heard(shard, model), empty.states.copy(), {}
    loops, exits = model.topology.loop_costs, model.topology.exit_costs
    for index in range(len(shard.ids)):
        frames, nodes = shard.frames(index), shard.nodes(index)
        graph, chains = shard.graph(index), Chains(columns[nodes].astype(np.intp), loops, exits)
        own, used = features[frames], torch.from_numpy(np.unique(chains.columns))
        terms = model.mixtures.terms(own, 1 + len(own) // MISFIT_FRAMES, used)
        for beam in BEAMS:
            path, below = follow(graph, chains, terms, ACOUSTIC_SCALE, beam)
            if len(path):
                states[frames], misfits[index] = nodes.start * STATES + path, below.mean()
                break
    limit, causes = max(MAX_MISFIT, 3 * np.median([*misfits.values(), 0])), {}
    for index, name in enumerate(shard.ids):
        if misfits.get(index, np.inf) > limit:
            states[shard.frames(index)], causes[name] = UNALIGNED, MISFIT
    return Alignment(states, empty.transforms, causes)
