"""From evidence to probabilities: three logistic models and two thresholds, and their file."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import mul

import numpy as np

from asr.confidence.evidence import Features
from asr.errors import InputError
from asr.files import PathLike, read_json
from asr.saving import write_json
from asr.store import check_version

KIND, VERSION = "calibration", 1
Logistic = Mapping[str, float]  # weights by term; "base" is the constant


def probabilities(model: Logistic, features: Features) -> np.ndarray:
    total = np.zeros(len(features["narrow"]))
    for term, weight in model.items():
        total += weight * term_values(term, features)
    return 0.5 + 0.5 * np.tanh(total / 2)


def term_values(term: str, features: Features) -> np.ndarray | float:
    """The product of the features in a term such as "listed*rarity"."""
    try:
        return 1.0 if term == "base" else reduce(mul, map(features.__getitem__, term.split("*")))
    except KeyError as error:
        raise InputError(f"the calibration weighs {error}, which is no feature") from None


@dataclass(frozen=True)
class Calibration:
    """The defaults are no calibration at all: a word's GWPP, and their product."""

    word: Logistic = field(default_factory=lambda: {"gwpp": 1.0})  # that it is right
    segment: Logistic = field(default_factory=lambda: {"all_right": 1.0})  # that it has no error
    oov: Logistic = field(default_factory=lambda: {"base": -9.0})  # that a wrong word is an OOV's
    threshold: float = 0.9  # a segment at or above it is reliable
    word_threshold: float = 0.5  # in any other, a word below it is in doubt
    precision: float = 0.0  # the share of reliable segments that were right when it was fitted
    fitted_for: str = ""  # a digest of the model, the graph and the weights; empty if it was not

    def save(self, path: PathLike) -> None:
        write_json(path, {"kind": KIND, "version": VERSION, **asdict(self)})

    @classmethod
    def load(cls, path: PathLike) -> "Calibration":
        stored = check_version(read_json(path), path, KIND, VERSION)
        try:
            models = [
                {k: float(v) for k, v in stored[n].items()} for n in ("word", "segment", "oov")
            ]
            numbers = [float(stored[n]) for n in ("threshold", "word_threshold", "precision")]
            if all(math.isfinite(v) for own in (*map(dict.values, models), numbers) for v in own):
                return cls(*models, *numbers, str(stored["fitted_for"]))  # type: ignore[arg-type,call-arg]
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise InputError(
            f"{path}: damaged (a number is missing); delete it, and run `asr calibrate`"
        )
