"""`asr decode`: a corpus to hypotheses, word times and lattices."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.cli import options
from asr.errors import InputError

if TYPE_CHECKING:
    from asr.settings import Settings


@options.with_settings()
def decode(
    settings: "Settings",
    corpus: Annotated[
        str, typer.Argument(help="A Lhotse manifest, a Kaldi data folder, a table or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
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

    if slurm_option and not slurm:
        raise InputError("--slurm-option needs --slurm")
    pairs = (option.lstrip("-").partition("=") for option in slurm_option or ())
    cluster = Cluster(workers, threads, slurm, {key: value or True for key, _, value in pairs})
    summary = decode_corpus(
        settings, corpus, out, cluster, overwrite=overwrite, allow_commands=allow_commands
    )
    if not summary.calibrated:
        options.warn_uncalibrated()
    print(
        f"Decoded {summary.utterances} utterances ({summary.hours:.2f} h) into {out}, at "
        f"{summary.rtfx:.0f}x real time a worker: {len(summary.partial)} partial, "
        f"{len(summary.damaged)} damaged, {len(summary.skipped)} skipped; "
        f"{summary.reliable} reliable"
    )
    raise typer.Exit(bool(summary.skipped or summary.damaged))
