"""`asr report`: results as one HTML page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.cli import options
from asr.cli.outputs import check_writable


def report(
    results: Annotated[
        Path,
        Argument(
            help="A folder from `asr decode`, or a file or folder from "
            "`asr transcribe --format json`."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")],
    reference: Annotated[
        Path | None,
        Option(metavar="FILE", help="What was said: Kaldi text or .trn. Default: the job's own."),
    ] = None,
    limit: Annotated[
        int, Option(min=0, help="Most segments to list. More: a larger page, slower to write.")
    ] = 200,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Write one HTML page for checking results by ear, least reliable first."""
    from asr.output.report import write_report

    check_writable(out)
    write_report(results, out, reference, limit=limit, allow_commands=allow_commands)
