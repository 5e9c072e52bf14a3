"""What the recipes on confidence share: results against references, with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asr import Recognizer
from asr.confidence.diagnosis import diagnose
from asr.corpora import Utterance
from asr.output.transcripts import Transcript
from asr.scoring import Report
from asr.scoring.detection import Labels, label_words
from asr.scoring.report import percent
from asr.text.normalise import normalise
from asr.train.calibration import cases_of
from recipes.experiment import scored, transcribe

RESAMPLES = 300
# An utterance with no words is the least sure by each.
MEASURES: dict[str, Callable[[Transcript], float]] = {
    "margin": lambda result: min((own.margin for own in result.segments), default=-1.0),
    "GWPP": lambda result: float(np.prod([own.gwpp for own in result.segments] or 0)),
    "default": lambda result: result.confidence,
}


class Judged(NamedTuple):
    result: Transcript
    labels: Labels


def judged(utterances: Sequence[Utterance], results: Sequence[Transcript]) -> list[Judged]:
    labels = label_words(
        {own.id: (own.text or "").split() for own in utterances},
        {u.id: [word.text for word in r.words] for u, r in zip(utterances, results, strict=True)},
    )
    return [Judged(result, labels[own.id]) for own, result in zip(utterances, results, strict=True)]


def with_interval(figure: Callable[[np.ndarray], float], count: int, digits: int = 1) -> str:
    """`figure` of all `count` utterances' indices, and its 95% bootstrap interval."""
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    low, high = np.nanquantile([figure(own) for own in draws], [0.025, 0.975])
    return f"{figure(np.arange(count)):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def repairing(recognizer: Recognizer, wanted: bool) -> Recognizer:
    second = recognizer.second_pass
    return recognizer if wanted else replace(recognizer, second_pass=replace(second, repairs=None))


def step_figures(recognizer: Recognizer, utterances: Sequence[Utterance]) -> dict[str, Any]:
    """Of steps 2 to 4, with a recogniser that repairs."""
    before, after = (transcribe(repairing(recognizer, own), utterances) for own in (False, True))
    rows = []
    for utterance, result in zip(utterances, before, strict=True):
        cases = cases_of(recognizer, utterance.text or "", result)
        for case, segment in zip(cases, result.segments, strict=True):
            located = diagnose(case.evidence, recognizer.second_pass.calibration).in_doubt
            classed = [word.status == "oov" for word in segment.words]
            rows.append(np.array([~case.right, located, classed, case.oov]))
    wrong, located, classed, oov = np.concatenate(rows, axis=1)
    found = wrong & located
    old, new = (
        scored(utterances, (" ".join(normalise(own.text)) for own in results))
        for results in (before, after)
    )
    was, now = right_words(old), right_words(new)
    return {
        "Wrong words located": percent(found.sum(), wrong.sum()),
        "Located words that are wrong": percent(found.sum(), located.sum()),
        "Classes right": percent((classed == oov)[found].sum(), found.sum()),
        "OOVs among them": percent(oov[found].sum(), found.sum()),
        "Mended": int((now & ~was).sum()),
        "Broken": int((was & ~now).sum()),
        "WER before": old.wer,
        "WER after": new.wer,
    }


def right_words(report: Report) -> np.ndarray:
    """bool[the references' words]"""
    edits = (edit for own in report.alignments.values() for edit in own.edits)
    return np.array([edit == "C" for edit in edits if edit != "I"])
