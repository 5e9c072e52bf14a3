"""Wake-Up-Word Corpus II (Këpuska): telephone sentences addressed to a voice assistant."""

import re
from collections.abc import Iterator
from pathlib import Path

from asr.corpora.storage import AudioFile
from asr.corpora.utterance import Listed, Utterance, parse_gender
from asr.errors import InputError
from asr.files import read_json

CALLS = {"train": range(200), "dev": range(200, 250), "test": range(250, 100_000)}

_CLEANING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("\N{REPLACEMENT CHARACTER}", "'"),
        (r"[\[{]+[^\[\]{}]*[\]}]+|\[[a-z ]+/|</?\w+>", " "),  # events, and the ends of spans
        (r"\(-\)", "-"),
        (r"[_()+*^%@]", " "),
        (r"(?<!\S)-\w\S*|\S*\w-(?![\w-])", " "),  # cut words
        (r"(?i)th ?ink[ -]*engine", "ThinkEngine"),
        (r"(?i)wild[ -]+fire|wildifre", "Wildfire"),
        (r"(?i)oper-rator|opaarator", "Operator"),
        (r"(?i)\bonward\b", "Onword"),
        (r"(?i)(?<=[a-z])(?=Operator|ThinkEngine|Onword|Wildfire|Voyager)", " "),  # a lost space
        (r"(?i)(?<=Operator)(?=[a-z]{2})", " "),
    ]
]


def list_wuw(folder: Path, part: str) -> Iterator[Listed]:
    """Each call stands for a speaker: the corpus does not say who called twice."""
    listing = folder / "data.json"
    content = read_json(listing)
    try:
        for number, entry in enumerate(content["entries"], 1):
            if (call := int(entry["sessionNumber"])) in CALLS[part]:
                path = folder.absolute() / entry["filePath"]
                text, audio = clean_transcript(entry["transcription"]), AudioFile(str(path))
                speaker, gender = f"WUWII{call:05d}", parse_gender(entry.get("gender"))
                utterance = Utterance(path.stem, speaker, text, path.stem, audio, gender=gender)
                yield f"{listing}, entry {number}", utterance
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{listing}: not the listing of WUW-II ({error!r})") from None


def clean_transcript(written: str) -> str | None:
    """The whole words of a transcript, or None where the transcriber gave up on the file."""
    if written.strip() in ("", "[[skip]]", "(( ))"):
        return None
    for pattern, replacement in _CLEANING:
        written = pattern.sub(replacement, written)
    return re.sub(r"~([A-Za-z]+)", lambda letters: f" {' '.join(letters[1])} ", written)
