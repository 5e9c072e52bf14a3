"""The entry point: gathers the commands, and turns bad input into one line and an exit code."""

import importlib
import logging
import sys

import typer

from asr.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def describe() -> None:
    """Train, run and score a speech recogniser."""


try:
    app.add_typer(importlib.import_module("asr.cli.lm").app, name="lm")
except ModuleNotFoundError:
    pass
try:
    app.command()(importlib.import_module("asr.cli.score").score)
except ModuleNotFoundError:
    pass


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("asr").setLevel(logging.INFO)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"asr: {error}")
