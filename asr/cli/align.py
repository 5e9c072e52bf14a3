"""`asr align`: the times of a known transcript's words and phones."""

import logging
import os
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple
from urllib.parse import quote

import typer

from asr.cli import options
from asr.cli.outputs import Writer, new_files
from asr.errors import InputError, Skipped
from asr.files import as_id, read_lines
from asr.output.alignments import Alignment, ctm_lines, textgrid_lines
from asr.progress import track
from asr.threads import Workers, start_workers

if TYPE_CHECKING:
    from asr.corpora import Utterance

logger = logging.getLogger(__name__)


class Result(NamedTuple):
    alignment: Alignment
    utterance: "Utterance"
    phones: bool


def as_ctm(result: Result) -> list[str]:
    alignment, own, phones = result
    tier = alignment.phones if phones else alignment.words
    return ctm_lines(own.recording, own.channel, own.start, tier)


FORMATS: dict[str, Writer[Result]] = {
    "ctm": Writer("ctm", as_ctm),
    "textgrid": Writer(
        "TextGrid",
        lambda own: textgrid_lines(own.alignment, own.utterance.start),
        stands_alone=True,
    ),
}
Format = Enum("Format", {name: name for name in FORMATS}, type=str)  # type: ignore[misc]


def align(
    source: Annotated[
        str, typer.Argument(metavar="AUDIO|CORPUS", help="A recording, or a transcribed corpus.")
    ],
    transcript: Annotated[
        Path | None, typer.Argument(help="A text file with what is said in the recording.")
    ] = None,
    model: options.Model = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format["ctm"],
    phones: Annotated[
        bool, typer.Option("--phones", help="CTM of phones, not words. It needs a trained model.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a new file here for each utterance.")
    ] = None,
    device: options.Device = "cpu",
    detector: options.Detector = None,
    threads: options.Threads = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Print when each word of a transcript was said."""
    from asr.aligner import Aligner
    from asr.models import DEFAULT_MODEL, open_model

    skipped, writer = Skipped(), FORMATS[form.value]
    utterances = read_source(source, transcript, allow_commands, skipped)
    files = {own.id: f"{file_name(own.id)}.{writer.suffix}" for own in utterances}
    targets = new_files(out, files) if out else {}
    if writer.stands_alone and len(utterances) > 1 and not out:
        raise InputError(f"--format {form.value} with several utterances needs --out DIR")
    if phones and not (model and open_model(model).has_phones):
        raise InputError("--phones needs a --model from `asr train`; a pretrained one has none")
    aligner = Aligner.load(model or DEFAULT_MODEL, threads, device=device, detector=detector)

    def attempt(workers: Workers, utterance: "Utterance") -> Alignment | InputError:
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
            writer.write(Result(result, own, phones), targets.get(own.id))
    raise typer.Exit(bool(skipped))


def read_source(
    source: str, transcript: Path | None, allow_commands: bool, skipped: Skipped
) -> list["Utterance"]:
    from asr.audio.containers import open_sound
    from asr.corpora import Utterance, load_corpus
    from asr.corpora.storage import AudioFile

    if transcript:
        name = as_id(Path(source).stem)
        text = " ".join(line for _, line in read_lines(transcript))
        if os.path.isfile(source) or not os.path.exists(source):  # a pipe can be read only once
            with open_sound(source):  # before a model is fetched for nothing
                pass
        return [Utterance(name, name, text, name, AudioFile(source))]
    utterances = load_corpus(source, allow_commands, skipped)
    if not any(own.text for own in utterances):
        raise InputError(f"{source}: has no transcript; give a text file after a recording")
    return utterances


def file_name(key: str) -> str:
    """Only what a file system could take for something else is escaped."""
    return "".join(quote(c, safe="") if c in '/\\%:*?"<>|' else c for c in key)
