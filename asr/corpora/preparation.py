"""From a corpus of any kind to one manifest of checked, normalised utterances."""

import hashlib
import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from asr.audio.reading import AUDIO_SUFFIXES
from asr.corpora import librispeech, wuw
from asr.corpora.folder import find_audio, list_audio
from asr.corpora.kaldi import find_table, list_kaldi, table_name
from asr.corpora.manifest import (
    MANIFEST_NAME,
    as_cut,
    find_manifest,
    list_manifest,
    read_utterances,
    write_cuts,
)
from asr.corpora.storage import Record
from asr.corpora.table import list_table
from asr.corpora.utterance import Listed, Utterance
from asr.errors import InputError, Skipped
from asr.files import PathLike, as_id, digest, reading
from asr.progress import track
from asr.text.normalise import normalise

DOWNLOAD, WUW = "librispeech:", "wuw:"
OVERRUN = 0.5  # seconds by which a span may pass the end of its audio, and be cut short
REMEMBERED = 20_000  # recordings, since their segments may come in any order


def prepare_corpus(
    source: PathLike, manifest: PathLike, skipped: Skipped, allow_commands: bool = False
) -> dict[str, str]:
    """Write the corpus at `source` as Lhotse cuts, one for each utterance, with normalised text.

    Utterances whose audio is missing, unreadable or empty go to `skipped`. Their transcripts are
    returned by id, so that scoring can count them as deletions. Lossy audio is decoded once to
    find its length; of PCM and FLAC only the header is read.
    """
    lost: dict[str, str] = {}
    describe = lru_cache(REMEMBERED)(lambda audio: audio.describe())

    def cuts() -> Iterator[Record]:
        listed = 0
        for utterance in track(_tidy(_list(source, allow_commands)), "Checking audio"):
            listed += 1
            try:
                audio: Any = utterance.audio
                recording = describe(replace(audio, channels=()))
                yield as_cut(_fit(utterance, recording), recording)
            except InputError as error:
                skipped.add(utterance.id, error)
                if utterance.text is not None:
                    lost[utterance.id] = utterance.text
        if not listed:
            raise InputError(f"{source}: holds no utterances")

    if os.path.exists(source) and os.path.exists(manifest) and os.path.samefile(source, manifest):
        raise InputError(f"{manifest}: would overwrite the corpus; write to another folder")
    write_cuts(Path(manifest), cuts())
    return lost


def load_corpus(
    source: PathLike, allow_commands: bool = False, skipped: Skipped | None = None
) -> list[Utterance]:
    """A corpus small enough to list in memory. What cannot be used is logged and left out."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder) / "cuts.jsonl"
        prepare_corpus(source, manifest, Skipped() if skipped is None else skipped, allow_commands)
        return list(read_utterances(manifest, allow_commands))


def corpus_digest(source: PathLike) -> str:
    """A hash of what the corpus lists, and of the size and time of each audio file.

    It opens no audio, runs no command and downloads nothing.
    """
    if str(source).startswith(DOWNLOAD):
        librispeech.check_part(str(source).removeprefix(DOWNLOAD))
        return digest(source)
    state = hashlib.sha256()
    for _, utterance in _list(source, allow_commands=True):
        stamps = [_stamp(path) for path in utterance.audio.files()]
        state.update(ascii((utterance, utterance.audio, stamps)).encode())
    return digest(state.hexdigest())


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _list(source: PathLike, allow_commands: bool) -> Iterator[Listed]:
    """Choose the reader for `source`."""
    name = str(source)
    if name.startswith(DOWNLOAD):
        return librispeech.list_librispeech(librispeech.download(name.removeprefix(DOWNLOAD)))
    if name.startswith(WUW):
        folder, _, part = name.removeprefix(WUW).rpartition(":")
        if not folder or part not in wuw.CALLS:
            raise InputError(f"{name}: write wuw:FOLDER:PART, with PART train, dev or test")
        return wuw.list_wuw(Path(folder).expanduser(), part)
    path = Path(source).expanduser()
    with reading(path):
        path.stat()
        if path.is_dir():
            return _list_folder(path, allow_commands)
    if table_name(path) == "wav.scp":
        return list_kaldi(path.parent, allow_commands)
    if MANIFEST_NAME.search(path.name):
        return list_manifest(path, allow_commands)
    return list_audio([path]) if path.suffix.lower() in AUDIO_SUFFIXES else list_table(path)


def _list_folder(folder: Path, allow_commands: bool) -> Iterator[Listed]:
    if find_table(folder, "wav.scp").exists():
        return list_kaldi(folder, allow_commands)
    if manifest := find_manifest(folder):
        return list_manifest(manifest, allow_commands)
    if (folder / "data.json").exists() and (folder / "calls").is_dir():
        raise InputError(f"{folder}: name a part of WUW-II: wuw:{folder}:train, :dev or :test")
    if librispeech.is_librispeech(folder):
        return librispeech.list_librispeech(folder)
    if not (files := find_audio(folder)):
        raise InputError(f"{folder}: holds no audio files, wav.scp or Lhotse manifests")
    return list_audio(files)


def _tidy(listing: Iterable[Listed]) -> Iterator[Utterance]:
    """Normalise the text and the ids. An utterance that is listed twice alike counts once."""
    seen: dict[str, tuple[int, float]] = {}
    for place, listed in listing:
        utterance = replace(
            listed,
            id=as_id(listed.id),
            speaker=as_id(listed.speaker),
            recording=as_id(listed.recording),
            text=listed.text and " ".join(normalise(listed.text)),
        )
        key, start = hash(replace(utterance, start=0.0)), utterance.start
        if not (earlier := seen.get(utterance.id)):
            seen[utterance.id] = key, start
            yield utterance
        elif earlier[0] != key or abs(earlier[1] - start) > 1e-3:  # Lhotse rounds it to a sample
            raise InputError(f'{place}: an earlier utterance has the id "{utterance.id}" too')


def _fit(utterance: Utterance, recording: Record) -> Utterance:
    """Check the span against the recording, and end it where the audio ends."""
    start, end, length = (
        utterance.start,
        utterance.start + utterance.duration,
        recording["duration"],
    )
    name = (utterance.audio.files() or [utterance.recording])[-1]
    if missing := set(utterance.audio.channels) - set(recording["channel_ids"]):
        raise InputError(f"{name}: no channel {min(missing)}, counting from 0")
    if not 0 <= start < end:
        raise InputError(f"{name}: the span from {start:g} s to {end:g} s is empty or negative")
    if start >= length or length + OVERRUN < end < math.inf:
        raise InputError(f"{name}: the audio ends at {length:g} s, before the utterance does")
    return replace(utterance, duration=round(min(end, length) - start, 8))
