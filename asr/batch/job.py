"""A decoding job's folder: what it is a job for, its shards, and which of them are done."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from asr.batch.sharding import write_shards
from asr.corpora import corpus_digest, prepare_corpus
from asr.errors import InputError, Skipped
from asr.files import PathLike, file_digest, read_json
from asr.saving import remove, write_json
from asr.settings import Setup
from asr.store import MANIFEST

# Files of `id text` lines, each with the key that holds its text in a worker's records.
TABLES = {"text": "text", "reference": "reference", "utt2spk": "speaker", "oovs": "marked"}
OUTPUTS = ("summary.json", *TABLES, "ctm", "results.jsonl", "lattices", "shards", "logs")
INPUTS = ("model", "graph", "lm", "text", "classes", "rescore_lm", "important", "calibration")
KIND = "decoding job"
CPU_SHARD_SECONDS = 300.0  # a few seconds of work on either, which is all that a kill can cost
GPU_SHARD_SECONDS = 3600.0


@dataclass(frozen=True)
class Job:
    folder: Path
    key: dict[str, str]  # digests of the corpus and the settings
    shards: int
    allow_commands: bool

    @classmethod
    def open(
        cls,
        source: PathLike,
        setup: Setup,
        folder: Path,
        overwrite: bool,
        allow_commands: bool,
        skipped: Skipped,
    ) -> "Job":
        """Go on with the job in `folder`, or start it there."""
        key = {"kind": KIND, "settings": setup.digest(), "corpus": corpus_digest(source)}
        job, settings = cls(folder.absolute(), key, 0, allow_commands), setup.settings
        job.check_folder(source, *(getattr(settings, name) for name in INPUTS))
        with job.locked():
            record = job.claim(overwrite)
            if not job.is_prepared(record):
                earlier = job.cut_digests()
                lost = prepare_corpus(source, job.manifest, skipped, allow_commands)
                seconds = CPU_SHARD_SECONDS if settings.device == "cpu" else GPU_SHARD_SECONDS
                shards = write_shards(job.manifest, seconds, job.cuts, allow_commands)
                job.drop_results(earlier, shards)
                write_json(job.left_out, {"lost": lost, "skipped": skipped.causes})
                write_json(job.record, record := {**key, "shards": shards})
        return cls(job.folder, key, record["shards"], allow_commands)

    def is_prepared(self, record: dict[str, Any]) -> bool:
        return (
            isinstance(record.get("shards"), int)
            and ends_with(self.left_out, b"\n}\n")
            and all(ends_with(self.cuts(shard), b"}\n") for shard in range(record["shards"]))
        )

    def cut_digests(self) -> dict[int, str]:
        paths = self.manifest.parent.glob("[0-9]*.cuts.jsonl")
        return {int(path.name.partition(".")[0]): file_digest(path) for path in paths}

    def drop_results(self, earlier: dict[int, str], shards: int) -> None:
        """Of the shards that have come out otherwise, as when a file could not be read before."""
        now = self.cut_digests()
        for shard in now:
            if shard >= shards or earlier.get(shard) != now[shard]:
                remove(self.results(shard))
                remove(self.lattices(shard))

    def check_folder(self, *inputs: object) -> None:
        """Refuse a folder where the job would replace what is not a job's output."""
        own = [(self.folder / name).resolve() for name in OUTPUTS]
        for path in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
            if {*own} & {path.resolve(), *path.resolve().parents}:
                raise InputError(f"{path}: lies among the results that would be replaced; copy it")
        if self.folder.is_file() or (self.folder / MANIFEST).exists():
            raise InputError(f"{self.folder}: is no place for results; name a new folder")
        if not self.record.exists() and (taken := [path for path in own if path.exists()]):
            raise InputError(f"{taken[0]}: would be overwritten; name a new folder")

    def claim(self, overwrite: bool) -> dict[str, Any]:
        """Make sure that whatever the folder holds under our names comes from this job."""
        if self.record.exists():
            if not (changed := self.changes()):
                return read_json(self.record)
            if not overwrite:
                what = "model or setting" if "settings" in changed else "corpus, or state of it"
                raise InputError(
                    f"{self.folder}: holds results of another {what}; --overwrite replaces them"
                )
            write_json(self.record, {"kind": KIND})  # if killed now, it matches no job
            for name in OUTPUTS:
                remove(self.folder / name)
        write_json(self.record, self.key)
        return self.key

    def changes(self) -> list[str]:
        """The parts of the key in which the folder's job differs from this one."""
        record = read_json(self.record)
        if not isinstance(record, dict) or record.get("kind") != KIND:
            raise InputError(f"{self.record}: not a decoding job's; name a new folder")
        return [name for name, value in self.key.items() if record.get(name) != value]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps two commands from preparing or gathering at once."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".job.lock"):
            yield

    @property
    def record(self) -> Path:
        return self.folder / "job.json"

    @property
    def manifest(self) -> Path:
        return self.folder / "shards" / "cuts.jsonl.gz"

    @property
    def left_out(self) -> Path:
        """What no shard holds. It may be long, and the record is read for every shard."""
        return self.folder / "shards" / "left-out.json"

    def cuts(self, shard: int) -> Path:
        return self.folder / "shards" / f"{shard:06d}.cuts.jsonl"

    def results(self, shard: int) -> Path:
        return self.folder / "shards" / f"{shard:06d}.json"

    def lattices(self, shard: int) -> Path:
        return self.folder / "lattices" / f"{shard:06d}.zip"

    def lock(self, shard: int) -> FileLock:
        """Held by whoever is decoding the shard. The system frees it when its holder dies."""
        return FileLock(self.folder / "shards" / f"{shard:06d}.lock", thread_local=False)

    def is_done(self, shard: int) -> bool:
        """Not if a file was cut short, as in a copy that failed."""
        return ends_with(self.results(shard), b"\n}\n") and zipfile.is_zipfile(self.lattices(shard))

    def missing(self) -> list[int]:
        return [shard for shard in range(self.shards) if not self.is_done(shard)]


def ends_with(path: Path, ending: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - len(ending)))
            return file.read() == ending
    except FileNotFoundError:
        return False
