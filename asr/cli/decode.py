"""`asr decode` for a corpus, and `asr transcribe` for audio files."""

import logging
from collections import Counter
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from asr.cli import options
from asr.errors import InputError

logger = logging.getLogger(__name__)


class Format(str, Enum):
    text = "text"
    json = "json"


def decode(
    corpus: Annotated[
        str, typer.Argument(help="A Lhotse manifest, a Kaldi data folder, a table or a folder.")
    ],
    model: options.Model,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    graph: options.Graph = None,
    engine: options.Engine = options.EngineName.auto,
    device: options.Device = "cpu",
    beam: options.Beam = 13.0,
    max_active: options.MaxActive = 7000,
    lattice_beam: options.LatticeBeam = 6.0,
    lm_weight: options.LmWeight = None,
    word_cost: options.WordCost = None,
    threads: options.Threads = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace results of another corpus or setting.")
    ] = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Decode a corpus into hypotheses, word times and lattices. A rerun resumes."""
    from asr.batch.decoding import decode_corpus
    from asr.recognizer import Recognizer

    recognizer = Recognizer.load(
        model,
        graph=graph,
        engine=engine.value,
        device=device,
        beam=beam,
        max_active=max_active,
        lattice_beam=lattice_beam,
        lm_weight=lm_weight,
        word_cost=word_cost,
    )
    summary = decode_corpus(
        recognizer, corpus, out, threads=threads, overwrite=overwrite, allow_commands=allow_commands
    )
    print(
        f"Decoded {summary.utterances} utterances ({summary.hours:.2f} h) in "
        f"{summary.seconds:.0f} s into {out}: {len(summary.partial)} partial, "
        f"{len(summary.skipped)} skipped"
    )
    raise typer.Exit(bool(summary.skipped))


def transcribe(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="WAV, FLAC, MP3, Ogg…")],
    model: options.Model,
    form: Annotated[
        Format, typer.Option("--format", help="json: one object a line, with word times.")
    ] = Format.text,
    graph: options.Graph = None,
    engine: options.Engine = options.EngineName.auto,
    device: options.Device = "cpu",
    beam: options.Beam = 13.0,
    max_active: options.MaxActive = 7000,
    lm_weight: options.LmWeight = None,
    word_cost: options.WordCost = None,
    threads: options.Threads = None,
) -> None:
    """Print the words of audio files. With several files, each line starts with the file's id."""
    from asr.output.transcripts import Transcript, json_line, kaldi_line
    from asr.recognizer import Recognizer
    from asr.threads import in_threads

    recognizer = Recognizer.load(
        model,
        graph=graph,
        engine=engine.value,
        device=device,
        beam=beam,
        max_active=max_active,
        lm_weight=lm_weight,
        word_cost=word_cost,
    )

    def attempt(path: Path) -> Transcript | InputError:
        try:
            return recognizer.transcribe(path)
        except InputError as error:
            return error

    stems, failures = Counter(path.stem for path in set(audio)), 0
    for path, result in zip(audio, in_threads(attempt, audio, threads), strict=True):
        name = path.stem if stems[path.stem] == 1 else str(path)
        if isinstance(result, InputError):
            logger.error("asr: %s", result)
            failures += 1
        elif form is Format.json:
            print(json_line(name, result), flush=True)
        else:
            line = (
                kaldi_line("_".join(name.split()), result.text) if len(audio) > 1 else result.text
            )
            print(line, flush=True)
    if failures and len(audio) > 1:
        logger.error("asr: skipped %d of %d files", failures, len(audio))
    raise typer.Exit(bool(failures))
