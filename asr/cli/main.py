"""The entry point: gathers the commands, and turns bad input into one line and an exit code."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
def describe(context: typer.Context) -> None:
    """Transcribe speech; and train, run and score a recogniser."""
    if context.invoked_subcommand in ("lm", "score"):
        context.with_resource(text_work())


@contextmanager
def text_work() -> Iterator[None]:
    """It makes many lists and no cycles, and has no use for the BLAS threads that NumPy starts."""
    with ExitStack() as undo:
        if gc.isenabled():
            gc.disable()
            undo.callback(gc.enable)
        if "OPENBLAS_NUM_THREADS" not in os.environ:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            undo.callback(os.environ.pop, "OPENBLAS_NUM_THREADS")
        yield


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
    atexit.register(gc.freeze)  # or Python searches every module for cycles as it exits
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
