"""The entry point: gathers the commands, and turns bad input into one line and an exit code."""

import logging
import signal
import sys

import typer

from asr.cli import (
    align,
    calibrate,
    decode,
    graph,
    lattice,
    lm,
    report,
    rescore,
    score,
    train,
    transcribe,
)
from asr.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def describe() -> None:
    """Transcribe speech; and train, run and score a recogniser."""


app.command()(transcribe.transcribe)
app.command()(align.align)
app.command()(train.train)
app.command()(decode.decode)
app.command()(rescore.rescore)
app.command()(calibrate.calibrate)
app.command()(score.score)
app.command()(report.report)
app.add_typer(lattice.app, name="lattice")
app.add_typer(lm.app, name="lm")
app.add_typer(graph.app, name="graph")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("asr").setLevel(logging.INFO)
    # Unwinding removes temporary files and stops the workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"asr: {error}")
