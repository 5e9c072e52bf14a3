"""Lhotse manifests, in and out.

They are handled as plain JSON: importing Lhotse loads torch, and its objects cost more than
decoding a short file. Lhotse loads the audio that is more than a span of one file.
"""

import gzip
import json
import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from asr.corpora.storage import (
    Audio,
    AudioCommand,
    AudioFile,
    LhotseAudio,
    NoAudio,
    Record,
    command_refusal,
    locate,
    recipe_folders,
)
from asr.corpora.utterance import Listed, Utterance, parse_gender
from asr.errors import InputError, first_line
from asr.files import PathLike, parse_json, read_json, read_lines
from asr.saving import replacing

MANIFEST_NAME = re.compile(r"\.jsonl?(\.gz)?$", re.IGNORECASE)


def read_utterances(manifest: PathLike, allow_commands: bool = False) -> Iterator[Utterance]:
    """The utterances of a manifest that `prepare_corpus` wrote, one at a time and in its order."""
    return (utterance for _, utterance in list_manifest(Path(manifest), allow_commands))


def write_cuts(path: Path, cuts: Iterable[Record]) -> None:
    """The same cuts give the same bytes: the gzip header holds neither name nor time."""
    with replacing(path) as temporary, open(temporary, "wb") as file:
        zipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else file as stream:
            for cut in cuts:
                stream.write(json.dumps(cut).encode() + b"\n")


def as_cut(utterance: Utterance, recording: Record) -> Record:
    """A cut whose one supervision covers it."""
    channels = list(utterance.audio.channels or recording["channel_ids"])
    span = {
        "id": utterance.id,
        "start": utterance.start,
        "duration": utterance.duration,
        "channel": channels if len(channels) > 1 else channels[0],
    }
    supervision = {**span, "start": 0.0, "recording_id": utterance.recording}
    supervision |= {"speaker": utterance.speaker, "text": utterance.text}
    if utterance.gender:
        supervision["gender"] = utterance.gender
    if utterance.important:
        supervision["custom"] = {"important": list(utterance.important)}
    return {
        **span,
        "supervisions": [supervision],
        "recording": {**recording, "id": utterance.recording},
        "type": "MultiCut" if len(channels) > 1 else "MonoCut",
    }


def list_manifest(path: Path, allow_commands: bool) -> Iterator[Listed]:
    """Read cuts, or either of a pair of recordings and supervisions that lie side by side."""
    records = _read_records(path)
    if not (first := next(records, None)):
        return
    folders = recipe_folders(path)
    if "sources" in first[1]:
        yield from _list_pair(path, _partner(path, "recordings", "supervisions"), allow_commands)
    elif "recording_id" in first[1]:
        if not (recordings := _partner(path, "supervisions", "recordings")):
            raise InputError(
                f'{path}: supervisions need a file beside them with "recordings" in its name '
                'where theirs has "supervisions"'
            )
        yield from _list_pair(recordings, path, allow_commands)
    else:
        for place, cut in chain([first], records):
            with _fields(place):
                for utterance in _cut_utterances(cut, place, folders, allow_commands):
                    yield place, utterance


def find_manifest(folder: Path) -> Path | None:
    """The one corpus that Lhotse's manifests in `folder` describe, if there are any."""
    manifests = sorted(path for path in folder.glob("[!.]*") if MANIFEST_NAME.search(path.name))
    for kind in "cuts", "supervisions", "recordings":
        found = [path for path in manifests if kind in re.split("[^a-z]+", path.name.lower())]
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise InputError(f"{folder}: holds several manifests; name one of {names}")
        if found:
            return found[0]
    return None


def _partner(path: Path, kind: str, other: str) -> Path | None:
    def stem(file: Path) -> str | None:
        name, found = MANIFEST_NAME.subn("", file.name.lower())
        return name if found else None

    if kind not in (own := stem(path) or ""):
        return None
    return min(
        (s for s in path.parent.iterdir() if stem(s) == own.replace(kind, other)), default=None
    )


def _list_pair(recordings: Path, supervisions: Path | None, allow: bool) -> Iterator[Listed]:
    folders = recipe_folders(recordings)
    known = {}
    for place, record in _read_records(recordings):
        with _fields(place):
            recording = _admit(record, place, folders, allow)
            if supervisions:
                known[recording["id"]] = recording
            else:
                yield place, _utterance(recording | {"start": 0}, recording, recording["id"])
    for place, supervision in _read_records(supervisions) if supervisions else ():
        with _fields(place):
            name = supervision["recording_id"]
            missing = f"{place}: no audio; {recordings.name} has no recording {name}"
            yield place, _utterance({"channel": 0} | supervision, known.get(name, missing), name)


def _cut_utterances(
    cut: Record, place: str, folders: list[Path], allow: bool
) -> Iterator[Utterance]:
    if "tracks" in cut:
        yield from _track_utterances(cut, place, folders, allow)
        return
    if not {"recording", "supervisions"} & cut.keys():
        raise InputError(f"{place}: not a Lhotse cut, recording or supervision")
    recording: Record | str = f"{place}: the cut has no audio"
    name = cut["id"]
    if cut.get("recording"):
        recording = _admit(cut["recording"], place, folders, allow)
        name = cut["recording"]["id"]
    for supervision in cut.get("supervisions") or [cut | {"start": 0}]:
        # A supervision may reach beyond its cut, and its text covers all of it.
        span = {"start": round(float(cut.get("start", 0)) + float(supervision["start"]), 8)}
        yield _utterance({"channel": cut.get("channel")} | supervision | span, recording, name)


