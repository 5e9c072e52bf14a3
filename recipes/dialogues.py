"""User turns of the Schema-Guided Dialogue corpus, and synthetic speech for them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import soundfile

from asr.corpora import Utterance, load_corpus
from asr.files import digest, read_json
from asr.progress import track
from asr.saving import replacing, write_text
from asr.text.normalise import normalise
from recipes.voices import RATE, VOICES, speak


class Turn(NamedTuple):
    words: list[str]
    asked: frozenset[str]  # the slots that the system has just asked for
    values: list[tuple[str, str]]  # each slot that the turn fills, and its normalised words


def turns_of(folder: Path, appointments: bool) -> Iterator[Turn]:
    """From one part of the corpus: those on appointments, or those on travel."""
    for path in sorted(folder.glob("dialogues_*.json")):
        for dialogue in read_json(path):
            if appointments != any(name.startswith("Services_") for name in dialogue["services"]):
                continue
            asked: frozenset[str] = frozenset()
            for turn in dialogue["turns"]:
                text, frames = turn["utterance"], turn["frames"]
                if turn["speaker"] == "SYSTEM":
                    acts = (act for frame in frames for act in frame["actions"])
                    asked = frozenset(act["slot"] for act in acts if act["act"] == "REQUEST")
                elif words := normalise(text):
                    spans = (span for frame in frames for span in frame["slots"])
                    said = ((s["slot"], text[s["start"] : s["exclusive_end"]]) for s in spans)
                    yield Turn(words, asked, [(n, " ".join(normalise(own))) for n, own in said])


def user_turns(folder: Path, appointments: bool) -> list[list[str]]:
    return [turn.words for turn in turns_of(folder, appointments)]


def synthetic(turns: Sequence[Turn], folder: Path) -> list[Utterance]:
    """Each id is its turn's number. Speech that is in the folder already is kept."""
    rows = ["id\taudio\ttext\tspeaker\n"]
    for number, turn in enumerate(track(turns, "Speaking", len(turns))):
        text, voice = " ".join(turn.words), number % len(VOICES)
        if not (path := folder / f"{digest(text, voice)}.flac").exists():
            with replacing(path) as temporary:
                soundfile.write(temporary, speak(f"{text}.", voice), RATE)
        rows.append(f"{number:05d}\t{path.name}\t{text}\t{voice}\n")
    write_text(table := folder / f"{digest(rows)}.tsv", "".join(rows))
    return sorted(load_corpus(table), key=lambda own: (own.speaker, own.id))
