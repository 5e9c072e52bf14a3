"""`asr decode` for a corpus, and `asr transcribe` for audio files."""

import logging
from collections import Counter
from enum import Enum
from functools import partial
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
    batch_frames: Annotated[
        int, typer.Option(min=1, help="On a GPU. More: faster, and 300 kB of its memory each.")
    ] = 100_000,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes or Slurm jobs. Default: one a GPU, or 1.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Of each worker. Default: its share of the cores.")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Run the workers as Slurm jobs.")] = False,
    slurm_option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For sbatch, such as partition=gpu. Repeatable."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace results of another corpus or setting.")
    ] = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Decode a corpus into hypotheses, word times and lattices. A rerun resumes."""
    from asr.batch.cluster import Cluster
    from asr.batch.decoding import decode_corpus
    from asr.settings import Settings

    search = (beam, max_active, lattice_beam, lm_weight, word_cost, batch_frames)
    settings = Settings(model, graph, engine.value, device, *search)
    if slurm_option and not slurm:
        raise InputError("--slurm-option needs --slurm")
    pairs = (option.lstrip("-").partition("=") for option in slurm_option or ())
    cluster = Cluster(workers, threads, slurm, {key: value or True for key, _, value in pairs})
    summary = decode_corpus(
        settings, corpus, out, cluster, overwrite=overwrite, allow_commands=allow_commands
    )
    print(
        f"Decoded {summary.utterances} utterances ({summary.hours:.2f} h) into {out}, at "
        f"{summary.rtfx:.0f}x real time a worker: {len(summary.partial)} partial, "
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
    from asr.audio.reading import read_audio
    from asr.output.transcripts import json_line, kaldi_line
    from asr.recognizer import Recognizer, Request, named
    from asr.settings import Settings

    settings = Settings(
        model,
        graph,
        engine.value,
        device,
        beam,
        max_active,
        lm_weight=lm_weight,
        word_cost=word_cost,
    )
    requests = (Request(partial(read_audio, path), tag=path) for path in audio)
    stems, failures = Counter(path.stem for path in set(audio)), 0
    for request in Recognizer.from_settings(settings).transcribe_all(requests, threads):
        path, result = request.tag, request.transcript
        name = path.stem if stems[path.stem] == 1 else str(path)
        if not result:
            logger.error("asr: %s", named(request.error, path))
            failures += 1
        elif form is Format.json:
            print(json_line(name, result), flush=True)
        elif len(audio) > 1:
            print(kaldi_line("_".join(name.split()), result.text), flush=True)
        else:
            print(result.text)
    if failures and len(audio) > 1:
        logger.error("asr: skipped %d of %d files", failures, len(audio))
    raise typer.Exit(bool(failures))
