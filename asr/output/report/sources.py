"""Finding the results, their references and their audio, in a decoding job's folder or in files."""

from collections.abc import Collection, Iterator
from pathlib import Path

from asr.corpora.manifest import read_utterances
from asr.corpora.storage import NoAudio
from asr.corpora.utterance import Utterance
from asr.errors import InputError
from asr.files import PathLike, read_json, read_lines
from asr.output.report.records import Result, parse_result
from asr.scoring import formats
from asr.scoring.words import Words

# Within the folder that `asr.batch.job.Job` lays out.
JOB, RESULTS, REFERENCE, MANIFEST = "job.json", "results.jsonl", "reference", "shards/cuts.jsonl.gz"


def read_results(source: Path) -> Iterator[Result]:
    seen: dict[str, str] = {}
    for place, record in _records(source):
        result = parse_result(record, place)
        if result.id in seen:
            raise InputError(f'{place}: id "{result.id}" is already in {seen[result.id]}')
        seen[result.id] = place
        yield result
    if not seen:
        raise InputError(
            f"{source}: holds no results of `asr decode` or `asr transcribe --format json`"
        )


def _records(source: Path) -> Iterator[tuple[str, str | dict]]:
    if not source.is_dir():
        files = [source]
    elif not (source / JOB).exists():
        listed = (p for p in source.iterdir() if not p.name.startswith("._"))  # macOS's twins
        files = sorted(p for p in listed if p.suffix.lower() in (".json", ".jsonl"))
    elif (source / RESULTS).exists():
        files = [source / RESULTS]
    elif (source / "ctm").exists():
        return _earlier_records(source)
    else:
        raise InputError(f"{source}: the job is unfinished; run its `asr decode` again")
    return ((f"{path}, line {n}", line) for path in files for n, line in read_lines(path))


def _earlier_records(job: Path) -> Iterator[tuple[str, dict]]:
    """A job from before `results.jsonl` has ctm lines, which count from the recording's start."""
    # Listing a piped entry runs nothing.
    starts = {own.id: own.start for own in read_utterances(job / MANIFEST, allow_commands=True)}
    for path in sorted(job.glob("shards/[0-9]*.json")):
        shard = read_json(path)
        try:
            records = [
                own | {"words": [_ctm_word(line, starts[own["id"]]) for line in own["ctm"]]}
                for own in shard["utterances"]
                if "skipped" not in own
            ]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InputError(f"{path}: not a shard of this job; decode again") from None
        yield from ((str(path), record) for record in records)


def _ctm_word(line: str, offset: float) -> dict:
    _, _, start, duration, text = line.split()[:5]
    at = float(start) - offset
    return {"text": text, "start": at, "end": at + float(duration)}


def read_references(source: Path, named: PathLike | None) -> dict[str, Words]:
    """From the file that is `named`, or else the job's own if it has any."""
    if named is None:
        own = _job_file(source, REFERENCE)
        return formats.read_kaldi(own) if own and own.exists() else {}
    suffixes = {suffix.lower() for suffix in Path(named).suffixes}
    if suffixes & {".stm", ".ctm", ".csv"}:
        raise InputError(f"{named}: the page takes its references as Kaldi text or trn")
    return (formats.read_trn if ".trn" in suffixes else formats.read_kaldi)(named)


def find_utterances(
    source: Path, names: Collection[str], allow_commands: bool
) -> dict[str, Utterance]:
    """Each name's, from the job's manifest. One that is not found has audio that says why."""
    found, cause = {}, "the result names no audio file"
    try:
        if names and (manifest := _job_file(source, MANIFEST)):
            cause = f"{manifest}: does not list this utterance"
            for own in read_utterances(manifest, allow_commands):
                if own.id in names:
                    found[own.id] = own
    except InputError as error:
        cause = str(error)
    return {name: Utterance(name, "", None, name, NoAudio(cause)) for name in names} | found


def _job_file(source: Path, name: str) -> Path | None:
    """None unless `source` is a job's folder, or a file in one."""
    folder = source if source.is_dir() else source.parent
    return folder / name if (folder / JOB).exists() else None
