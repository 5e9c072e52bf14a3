"""`asr align`: the times of a known transcript's words and phones."""

import logging
import sys
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from asr.cli import options
from asr.cli.outputs import new_files
from asr.errors import InputError, Skipped
from asr.files import read_lines
from asr.progress import track
from asr.saving import write_text
from asr.threads import Workers, start_workers

if TYPE_CHECKING:
    from asr.corpora import Utterance
    from asr.output.alignments import Alignment

logger = logging.getLogger(__name__)


class Format(str, Enum):
    ctm = "ctm"
    textgrid = "textgrid"


def align(
    source: Annotated[
        str, typer.Argument(metavar="AUDIO|CORPUS", help="A recording, or a transcribed corpus.")
    ],
    transcript: Annotated[
        Path | None, typer.Argument(help="A text file with what is said in the recording.")
    ] = None,
    model: options.Model = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.ctm,
    phones: Annotated[
        bool, typer.Option("--phones", help="CTM of phones, not words. It needs a trained model.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a new file here for each utterance.")
    ] = None,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Print when each word of a transcript was said."""
    from asr.aligner import Aligner
    from asr.models import DEFAULT_MODEL, TrainedModel, open_model

    skipped = Skipped()
    utterances = read_source(source, transcript, allow_commands, skipped)
    suffix = "TextGrid" if form is Format.textgrid else "ctm"
    files = {own.id: f"{file_name(own.id)}.{suffix}" for own in utterances}
    targets = new_files(out, files) if out else {}
    if form is Format.textgrid and len(utterances) > 1 and not out:
        raise InputError("--format textgrid with several utterances needs --out DIR")
    if phones and not (model and isinstance(open_model(model), TrainedModel)):
        raise InputError("--phones needs a --model from `asr train`; a pretrained one has none")
    aligner = Aligner.load(model or DEFAULT_MODEL, threads, device=device)

    def attempt(workers: Workers, utterance: "Utterance") -> "Alignment | InputError":
        try:
            return aligner.run(utterance.stream, utterance.text or "", workers)
        except InputError as error:
            return error

    with start_workers(threads) as cores:
        outer, inner = (cores, Workers()) if len(utterances) > 1 else (Workers(), cores)
        results = track(outer.map(partial(attempt, inner), utterances), "Aligning", len(utterances))
        for result, own in zip(results, utterances, strict=True):
            if isinstance(result, InputError):
                if transcript:
                    raise InputError(f"{source} and {transcript}: {result}")
                skipped.add(own.id, result)
                continue
            for words, start, end in result.doubtful:
                place = f"{own.id}, {own.start + start:.1f} to {own.start + end:.1f} s"
                logger.warning(
                    "asr: %s: does not sound like %s", place, f'"{words}"' if words else "a pause"
                )
            content = "".join(f"{line}\n" for line in lines_of(result, own, form, phones))
            if out:
                write_text(targets[own.id], content)
            else:
                sys.stdout.write(content)
    raise typer.Exit(bool(skipped))


def read_source(
    source: str, transcript: Path | None, allow_commands: bool, skipped: Skipped
) -> list["Utterance"]:
    from asr.corpora import Utterance, load_corpus
    from asr.corpora.storage import AudioFile

    if transcript:
        name = "_".join(Path(source).stem.split())
        text = " ".join(line for _, line in read_lines(transcript))
        AudioFile(source).describe()  # before a model is fetched for nothing
        return [Utterance(name, name, text, name, AudioFile(source))]
    utterances = load_corpus(source, allow_commands, skipped)
    if not any(own.text for own in utterances):
        raise InputError(f"{source}: has no transcript; give a text file after a recording")
    return utterances


def file_name(key: str) -> str:
    """Only what a file system could take for something else is escaped."""
    return "".join(quote(c, safe="") if c in '/\\%:*?"<>|' else c for c in key)


def lines_of(result: "Alignment", own: "Utterance", form: Format, phones: bool) -> list[str]:
    from asr.output.alignments import ctm_lines, textgrid_lines

    if form is Format.textgrid:
        return list(textgrid_lines(result, own.start))
    return ctm_lines(
        own.recording, own.channel, own.start, result.phones if phones else result.words
    )
