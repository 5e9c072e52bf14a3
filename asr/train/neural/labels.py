"""From a GMM's alignments to the network's tree, and to labels for its inputs."""

import logging
from pathlib import Path

import numpy as np
import torch

from asr.acoustic.adaptation import extended
from asr.acoustic.fronts import Front
from asr.acoustic.gmm import GmmModel
from asr.acoustic.topology import STATES, Topology, contexts_of
from asr.errors import InputError
from asr.files import read_json
from asr.saving import replacing
from asr.store import save_array
from asr.train.clustering import ContextStatistics, grow_tree
from asr.train.triphones import Aligned, Trainer

logger = logging.getLogger(__name__)


def tie_phones(trainer: Trainer, gmm: GmmModel, leaves: int) -> Topology:
    """One state a phone. The tree sees each spoken phone as the mean frames of its three states.

    Sequence training learns durations by itself, so staying and leaving cost the same.
    """

    def describe(own: Aligned) -> tuple[np.ndarray, torch.Tensor]:
        visited, places = np.unique(own.states, return_inverse=True)
        frames = extended(own.features(gmm))
        sums = frames.new_zeros(len(visited), frames.shape[1])
        sums.index_add_(0, torch.from_numpy(places), frames)
        contexts = contexts_of(own.shard.graphs.triphones[visited[::STATES] // STATES])
        means = (sums[:, :-1] / sums[:, -1:]).view(len(contexts), -1)
        return np.pad(contexts, ((0, 0), (0, 1))), means

    phones = gmm.topology.phones
    statistics = ContextStatistics(len(phones), STATES * gmm.size, states=1)
    for contexts, means in trainer.over_shards(trainer.last_step("Network's tree"), gmm, describe):
        statistics.add(contexts, means)
    tree = grow_tree(statistics, phones, leaves)
    logger.info("Network: %d triphones tied to %d", len(statistics.rows), tree.size)
    return Topology(phones, tree, np.full(tree.size, 0.5, np.float32))


def write_labels(
    trainer: Trainer, gmm: GmmModel, topology: Topology, front: Front, inputs: Path, folder: Path
) -> None:
    """For each shard, N.npy has a record for each aligned input frame: its `row` among the shard's
    inputs, and its `columns` at the GMM's frame rate.

    counts.npz has each shard's `names` and `sizes`, and the `pairs` of columns: how often one
    follows another, and on the diagonal how often one follows itself.
    """
    ratio = front.step / front.rate / gmm.frame_shift
    record = np.dtype([("row", np.int32), ("columns", np.uint16, (fine := max(1, round(ratio)),))])

    def label(own: Aligned) -> tuple[str, np.ndarray]:
        shard, counts = own.shard, read_json(inputs / f"{own.shard.name}.json")
        rows = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
        columns = topology.columns(shard.graphs.triphones)[:, 0]
        parts = [np.zeros(0, record)]
        for index, name in enumerate(shard.ids):
            if name in counts and own.kept[(frames := shard.frames(index)).start]:
                times, part = shard.times[frames], np.zeros(counts[name], record)
                heard = np.full(times[-1] + 2, topology.silence[0])
                heard[times] = columns[own.alignment.states[frames] // STATES]
                at = (np.arange(len(part) * fine) + 0.5) * ratio / fine
                part["columns"] = heard.take(at.astype(int), mode="clip").reshape(-1, fine)
                part["row"] = rows[name] + np.arange(len(part))
                parts.append(part)
        save_array(temporary / f"{shard.name}.npy", labels := np.concatenate(parts))
        return shard.name, labels["columns"].ravel()

    pairs, sizes = np.zeros((topology.size, topology.size), np.int64), {}
    with replacing(folder) as temporary:
        temporary.mkdir()
        for name, columns in trainer.over_shards(trainer.last_step("Labels"), gmm, label):
            np.add.at(pairs, (columns[:-1], columns[1:]), 1)
            sizes[name] = len(columns) // fine
        if not pairs.any():
            raise InputError("no training utterance could be read for the network")
        np.savez(temporary / "counts.npz", names=[*sizes], sizes=[*sizes.values()], pairs=pairs)
