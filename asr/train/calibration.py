"""Fitting a calibration to transcribed speech."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from asr.batch.requests import corpus_requests
from asr.confidence.calibration import Calibration, Logistic, probabilities, term_values
from asr.confidence.diagnosis import diagnose
from asr.confidence.evidence import Evidence, Features, piece_features
from asr.corpora import Utterance
from asr.errors import InputError
from asr.models import open_model
from asr.output.transcripts import Transcript
from asr.progress import track
from asr.recognizer import Recognizer
from asr.scoring.detection import auc, equal_point, label_words, nce, threshold_for_precision
from asr.settings import Settings

logger = logging.getLogger(__name__)
PRECISION = 0.95
FEWEST = 20  # right words, and wrong ones
PRODUCTS = [
    *combinations_with_replacement(("tokens", "peak", "slot", "rarity", "letters"), 2),
    *product(("listed", "narrow"), ("tokens", "misfit", "rarity", "letters")),
    *product(("narrow",), ("unknown", "very_rare", "listed", "peak", "slot")),
]
NEVER = 1.1  # a threshold


class TooLittle(InputError):
    """There are too few right or wrong words to fit anything."""


class Case(NamedTuple):
    """A segment, against its reference."""

    evidence: Evidence
    right: np.ndarray  # bool[words]
    oov: np.ndarray  # bool[words]: it stands in the place of a word outside the vocabulary
    exact: bool


def cases_of(recognizer: Recognizer, text: str, transcript: Transcript) -> list[Case]:
    """A deletion between two segments counts against both."""
    heard = [word.text for segment in transcript.segments for word in segment.words]
    labels, known = (
        label_words({"": text.split()}, {"": heard})[""],
        recognizer.engine.graph.numbers,
    )
    oov = np.array(
        [any(w not in known for w in (said or "").split()) for said in labels.said], bool
    )
    cases, first = [], 0
    for segment in transcript.segments:
        own = slice(first, first := first + len(segment.words))
        whole = labels.right[own].all() and not any(
            own.start <= n <= own.stop for n in labels.missed
        )
        if segment.evidence:
            cases.append(Case(segment.evidence, labels.right[own], oov[own], bool(whole)))
    return cases


def decode_cases(
    recognizer: Recognizer, utterances: Iterable[Utterance], threads: int | None
) -> list[Case]:
    """Of those with a transcript. One that cannot be decoded is reported and left out."""
    chosen = [own for own in utterances if own.text is not None]
    requests, cases = corpus_requests(chosen), []
    for request in track(recognizer.transcribe_all(requests, threads), "Calibrating", len(chosen)):
        if request.transcript:
            cases += cases_of(recognizer, request.tag.text, request.transcript)
        else:
            logger.warning("%s: %s", request.tag.id, request.error)
    return cases


def calibrate(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    precision: float = PRECISION,
    threads: int | None = None,
) -> tuple[Calibration, list[Case]]:
    """Repair goes by confidence, so with it the speech is decoded twice: without, and with."""
    second = recognizer.second_pass
    plain = replace(recognizer, second_pass=replace(second, repairs=None))
    calibration = fit(cases := decode_cases(plain, utterances, threads), precision)
    if second.repairs:
        repairing = replace(recognizer, second_pass=replace(second, calibration=calibration))
        calibration = fit(cases + decode_cases(repairing, utterances, threads), precision)
    return calibration, cases


def calibrate_settings(
    settings: Settings,
    utterances: Sequence[Utterance],
    precision: float = PRECISION,
    threads: int | None = None,
) -> tuple[Calibration, list[Case]]:
    """A calibration that says which settings it is for."""
    recognizer = Recognizer.from_settings(settings, threads)
    calibration, cases = calibrate(recognizer, utterances, precision, threads)
    key = settings.calibration_key(open_model(settings.model), recognizer.engine.graph)
    return replace(calibration, fitted_for=key), cases


def summary(calibration: Calibration, cases: Sequence[Case]) -> str:
    found = [diagnose(case.evidence, calibration) for case in cases]
    words = np.concatenate([own.confidences for own in found])
    right = np.concatenate([case.right for case in cases])
    accepted = [case.exact for case, own in zip(cases, found, strict=True) if not own.suspect]
    verdict = f"No threshold reaches a precision of {calibration.precision}, so nothing is reliable"
    if accepted:
        verdict = (
            f"Threshold {calibration.threshold}: {len(accepted)} of {len(cases)} segments are "
            f"reliable, and {np.mean(accepted):.1%} of those have no error"
        )
    return (
        f"Fitted on {len(right)} words, {1 - right.mean():.1%} of them wrong: "
        f"AUC {auc(words, right):.3f}, NCE {nce(words, right):.3f}\n{verdict}"
    )


def fit(cases: Sequence[Case], precision: float) -> Calibration:
    if not 0 < precision < 1:
        raise InputError(f"the precision must lie between 0 and 1, not {precision}")
    right = np.concatenate([np.empty(0, bool), *(case.right for case in cases)])
    if min(right.sum(), (~right).sum()) < FEWEST:
        raise TooLittle(
            f"{right.sum()} right and {(~right).sum()} wrong words are too few to calibrate on; "
            f"it takes {FEWEST} of each, and hundreds do better"
        )
    words = joined([case.evidence.of_words for case in cases])
    word, oov = fit_logistic(words, right, PRODUCTS), np.concatenate([case.oov for case in cases])
    pieces = [piece_features(c.evidence, probabilities(word, c.evidence.of_words)) for c in cases]
    exact = np.array([case.exact for case in cases])
    fitted = Calibration(
        word,
        fit_logistic(joined(pieces), exact) or Calibration().segment,
        fit_logistic({name: own[~right] for name, own in words.items()}, oov[~right])
        or Calibration().oov,
        word_threshold=round(min(equal_point(probabilities(word, words), right)[0], 0.9), 4),
        precision=precision,
    )
    confidences = np.array([diagnose(case.evidence, fitted).confidence for case in cases])
    return replace(fitted, threshold=safe_threshold(confidences, exact, precision))


def safe_threshold(confidences: np.ndarray, right: np.ndarray, precision: float) -> float:
    """Both the counts and the probabilities must reach the precision: a few items can be lucky.

    However many sure ones make up for it, an item that is probably wrong is not reliable.
    """
    falling = np.sort(confidences)[::-1]
    expected = falling[falling.cumsum() >= precision * np.arange(1, len(falling) + 1)]
    counted = threshold_for_precision(confidences, right, precision)
    return round(float(min(max(counted, expected.min(initial=NEVER), 0.5), NEVER)), 4)


def joined(parts: Sequence[Features]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit_logistic(
    features: Features, truth: np.ndarray, products: Iterable[tuple[str, str]] = ()
) -> Logistic:
    """Empty if either kind is too rare to learn from."""
    from sklearn.linear_model import LogisticRegression

    if min(truth.sum(), (~truth).sum()) < FEWEST / 2:
        return {}
    varied = [name for name, values in features.items() if values.std() > 1e-6]
    terms = [*varied, *(f"{a}*{b}" for a, b in products if a in varied and b in varied)]
    columns = {term: np.asarray(term_values(term, features)) for term in terms}
    names = [term for term, values in columns.items() if values.std() > 1e-6]
    table = np.stack([columns[name] for name in names], axis=1)
    means, spreads = table.mean(axis=0), table.std(axis=0)
    # Lighter samples make for a stronger penalty. The option for that has changed its name.
    model = LogisticRegression(solver="newton-cholesky").fit(
        (table - means) / spreads, truth, np.full(len(truth), 0.3)
    )
    weights = model.coef_[0] / spreads
    found = {
        "base": model.intercept_[0] - weights @ means,
        **dict(zip(names, weights, strict=True)),
    }
    return {name: round(float(value), 4) for name, value in found.items()}
