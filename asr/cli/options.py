"""Options that several commands share."""

from dataclasses import fields
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

if TYPE_CHECKING:
    from asr.settings import Settings


class EngineName(str, Enum):
    auto = "auto"
    native = "native"
    k2 = "k2"


Model = Annotated[
    Path | None,
    Option(
        metavar="DIR|NAME",
        help="A folder from `asr train`, or a pretrained CTC model's folder or hub name. "
        "Default: nvidia/parakeet-ctc-0.6b.",
    ),
]
Graph = Annotated[
    Path | None, Option(metavar="DIR", help="A graph from `asr graph build`, for the model's own.")
]
Lm = Annotated[Path | None, Option(metavar="ARPA", help="A language model, for the model's own.")]
Text = Annotated[Path | None, Option(metavar="FILE", help="Or text to estimate one from.")]
Important = Annotated[
    Path | None, Option(metavar="FILE", help="Names and terms to get right, one a line.")
]
ImportantWeight = Annotated[
    float | None,
    Option(min=1e-30, help="Multiply their probabilities by this. Default: as each one needs."),
]
State = Annotated[str | None, Option(help="Add the list's entries under the line \\[STATE].")]
Precision = Annotated[
    str, Option(help="Of a pretrained encoder: int8 or float32. auto: int8 on a CPU.")
]
Detector = Annotated[
    str | None, Option(help="What finds the speech: neural or level. Default: the model's.")
]
Engine = Annotated[EngineName, Option(help="auto: k2 on CUDA if it is installed, else native.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.")]
Beam = Annotated[float | None, Option(help="Wider: slower, fewer search errors.")]
MaxActive = Annotated[
    int | None, Option(help="Most states a frame. More: slower, fewer search errors.")
]
LatticeBeam = Annotated[float | None, Option(help="Wider: larger lattices with more alternatives.")]
LmWeight = Annotated[
    float | None, Option(help="Higher trusts the language model more. Default: the model's.")
]
WordCost = Annotated[float | None, Option(help="Higher gives fewer words. Default: the model's.")]
OovCost = Annotated[float | None, Option(help="Higher gives fewer OOVs. Default: the model's.")]
Threads = Annotated[int | None, Option(min=1, help="Default: one for each core.")]
AllowCommands = Annotated[
    bool, Option("--allow-commands", help="Let the corpus's piped audio entries run in a shell.")
]


def settings_of(context: Context) -> "Settings":
    """From those of the command's options that are fields of `Settings`."""
    from asr.settings import Settings

    given = ((field.name, context.params.get(field.name)) for field in fields(Settings))
    return Settings(**{name: getattr(own, "value", own) for name, own in given if own is not None})
