"""Gathering a finished job's shards into its sorted files and its summary."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from asr.batch.job import TABLES, Job
from asr.batch.sharding import sorted_on_disk
from asr.files import read_json
from asr.output.transcripts import kaldi_line
from asr.saving import remove_temporaries, write_json, write_lines


@dataclass
class Summary:
    utterances: int = 0
    hours: float = 0.0
    reliable: int = 0
    calibrated: bool = True
    worker_seconds: float = 0.0  # over all workers and runs, without loading the model
    partial: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # the cause, by utterance
    damaged: dict[str, str] = field(default_factory=dict)  # those that were decoded in part
    rejected: dict[str, str] = field(default_factory=dict)  # important words unused, and why

    @property
    def rtfx(self) -> float:
        """Audio time over compute time, for one worker."""
        return 3600 * self.hours / self.worker_seconds if self.worker_seconds else 0.0


def gather(job: Job) -> Summary:
    prepared = read_json(job.left_out)
    summary = Summary(skipped=prepared["skipped"])

    def rows() -> Iterator[tuple[str, str, float, str]]:
        """(file, two sort keys, line) for every line of every file."""
        yield from rows_of(
            {"id": name, "reference": text} for name, text in prepared["lost"].items()
        )
        for shard in range(job.shards):
            results = read_json(job.results(shard))
            count(summary, results)
            yield from rows_of(results["utterances"])

    with job.locked():
        unwritten = {"text", "ctm", "results.jsonl"}
        for name, own in groupby(sorted_on_disk(rows(), 4, 3), itemgetter(0)):
            write_lines(job.folder / name, map(itemgetter(3), own))
            unwritten.discard(name)
        for name in unwritten:
            write_lines(job.folder / name, ())
        write_json(job.folder / "summary.json", {**asdict(summary), "rtfx": summary.rtfx})
        for folder in (job.folder, job.folder / "shards", job.folder / "lattices"):
            remove_temporaries(folder)
    return summary


def rows_of(records: Iterable[dict[str, Any]]) -> Iterator[tuple[str, str, float, str]]:
    for record in records:
        for name, key in TABLES.items():
            if record.get(key) is not None:
                yield name, record["id"], 0.0, kaldi_line(record["id"], record[key])
        if "json" in record:
            yield "results.jsonl", record["id"], 0.0, record["json"]
        for line in record.get("ctm", ()):
            recording, channel, start, _ = line.split(maxsplit=3)
            yield "ctm", f"{recording} {channel}", float(start), line


def count(summary: Summary, results: dict[str, Any]) -> None:
    summary.worker_seconds += results["seconds"]
    for record in results["utterances"]:
        if "skipped" in record:
            summary.skipped[record["id"]] = record["skipped"]
            continue
        summary.utterances += 1
        summary.hours += record["duration"] / 3600
        summary.reliable += record["reliable"]
        summary.calibrated &= record["calibrated"]
        summary.rejected |= record["rejected"]
        if record["damage"]:
            summary.damaged[record["id"]] = record["damage"]
        if record["partial"]:
            summary.partial.append(record["id"])
