"""Options that several commands share."""

import logging
from collections.abc import Callable, Container
from enum import Enum
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

logger = logging.getLogger(__name__)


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
RescoreLm = Annotated[
    Path | None, Option(metavar="ARPA", help="The second pass's model, for the model's own.")
]
Classes = Annotated[
    Path | None, Option(metavar="FILE", help="The members of the language model's <classes>.")
]
Weight = Annotated[float | None, Option(min=1e-30, max=1e30, help="Times each word's own.")]
Important = Annotated[
    Path | None, Option(metavar="FILE", help="Names and terms to get right, one a line.")
]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.")]
Detector = Annotated[
    str | None, Option(help="What finds the speech: neural or level. Default: the model's.")
]
Threads = Annotated[int | None, Option(min=1, help="Default: one for each core.")]
AllowCommands = Annotated[
    bool, Option("--allow-commands", help="Let the corpus's piped audio entries run in a shell.")
]


# By the fields of `Settings`, which has the defaults.
SETTINGS: dict[str, Any] = {
    "important": Important,
    "important_weight": Annotated[
        float | None,
        Option(min=1e-30, help="Multiply their probabilities by this. Default: as each one needs."),
    ],
    "state": Annotated[str | None, Option(help="Add the list's entries under the line \\[STATE].")],
    "model": Model,
    "graph": Graph,
    "lm": Lm,
    "text": Text,
    "classes": Classes,
    "rescore_lm": RescoreLm,
    "rescore": Annotated[
        bool | None, Option("--rescore/--no-rescore", help="Use the graph's second-pass models.")
    ],
    "repair": Annotated[
        bool | None,
        Option(
            "--repair/--no-repair",
            help="Try again where a result is in doubt. Default: with a pretrained model.",
        ),
    ],
    "calibration": Annotated[
        Path | None, Option(metavar="FILE", help="From `asr calibrate`, for the model's own.")
    ],
    "engine": Annotated[
        EngineName | None, Option(help="Default: k2 on CUDA if it is installed, else native.")
    ],
    "device": Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: cpu.")],
    "precision": Annotated[
        str | None, Option(help="Of a pretrained encoder: int8 or float32. Default: int8 on a CPU.")
    ],
    "detector": Detector,
    "beam": Annotated[float | None, Option(help="Wider: slower, fewer search errors.")],
    "max_active": Annotated[
        int | None, Option(help="Most states a frame. More: slower, fewer search errors.")
    ],
    "lattice_beam": Annotated[
        float | None, Option(help="Wider: larger lattices with more alternatives.")
    ],
    "lm_weight": Annotated[
        float | None, Option(help="Higher trusts the language model more. Default: the model's.")
    ],
    "word_cost": Annotated[
        float | None, Option(help="Higher gives fewer words. Default: the model's.")
    ],
    "oov_cost": Annotated[
        float | None, Option(help="Higher gives fewer OOVs. Default: the model's.")
    ],
    "batch_frames": Annotated[
        int | None,
        Option(
            min=1, help="On a GPU. More: faster, and 300 kB of its memory each. Default: 100,000."
        ),
    ],
}


def with_settings(without: Container[str] = ()) -> Callable[[Callable], Callable]:
    """Give a command the options in `SETTINGS`. It gets them as its first argument."""
    names = [name for name in SETTINGS if name not in without]

    def decorate(function: Callable) -> Callable:
        def command(**given: Any) -> None:
            from asr.settings import Settings

            chosen = {name: given.pop(name) for name in names}
            values = {name: getattr(v, "value", v) for name, v in chosen.items() if v is not None}
            function(Settings(**values), **given)

        _, *parameters = signature(function).parameters.values()
        kind = Parameter.KEYWORD_ONLY
        parameters += [Parameter(n, kind, default=None, annotation=SETTINGS[n]) for n in names]
        vars(command)["__signature__"] = Signature(parameters)
        command.__annotations__ = {own.name: own.annotation for own in parameters}
        command.__name__, command.__doc__ = function.__name__, function.__doc__
        return command

    return decorate


def warn_uncalibrated() -> None:
    logger.warning(
        "asr: not calibrated for this model and these settings, so confidences only rank the "
        "results and none is reliable; see `asr calibrate`"
    )
