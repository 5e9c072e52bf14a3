"""`asr rescore`: saved lattices under other models."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from asr.cli import lattice as lattices
from asr.cli import options
from asr.cli.outputs import check_writable
from asr.errors import InputError


def rescore(
    source: lattices.Source,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for text and lattices.")],
    lm: Annotated[
        Path | None, typer.Option(metavar="ARPA", help="Default: the graph's second-pass model.")
    ] = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The graph that decoded them: MODEL/graph.")
    ] = None,
    important: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Words to reweight in --lm.")
    ] = None,
    weight: options.Weight = None,
    rerank: Annotated[
        Path | None,
        typer.Option(metavar="DIR|NAME", help="A causal model, such as distilbert/distilgpt2."),
    ] = None,
    minimum_risk: Annotated[
        bool, typer.Option("--minimum-risk", help="The fewest expected errors, not the best path.")
    ] = False,
    lm_weight: Annotated[
        float | None, typer.Option(min=1e-3, max=1e9, help="Default: the lattices' own.")
    ] = None,
    words: lattices.Words = None,
    acoustic_scale: lattices.AcousticScale = 1.0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
) -> None:
    """Give saved lattices the costs of other language models, and write them with their words."""
    from asr.batch.rescoring import Rescorer, rescore_all
    from asr.lattice.kaldi import Scales

    if not (lm or graph or rerank or minimum_risk or lm_weight):
        raise InputError(
            "nothing to do; give --lm, --graph, --rerank, --lm-weight or --minimum-risk"
        )
    if (important or weight) and not (important and weight and lm):
        raise InputError("reweighting needs --important, --weight and --lm")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already exists; name a new folder")
    check_writable(out)
    rescorer = Rescorer.load(graph, lm, important, weight, rerank, device)
    if not (rescorer.model or rerank or minimum_risk or lm_weight):
        raise InputError(f"{graph}: has no second-pass model; give --lm")
    rescorer = replace(rescorer, minimum_risk=minimum_risk, lm_weight=lm_weight)
    named = lattices.chosen(source, None, words, Scales(acoustic_scale))
    print(f"Rescored {rescore_all(rescorer, named, out, threads)} lattices into {out}")
