"""Steps 1 to 3: whether a piece is mis-recognised, where, and whether by an OOV or a mismatch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.confidence.alternatives import Rivals
from asr.confidence.calibration import Calibration, probabilities
from asr.confidence.evidence import Evidence, piece_features
from asr.lattice.lattice import Lattice, Spell, Word

SURE = 0.95  # a word above it is offered no alternatives


class Diagnosis(NamedTuple):
    evidence: Evidence
    confidences: np.ndarray  # float64[words]
    confidence: float
    suspect: bool
    in_doubt: np.ndarray  # bool[words]
    oov: np.ndarray  # bool[words]: those in doubt that probably stand for an unknown word

    @property
    def expected_errors(self) -> float:
        return float((1 - self.confidences).sum())


def diagnose(evidence: Evidence, calibration: Calibration) -> Diagnosis:
    """A piece that is probably wrong has a word in doubt, even if none is so alone."""
    confidences = probabilities(calibration.word, evidence.of_words)
    if evidence.of_words.get(
        "weighted", np.zeros(1)
    ).any():  # they may have chosen against the odds
        confidences = np.minimum(confidences, probabilities({"gwpp": 1.0}, evidence.of_words))
    whole = probabilities(calibration.segment, piece_features(evidence, confidences))
    confidence = float(min(whole[0], confidences.min()))
    suspect = confidence < calibration.threshold
    in_doubt = suspect & (confidences < calibration.word_threshold)
    in_doubt[confidences.argmin()] |= suspect and confidence < 0.5
    oov = in_doubt & (probabilities(calibration.oov, evidence.of_words) > 0.5)
    return Diagnosis(evidence, confidences, confidence, suspect, in_doubt, oov)


def marked_words(diagnosis: Diagnosis, lattice: Lattice, spell: Spell) -> list[Word]:
    """With confidences and statuses; and in a suspect piece, with alternatives."""
    words, rivals = [], Rivals(lattice, diagnosis.evidence.network, spell)
    for index, word in enumerate(diagnosis.evidence.words):
        confidence, in_doubt = float(diagnosis.confidences[index]), diagnosis.in_doubt[index]
        status = word.status
        if in_doubt and status == "ok":
            status = "oov" if diagnosis.oov[index] else "mismatch"
        others = (
            rivals.of(index, word, confidence) if diagnosis.suspect and confidence < SURE else ()
        )
        words.append(
            replace(word, status=status, confidence=round(confidence, 4), alternatives=others)
        )
    return words
