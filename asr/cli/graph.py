"""`asr graph`: compose a decoding graph."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli import options
from asr.errors import InputError

app = typer.Typer(help="Compose decoding graphs.", no_args_is_help=True)


@app.command()
def build(
    model: options.Model,
    lm: Annotated[Path | None, typer.Option(help="An ARPA file. Default: the model's.")] = None,
    lexicon: Annotated[
        Path | None, typer.Option(help="A lexicon in the model's phones. Default: the model's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the model's own graph folder.")
    ] = None,
) -> None:
    """Compose the model's triphones, a lexicon and a language model into a graph."""
    from asr.acoustic.gmm import GmmModel
    from asr.graph.building import build_graph_from_files
    from asr.graph.decoding import KIND
    from asr.graph.folder import ModelFolder
    from asr.store import check_replaceable

    files = ModelFolder.open(model)
    out = out or files.graph
    if (lm or lexicon) and out.resolve() == files.graph.resolve():
        raise InputError("with --lm or --lexicon, give --out a new folder, and decode with --graph")
    check_replaceable(out, KIND)
    topology = GmmModel.load(files.acoustic).topology
    build_graph_from_files(topology, lexicon or files.lexicon, lm or files.language_model).save(out)