def _track_utterances(
    cut: Record, place: str, folders: list[Path], allow: bool
) -> Iterator[Utterance]:
    """The utterances of a padded or joined cut, each from its own recording."""
    tracks = [t for t in cut["tracks"] if t.get("type") != "PaddingCut" and not t.get("mute")]
    spans = sorted((t.get("offset", 0), t["cut"].get("duration", math.inf)) for t in tracks)
    mixed = any(start + length > later + 1e-3 for (start, length), (later, _) in pairwise(spans))
    mixture = NoAudio(
        f"{place}: the cut mixes or alters recordings; render it with CutSet.save_audios"
    )
    spoken = [track for track in tracks if track["cut"].get("supervisions")]
    for track in spoken or tracks:
        for utterance in _cut_utterances(track["cut"], place, folders, allow):
            yield replace(utterance, audio=mixture) if mixed or cut.get("transforms") else utterance


def _utterance(supervision: Record, recording: Record | str, name: object) -> Utterance:
    """`recording` is the cause where there is none."""
    channel = supervision.get("channel")
    listed = channel if isinstance(channel, list) else [] if channel is None else [channel]
    channels = tuple(map(int, listed))
    audio = NoAudio(recording) if isinstance(recording, str) else _audio(recording, channels)
    speaker, text = supervision.get("speaker"), supervision.get("text")
    important = (supervision.get("custom") or {}).get("important") or ()
    return Utterance(
        id=str(supervision["id"]),
        speaker=str(name if speaker in (None, "") else speaker),
        text=None if text is None else str(text),
        recording=str(name),
        audio=audio,
        channel=min(audio.channels, default=0),
        start=float(supervision["start"]),
        duration=float(supervision["duration"]),
        important=(important,) if isinstance(important, str) else tuple(map(str, important)),
        gender=parse_gender(supervision.get("gender")),
    )


def _audio(recording: Record, channels: tuple[int, ...]) -> Audio:
    sources = recording["sources"]
    channels = channels or tuple(c for source in sources for c in source["channels"])
    for source in sources if not recording.get("transforms") else ():
        kind = {"file": AudioFile, "command": AudioCommand}.get(source["type"])
        if kind and set(channels) <= set(source["channels"]):
            return kind(source["source"], channels, tuple(map(int, source["channels"])))
    held = [*(c for own in sources for c in own["channels"]), *(recording.get("channel_ids") or ())]
    if not held or {*map(type, held)} != {int} or not 0 <= recording["duration"] < 1e9:
        raise ValueError("its recording needs channels and a duration")
    return LhotseAudio(recording, channels)


def _admit(recording: Record, place: str, folders: list[Path], allow_commands: bool) -> Record:
    """The recording with absolute paths, unless it would run a command that is not allowed."""
    if not allow_commands and _runs_shell(recording):
        raise command_refusal(place)
    for source in recording["sources"]:
        if source["type"] in ("file", "command") and b"\0" in os.fsencode(source["source"]):
            raise ValueError("its source cannot be a path or a command")
        if source["type"] == "file":
            source["source"] = locate(source["source"], *folders)
    return recording


def _runs_shell(part: object, by_lhotse: bool = False) -> bool:
    """Search the whole record, since a transform can hold recordings of its own."""
    if isinstance(part, list):
        return any(_runs_shell(item, by_lhotse) for item in part)
    if not isinstance(part, dict):
        return False
    if part.get("type") == "command" and "source" in part:
        return True
    if isinstance(source := part.get("source"), str):
        # Lhotse also gives a shell "pipe:" addresses, and the names of SPHERE files, unquoted.
        sphere = by_lhotse and ".sph" in source.lower() and shlex.quote(source) != source
        if source.startswith("pipe:") or sphere:
            return True
    by_lhotse |= bool(part.get("transforms")) or len(part.get("sources", ())) > 1
    return any(
        _runs_shell(value, by_lhotse) for value in part.values() if not isinstance(value, str)
    )


@contextmanager
def _fields(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: not a Lhotse record: it has no {error}") from None
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{place}: not a Lhotse record: {first_line(error)}") from None


def _read_records(path: Path) -> Iterator[tuple[str, Record]]:
    for place, record in _parse(path):
        if not isinstance(record, dict):
            raise InputError(f"{place}: not a Lhotse record")
        yield place, record


def _parse(path: Path) -> Iterator[tuple[str, object]]:
    lines = read_lines(path)
    if not (first := next(lines, None)):
        return
    if not first[1].startswith("["):
        for number, line in chain([first], lines):
            yield f"{path}, line {number}", parse_json(line, path, number)
        return
    yield from ((f"{path}, item {number}", item) for number, item in enumerate(read_json(path), 1))
