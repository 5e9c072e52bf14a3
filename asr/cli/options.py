"""Options that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option


class EngineName(str, Enum):
    auto = "auto"
    native = "native"
    k2 = "k2"


Model = Annotated[Path, Option(metavar="DIR", help="The folder that `asr train` wrote.")]
Graph = Annotated[
    Path | None, Option(metavar="DIR", help="A graph from `asr graph build`, for the model's own.")
]
Engine = Annotated[EngineName, Option(help="auto: k2 on CUDA if it is installed, else native.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.")]
Beam = Annotated[float, Option(help="Wider: slower, fewer search errors.")]
MaxActive = Annotated[int, Option(help="Most states a frame. More: slower, fewer search errors.")]
LatticeBeam = Annotated[float, Option(help="Wider: larger lattices with more alternatives.")]
LmWeight = Annotated[
    float | None, Option(help="Higher trusts the language model more. Default: the model's.")
]
WordCost = Annotated[float | None, Option(help="Higher gives fewer words. Default: the model's.")]
Threads = Annotated[int | None, Option(min=1, help="Default: one for each core.")]
AllowCommands = Annotated[
    bool, Option("--allow-commands", help="Let the corpus's piped audio entries run in a shell.")
]
