"""LibriSpeech (Panayotov, Chen, Povey and Khudanpur): read English, from openslr.org."""

import tarfile
from collections.abc import Iterator
from http.client import HTTPException
from itertools import groupby
from pathlib import Path

from asr.audio.reading import AUDIO_SUFFIXES
from asr.corpora.folder import walk
from asr.corpora.kaldi import read_keyed
from asr.corpora.storage import AudioFile
from asr.corpora.utterance import Listed, Utterance, parse_gender
from asr.errors import InputError, first_line
from asr.files import read_lines
from asr.saving import cache_folder

PARTS = {  # each part's resource number at openslr.org
    **dict.fromkeys(["train-clean-5", "dev-clean-2"], 31),
    **dict.fromkeys(["train-clean-100", "train-clean-360", "train-other-500"], 12),
    **dict.fromkeys(["dev-clean", "dev-other", "test-clean", "test-other"], 12),
}
TRANSCRIPTS = ".trans.txt"


def is_librispeech(folder: Path) -> bool:
    """Whether `folder` is a part, or one of its speakers or chapters."""
    if any(any(folder.glob(f"{'*/' * depth}*{TRANSCRIPTS}")) for depth in range(3)):
        return True
    if found := sorted({path.parents[2].name for path in folder.glob(f"*/*/*/*{TRANSCRIPTS}")}):
        raise InputError(f"{folder}: name one part of LibriSpeech in it: {', '.join(found)}")
    return False


def list_librispeech(folder: Path) -> Iterator[Listed]:
    genders = read_genders(folder.absolute())
    for chapter, group in groupby(walk(folder.absolute()), lambda path: path.parent):
        files = list(group)
        audio = {path.stem: path for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
        listings = [path for path in files if path.name.endswith(TRANSCRIPTS)]
        texts = {name: line for path in listings for name, line in read_keyed(path).items()}
        for name in sorted(audio.keys() | texts.keys()):
            path = str(audio.get(name) or chapter / f"{name}.flac")
            place, text = texts.get(name, (path, None))
            gender = genders.get(speaker := name.partition("-")[0])
            yield place, Utterance(name, speaker, text, name, AudioFile(path), gender=gender)


def read_genders(folder: Path) -> dict[str, str | None]:
    """By speaker, from the list that lies beside the parts."""
    listings = filter(Path.is_file, (own / "SPEAKERS.TXT" for own in folder.parents[:3]))
    rows = (line.split("|") for path in listings for _, line in read_lines(path))
    return {row[0].strip(): parse_gender(row[1]) for row in rows if len(row) > 1}


def check_part(part: str) -> None:
    if part not in PARTS:
        raise InputError(f'LibriSpeech has no part "{part}"; its parts are {", ".join(PARTS)}')


def download(part: str) -> Path:
    """The part's folder in the cache, where Lhotse downloads it the first time."""
    check_part(part)
    cache = cache_folder()
    folder, archive = cache / "LibriSpeech" / part, cache / f"{part}.tar.gz"
    if not (folder / ".completed").exists():
        from lhotse.recipes import librispeech

        try:
            librispeech.download_librispeech(cache, dataset_parts=[part])
        except (OSError, EOFError, HTTPException, tarfile.TarError) as error:
            if isinstance(error, EOFError | tarfile.TarError):
                archive.unlink(missing_ok=True)  # resuming a damaged archive would fail for ever
            raise InputError(
                f"could not download LibriSpeech {part} into {cache}: {first_line(error)}. "
                "Run again to retry, or unpack "
                f"https://www.openslr.org/resources/{PARTS[part]}/{part}.tar.gz yourself "
                f"and name its folder LibriSpeech/{part} as the corpus"
            ) from None
        archive.unlink(missing_ok=True)
    return folder
