"""`asr graph`: compose a decoding graph."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli import options
from asr.cli.outputs import check_writable
from asr.errors import InputError

app = typer.Typer(help="Compose decoding graphs.", no_args_is_help=True)


@app.command()
def build(
    model: options.Model = None,
    lm: options.Lm = None,
    text: options.Text = None,
    lexicon: Annotated[
        Path | None, typer.Option(help="A lexicon in the model's phones. Default: the model's.")
    ] = None,
    rescore_lm: options.RescoreLm = None,
    classes: options.Classes = None,
    important: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Words to reweight in the graph.")
    ] = None,
    weight: options.Weight = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the model's own graph folder.")
    ] = None,
) -> None:
    """Compose a model's units, a lexicon and a language model into a graph."""
    from asr.graph.decoding import KIND
    from asr.models import DEFAULT_MODEL, open_model
    from asr.models.graphs import GraphSources
    from asr.store import check_replaceable

    sources = GraphSources(lm, text, lexicon, rescore_lm, classes, important, weight)
    files = open_model(model or DEFAULT_MODEL)
    own = files.graph
    out = out or own
    if not out or (sources != GraphSources() and own and out.resolve() == own.resolve()):
        raise InputError("give --out a new folder for this graph, and decode with --graph")
    check_replaceable(out, KIND)
    check_writable(out)
    sources.build(files).save(out)
