"""A folder of audio files with no transcripts."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from asr.audio.reading import AUDIO_SUFFIXES
from asr.corpora.storage import AudioFile
from asr.corpora.utterance import Listed, Utterance
from asr.files import as_id


def list_audio(paths: Sequence[Path]) -> Iterator[Listed]:
    absolute = [str(path.absolute()) for path in paths]
    for path, name in name_files(absolute).items():
        yield path, Utterance(name, name, None, name, AudioFile(path))


def find_audio(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def walk(folder: Path) -> Iterator[Path]:
    """The files at any depth, in a fixed order, without hidden ones such as macOS's `._a.wav`."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) not in seen
        )
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def name_files(paths: Sequence[str]) -> dict[str, str]:
    """An id for each path: its stem, or where stems clash, the path below their common folder."""
    stems = {path: as_id(Path(path).stem) for path in paths}
    uses = Counter(stems.values())
    clashing = [path for path, stem in stems.items() if uses[stem] > 1]
    common = os.path.commonpath([os.path.dirname(path) for path in clashing]) if clashing else ""
    for path in clashing:
        name = "-".join(Path(os.path.relpath(path, common)).parts)
        stems[path] = as_id(name) if not uses[as_id(name)] else f"{as_id(name)}-{len(uses)}"
        uses[stems[path]] += 1
    return stems
