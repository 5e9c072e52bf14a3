"""`asr decode`: a corpus to hypotheses, word times and lattices."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli import options
from asr.errors import InputError


def decode(
    context: typer.Context,
    corpus: Annotated[
        str, typer.Argument(help="A Lhotse manifest, a Kaldi data folder, a table or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    important: options.Important = None,
    important_weight: options.ImportantWeight = None,
    state: options.State = None,
    model: options.Model = None,
    graph: options.Graph = None,
    lm: options.Lm = None,
    text: options.Text = None,
    engine: options.Engine = options.EngineName.auto,
    device: options.Device = "cpu",
    precision: options.Precision = "auto",
    detector: options.Detector = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
    lattice_beam: options.LatticeBeam = None,
    lm_weight: options.LmWeight = None,
    word_cost: options.WordCost = None,
    oov_cost: options.OovCost = None,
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

    settings = options.settings_of(context)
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
        f"{len(summary.damaged)} damaged, {len(summary.skipped)} skipped"
    )
    raise typer.Exit(bool(summary.skipped or summary.damaged))
