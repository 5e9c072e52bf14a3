"""`asr calibrate`: fit confidences, and the threshold of `reliable`, to the user's own speech."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.cli import options
from asr.cli.outputs import check_output
from asr.errors import InputError

if TYPE_CHECKING:
    from asr.settings import Settings


@options.with_settings(without={"calibration", "batch_frames"})
def calibrate(
    settings: "Settings",
    corpus: Annotated[str, typer.Argument(help="Transcribed speech that nothing was trained on.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file, for --calibration.")],
    wanted_precision: Annotated[
        float,
        typer.Option(
            min=0.01, max=0.9999, help="Of reliable segments, the share with no error at all."
        ),
    ] = 0.95,
    threads: options.Threads = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Fit confidences to transcribed speech, and pick the threshold for a wanted precision."""
    from asr.confidence.calibration import Calibration
    from asr.corpora import load_corpus
    from asr.train.calibration import calibrate_settings, summary

    check_output(out)
    if out.is_file():
        try:
            Calibration.load(out)
        except InputError:
            raise InputError(f"{out}: would be overwritten; name a new file") from None
    utterances = load_corpus(corpus, allow_commands=allow_commands)
    calibration, cases = calibrate_settings(settings, utterances, wanted_precision, threads)
    calibration.save(out)
    print(summary(calibration, cases))
