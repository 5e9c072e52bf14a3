"""Alignment of hypotheses against references, and the rates that follow from it."""

from asr.scoring.alignment import SCLITE_COSTS, UNIT_COSTS, Alignment, Costs
from asr.scoring.report import ExtraHypotheses, Report, score
from asr.scoring.words import Choice

__all__ = [
    "SCLITE_COSTS",
    "UNIT_COSTS",
    "Alignment",
    "Choice",
    "Costs",
    "ExtraHypotheses",
    "Report",
    "score",
]
