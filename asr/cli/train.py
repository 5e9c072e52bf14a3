"""`asr train`: the recipe, from a corpus to a model and its results."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli import options
from asr.files import read_json

Corpus = Annotated[str | None, typer.Option(metavar="CORPUS", help="Replaces the config's.")]


def train(
    config: Annotated[
        Path | None, typer.Argument(help="A YAML file, as in configs/. Default: a plain GMM.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The model's folder. Default: exp/CONFIG.")
    ] = None,
    train: Corpus = None,
    dev: Corpus = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="CORPUS", help="Repeat it for several.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Text for the language model.")
    ] = None,
    lexicon: Annotated[str | None, typer.Option(metavar="FILE", help="Default: CMUdict.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as language_model.order=3."),
    ] = None,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Train a recogniser on a corpus, and print its results. A rerun resumes."""
    from asr.train.config import load_config, parse_change

    given = {
        "corpora.train": train,
        "corpora.dev": dev,
        "corpora.test": test,
        "language_model.text": text,
        "lexicon": lexicon,
    }
    pairs = [(key, value) for key, value in given.items() if value]
    settings = load_config(config, [*pairs, *map(parse_change, changes or ())])

    from asr.train.recipe import run_recipe

    out = out or Path("exp") / (config.stem if config else "default")
    results = run_recipe(
        settings, out, threads=threads, device=device, allow_commands=allow_commands
    )
    if results:
        print(results)
        record = read_json(out / "results.json")
        parts = record["training"], *record["sets"].values()
        raise typer.Exit(any(own["skipped"] for own in parts))
