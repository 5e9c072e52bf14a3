"""One worker's share of a job: every missing shard that no other worker holds."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from filelock import FileLock, Timeout

from asr.batch.job import Job
from asr.batch.requests import corpus_requests
from asr.corpora import Utterance, read_utterances
from asr.errors import InputError
from asr.lattice.storage import encode_lattice, lattice_archive
from asr.output.transcripts import ctm_lines, json_line, text_of
from asr.progress import track
from asr.recognizer import Recognizer, Request
from asr.saving import write_json


@dataclass
class Place:
    """Where a request comes from, and its lattice as it will be stored."""

    shard: int
    utterance: Utterance
    last: bool
    lattice: bytes = b""


def decode_shards(job: Job, recognizer: Recognizer, shards: list[int], threads: int | None) -> None:
    """Decode those of `shards` that are still missing."""
    held: dict[int, FileLock] = {}

    def requests() -> Iterator[Request]:
        for shard in track(shards, "Decoding", len(shards)):
            lock = job.lock(shard)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
            if job.is_done(shard):
                lock.release()
                continue
            held[shard] = lock
            utterances = list(read_utterances(job.cuts(shard), job.allow_commands))
            for number, request in enumerate(corpus_requests(utterances), 1):
                request.tag = Place(shard, request.tag, number == len(utterances))
                yield request

    def encode(request: Request) -> None:
        if request.transcript:
            request.tag.lattice = encode_lattice(request.transcript.lattice)

    started = time.perf_counter()
    try:
        done = recognizer.transcribe_all(requests(), threads, encode)
        for shard, own in groupby(done, lambda request: request.tag.shard):
            started = write_shard(job, shard, own, started)
            held.pop(shard).release()
    finally:
        for lock in held.values():
            lock.release()


def write_shard(job: Job, shard: int, requests: Iterable[Request], started: float) -> float:
    """The lattices, then the results, which mark the shard as done. Returns the time at the end."""
    records = []
    with lattice_archive(job.lattices(shard)) as add_lattice:
        for request in requests:
            records.append(record_of(request))
            if request.transcript:
                add_lattice(request.tag.utterance.id, request.tag.lattice)
            if request.tag.last:
                break  # without waiting for the next shard's first result
        if job.changes():
            raise InputError(f"{job.folder}: another job has taken over this folder")
    ended = time.perf_counter()
    write_json(job.results(shard), {"seconds": ended - started, "utterances": records})
    return ended


def record_of(request: Request) -> dict[str, Any]:
    utterance, transcript = request.tag.utterance, request.transcript
    record = {"id": utterance.id, "speaker": utterance.speaker, "reference": utterance.text}
    if not transcript:
        return record | {"skipped": str(request.error)}
    ctm = ctm_lines(utterance.recording, utterance.channel, utterance.start, transcript.words)
    figures = {
        "duration": utterance.duration,
        "partial": transcript.partial,
        "rejected": transcript.rejected,
        "reliable": transcript.reliable,
        "calibrated": transcript.calibrated,
        "json": json_line(utterance.id, transcript),
    }
    if any(word.units for word in transcript.words):
        record["marked"] = text_of(transcript.words, marked=True)
    return record | figures | {"text": transcript.text, "ctm": ctm, "damage": transcript.damage}
