"""Steps 1 to 3: whether a piece is mis-recognised, where, and whether by an OOV or a mismatch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.confidence.calibration import Calibration, probabilities
from asr.confidence.evidence import Evidence, piece_features
from asr.lattice.confusion import Network
from asr.lattice.lattice import PAUSE, Alternative, Lattice, Spell, Word

MOST_ALTERNATIVES = 4
LEAST_PROBABILITY = 0.005


class Diagnosis(NamedTuple):
    evidence: Evidence
    confidences: np.ndarray  # float64[words]
    confidence: float
    suspect: bool
    in_doubt: np.ndarray  # bool[words]
    oov: np.ndarray  # bool[words]: those in doubt that probably stand for an unknown word


def diagnose(evidence: Evidence, calibration: Calibration) -> Diagnosis:
    """A piece that is probably wrong has a word in doubt, even if none is so alone."""
    confidences = probabilities(calibration.word, evidence.of_words)
    whole = probabilities(calibration.segment, piece_features(evidence, confidences))
    confidence = float(min(whole[0], confidences.min()))
    suspect = confidence < calibration.threshold
    in_doubt = suspect & (confidences < calibration.word_threshold)
    in_doubt[confidences.argmin()] |= suspect and confidence < 0.5
    oov = in_doubt & (probabilities(calibration.oov, evidence.of_words) > 0.5)
    return Diagnosis(evidence, confidences, confidence, suspect, in_doubt, oov)


def marked_words(
    diagnosis: Diagnosis, lattice: Lattice, network: Network, spell: Spell
) -> list[Word]:
    """With confidences and statuses; and if suspect, alternatives from `lattice`'s network."""
    words = []
    for index, word in enumerate(diagnosis.evidence.words):
        confidence = float(diagnosis.confidences[index])
        word = replace(word, confidence=round(confidence, 4))
        if diagnosis.in_doubt[index] and word.status == "ok":
            word = replace(word, status="oov" if diagnosis.oov[index] else "mismatch")
        if diagnosis.suspect:
            shares, arcs = network.probabilities[2 * index + 1], network.arcs[2 * index + 1]
            least = LEAST_PROBABILITY * (0.01 if diagnosis.in_doubt[index] else 1)
            likely = np.flatnonzero(shares >= least)
            if len(likely) > 1:
                likely = likely[np.argsort(-shares[likely])[: MOST_ALTERNATIVES + 1]]
                texts = (
                    lattice.words_on(arcs[[n]], spell) if arcs[n] != PAUSE else () for n in likely
                )
                others = [
                    (own[0].text if own else "", shares[n])
                    for own, n in zip(texts, likely, strict=True)
                ]
                word = replace(word, alternatives=alternatives_of(word.text, confidence, others))
        words.append(word)
    return words


def alternatives_of(
    text: str, confidence: float, others: list[tuple[str, float]]
) -> tuple[Alternative, ...]:
    """They keep their odds against the word itself, but share no more than it leaves."""
    shares: dict[str, float] = {}
    for other, share in others:
        if other.lower() != text.lower():
            shares[other] = shares.get(other, 0) + float(share)
    factor = min(1, (1 - confidence) / sum(shares.values())) if shares else 0
    ranked = sorted(shares.items(), key=lambda item: -item[1])[:MOST_ALTERNATIVES]
    return tuple(Alternative(other, round(factor * share, 4)) for other, share in ranked)
