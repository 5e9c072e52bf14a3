"""The entry point: gathers the commands, and turns bad input into one line and an exit code."""

import logging
import os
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
from asr.cli.outputs import StandardOutput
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
    # If it was closed, writing must fail as it does on a file that is open for reading.
    stream = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stdout = StandardOutput(stream)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        sys.exit(1)
    except InputError as error:
        sys.exit(f"asr: {error}")
    except OSError as error:
        sys.exit(f"asr: {error.filename}: {error.strerror}" if error.filename else f"asr: {error}")
    except MemoryError:
        sys.exit("asr: out of memory")
    except SystemExit as stop:
        if stop.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            print("asr: interrupted", file=sys.stderr)
        raise
