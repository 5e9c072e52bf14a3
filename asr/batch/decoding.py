"""Decoding a corpus into a folder, shard by shard, so that a rerun does only what is missing."""

import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from asr.batch.sharding import in_shards
from asr.batch.speakers import speaker_states, transcribe_utterances
from asr.corpora import Utterance, corpus_digest, prepare_corpus, read_utterances
from asr.errors import InputError, Skipped
from asr.files import PathLike, read_json, replacing, write_json
from asr.lattice.storage import lattice_archive
from asr.output.transcripts import Transcript, ctm_lines, kaldi_line
from asr.progress import track
from asr.recognizer import Recognizer

JOB = "job.json"
OUTPUTS = ("summary.json", "text", "reference", "utt2spk", "ctm", "lattices", "shards")


@dataclass(frozen=True)
class Summary:
    utterances: int
    hours: float
    seconds: float  # spent decoding them, over all runs
    partial: list[str]
    skipped: dict[str, str]


def decode_corpus(
    recognizer: Recognizer,
    source: PathLike,
    out: PathLike,
    *,
    threads: int | None = None,
    overwrite: bool = False,
    allow_commands: bool = False,
) -> Summary:
    """Write `text`, `ctm`, `lattices/` and `summary.json`; given transcripts, `reference` too.

    Results of another corpus, model or setting in `out` are refused, or replaced on `overwrite`.
    """
    out, skipped = Path(out), Skipped()
    key = {"corpus": corpus_digest(source), "recognizer": recognizer.digest}
    claim_folder(out, key, overwrite)
    manifest, job = out / "shards" / "cuts.jsonl.gz", read_json(out / JOB)
    if "lost" not in job or not manifest.exists():
        lost = prepare_corpus(source, manifest, skipped, allow_commands)
        job = {**key, "lost": lost, "skipped": dict(skipped.causes)}
        write_json(out / JOB, job)
    for item, cause in job["skipped"].items():
        skipped.add(item, cause)

    def shards() -> Iterator[tuple[Path, list[Utterance]]]:
        for number, shard in enumerate(in_shards(read_utterances(manifest, allow_commands))):
            yield out / "shards" / f"{number:06d}.json", shard

    sizes = {path: len(shard) for path, shard in shards()}
    missing = {path: size for path, size in sizes.items() if not is_done(path)}
    if missing:
        started = time.perf_counter()
        speakers = {u.speaker for path, shard in shards() if path in missing for u in shard}
        states = speaker_states(
            recognizer.model,
            lambda: (u for _, shard in shards() for u in shard if u.speaker in speakers),
            threads,
        )
        waiting = (u for path, shard in shards() if path in missing for u in shard)
        decoded = transcribe_utterances(recognizer, waiting, states, threads)
        results = iter(track(decoded, "Decoding", sum(missing.values())))
        for path, size in missing.items():
            write_shard(path, islice(results, size), started, skipped)
            started = time.perf_counter()
        next(results, None)  # lets the threads and the bar finish
    return merge_shards(out, list(sizes), job["lost"], skipped)


def claim_folder(out: Path, key: dict[str, str], overwrite: bool) -> None:
    """Make sure that whatever `out` holds under our names comes from the job that `key` names."""
    if (out / JOB).exists():
        job = read_json(out / JOB)
        changed = [name for name in key if not isinstance(job, dict) or job.get(name) != key[name]]
        if not changed:
            return
        if not overwrite:
            what = (
                "corpus, or an earlier state of it" if "corpus" in changed else "model or setting"
            )
            raise InputError(
                f"{out}: holds results of another {what}; add --overwrite to replace them"
            )
        for path in (out / name for name in OUTPUTS):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
    elif taken := [name for name in OUTPUTS if (out / name).exists()]:
        raise InputError(
            f"{out / taken[0]}: would be overwritten; name a new folder for the results"
        )
    write_json(out / JOB, key)


def archive_of(shard: Path) -> Path:
    return shard.parent.with_name("lattices") / f"{shard.stem}.zip"


def is_done(shard: Path) -> bool:
    return shard.exists() and archive_of(shard).exists()


def write_shard(
    path: Path,
    results: Iterable[tuple[Utterance, Transcript | str]],
    started: float,
    skipped: Skipped,
) -> None:
    records = []
    with lattice_archive(archive_of(path)) as add_lattice:
        for utterance, result in results:
            record: dict = {"id": utterance.id, "speaker": utterance.speaker}
            record["reference"] = utterance.text
            if isinstance(result, str):
                skipped.add(utterance.id, result)
                record["skipped"] = result
            else:
                add_lattice(utterance.id, result.lattice)
                place = (utterance.recording, utterance.channel, utterance.start)
                record |= {"text": result.text, "ctm": ctm_lines(*place, result.words)}
                record |= {"duration": utterance.duration, "partial": result.partial}
            records.append(record)
    write_json(path, {"seconds": time.perf_counter() - started, "utterances": records})


def merge_shards(out: Path, shards: list[Path], lost: dict[str, str], skipped: Skipped) -> Summary:
    """Gather the shards' results, sorted by id. `lost` has the transcripts that had no audio."""
    records, seconds = [{"id": name, "reference": text} for name, text in lost.items()], 0.0
    for path in shards:
        shard = read_json(path)
        records += shard["utterances"]
        seconds += shard["seconds"]
    records.sort(key=lambda record: record["id"])
    for record in records:
        if "skipped" in record:
            skipped.add(record["id"], record["skipped"])
    for name, column in (("text", "text"), ("reference", "reference"), ("utt2spk", "speaker")):
        lines = [kaldi_line(r["id"], r[column]) for r in records if r.get(column) is not None]
        if lines or name == "text":
            write_lines(out / name, lines)
    decoded: list[dict] = [record for record in records if "text" in record]
    write_lines(out / "ctm", sorted((line for r in decoded for line in r["ctm"]), key=ctm_order))
    summary = Summary(
        utterances=len(decoded),
        hours=sum(record["duration"] for record in decoded) / 3600,
        seconds=seconds,
        partial=[record["id"] for record in decoded if record["partial"]],
        skipped=skipped.causes,
    )
    write_json(out / "summary.json", asdict(summary))
    return summary


def ctm_order(line: str) -> tuple[str, str, float]:
    recording, channel, start, _ = line.split(maxsplit=3)
    return recording, channel, float(start)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, open(temporary, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
