"""Cutting a manifest into shards. The manifest alone fixes them, so a rerun finds the same ones."""

from collections.abc import Iterable, Iterator

from asr.corpora import Utterance

SHARD_SECONDS = 600.0


def in_shards(utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
    shard: list[Utterance] = []
    seconds = 0.0
    for utterance in utterances:
        shard.append(utterance)
        seconds += utterance.duration
        if seconds >= SHARD_SECONDS:
            yield shard
            shard, seconds = [], 0.0
    if shard:
        yield shard
