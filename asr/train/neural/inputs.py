"""The network's inputs on disk, shard by shard. They owe nothing to any alignment."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from asr.acoustic.fronts import Front
from asr.corpora import Utterance
from asr.errors import InputError
from asr.progress import track
from asr.saving import replacing, write_json
from asr.store import save_array
from asr.threads import start_workers
from asr.train.shards import MAX_SECONDS, shard_groups


def write_inputs(
    utterances: Iterable[Utterance], front: Front, folder: Path, threads: int | None
) -> None:
    """For each shard that `folder` lacks: N.npy, float16[frames, size]; and then N.json, with each
    utterance's frames. One that cannot be read is left out; the GMM's shards say why."""
    with start_workers(threads) as workers:
        for name, group in track(shard_groups(utterances), "Network inputs"):
            if (listing := folder / f"{name}.json").exists():
                continue
            fit = [own for own in group if own.text and own.duration <= MAX_SECONDS]
            analysed = zip(fit, workers.map(partial(analyse, front), fit), strict=True)
            ids, heard = [], []
            for _, pairs in groupby((p for p in analysed if p[1]), lambda pair: pair[0].speaker):
                own = [(utterance.id, *found) for utterance, [found] in pairs]
                speaker = own[0][2] and reduce(add, (state for *_, state in own))
                ids += [name for name, *_ in own]
                heard += [(features, speaker) for _, features, _ in own]
            inputs = list(workers.map(lambda pair: front.inputs(*pair).half().cpu().numpy(), heard))
            with replacing(listing.with_suffix(".npy")) as temporary:
                save_array(temporary, np.concatenate([np.zeros((0, front.size), "f2"), *inputs]))
            write_json(listing, dict(zip(ids, map(len, inputs), strict=True)))


def analyse(front: Front, utterance: Utterance) -> Sequence[tuple[Any, Any]]:
    try:
        return front.analyse([utterance.load(front.rate)])
    except InputError:
        return []
