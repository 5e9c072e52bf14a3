"""A Kaldi data folder: wav.scp, and optionally text, segments, utt2spk and spk2gender."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asr.corpora.storage import (
    AudioCommand,
    AudioFile,
    NoAudio,
    command_refusal,
    locate,
    recipe_folders,
)
from asr.corpora.utterance import Listed, Utterance, parse_gender, parse_seconds
from asr.errors import InputError
from asr.files import read_lines, reading
from asr.text.normalise import composed


def list_kaldi(folder: Path, allow_commands: bool) -> Iterator[Listed]:
    recordings = dict(_read_recordings(find_table(folder, "wav.scp"), allow_commands))
    texts, speakers, spk2gender = (
        read_keyed(find_table(folder, name)) for name in ("text", "utt2spk", "spk2gender")
    )
    genders = {name: own for name, (_, own) in spk2gender.items()}
    segmented = (segments := find_table(folder, "segments")).exists()
    spans = dict(_read_segments(segments, recordings)) if segmented else recordings
    for name in sorted(spans.keys() | texts.keys()):
        if name in spans:
            place, utterance = spans[name]
        else:
            place = texts[name][0]
            cause = f"{place}: no audio; {'segments' if segmented else 'wav.scp'} lacks this id"
            utterance = Utterance(name, name, None, name, NoAudio(cause))
        text = texts[name][1] if name in texts else None
        speaker = (composed(speakers[name][1]) if name in speakers else "") or utterance.recording
        gender = parse_gender(genders.get(speaker))
        yield place, replace(utterance, text=text, speaker=speaker, gender=gender)


def find_table(folder: Path, name: str) -> Path:
    """Windows ignores letter case, and its editors add ".txt". The file may not exist."""
    with reading(folder):
        if (folder / name).exists():
            return folder / name
        alike = (path for path in folder.iterdir() if table_name(path) == name and path.is_file())
        return min(alike, default=folder / name)


def table_name(path: Path) -> str:
    return path.name.lower().removesuffix(".txt")


def read_keyed(path: Path) -> dict[str, tuple[str, str]]:
    """{first field: (place, rest of the line)}; empty if there is no such file."""
    table: dict[str, tuple[str, str]] = {}
    for number, line in read_lines(path) if path.exists() else ():
        key = line.split(maxsplit=1)[0]
        place, value = f"{path}, line {number}", line[len(key) :].lstrip()
        key = composed(key)  # an id from a file's name may have its accents apart
        if table.setdefault(key, (place, value))[1] != value:
            raise InputError(f'{place}: id "{key}" is used already ({table[key][0]})')
    return table


def _read_recordings(path: Path, allow_commands: bool) -> Iterator[tuple[str, Listed]]:
    folders = recipe_folders(path)
    for name, (place, value) in read_keyed(path).items():
        audio: AudioFile | NoAudio
        if not value:
            audio = NoAudio(f"{place}: no audio file follows the id")
        elif not value.endswith("|"):
            audio = AudioFile(locate(value.strip('"'), *folders))
        elif allow_commands:
            audio = AudioCommand(value[:-1].strip())
        else:
            raise command_refusal(place)
        yield name, (place, Utterance(name, name, None, name, audio))


def _read_segments(path: Path, recordings: dict[str, Listed]) -> Iterator[tuple[str, Listed]]:
    for name, (place, value) in read_keyed(path).items():
        fields = value.split()
        if len(fields) not in (3, 4) or not all(
            re.fullmatch(r"\d{1,9}", own) for own in fields[3:]
        ):
            raise InputError(f"{place}: expected id, recording, start, end and maybe a channel")
        recording, channels = composed(fields[0]), tuple(map(int, fields[3:]))
        start, end = (parse_seconds(field, place) for field in fields[1:3])
        audio = recordings[recording][1].audio if recording in recordings else None
        if isinstance(audio, AudioFile):
            audio = replace(audio, channels=channels)
        audio = audio or NoAudio(f"{place}: no audio; wav.scp has no recording {recording}")
        duration = math.inf if end == -1 else end - start
        channel = min(channels, default=0)
        yield name, (place, Utterance(name, name, None, recording, audio, channel, start, duration))
