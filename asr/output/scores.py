"""A scoring report as a table, as a listing of alignments, or as a record for JSON."""

import math
import unicodedata
from collections.abc import Mapping, Sequence

from asr.scoring import Alignment, Report
from asr.scoring.important import ImportantCounts

COUNTS = {
    "utterances": "Utts",
    "words": "Words",
    "correct": "Corr",
    "substitutions": "Sub",
    "deletions": "Del",
    "insertions": "Ins",
}
RATES = {
    "correct_rate": "Corr%",
    "accuracy": "Acc%",
    "wer": "WER%",
    "cer": "CER%",
    "utterance_accuracy": "UttAcc%",
}
LISTING_WIDTH = 100
Interval = tuple[float, float]


def score_table(reports: Sequence[tuple[str, Report]], heading: str = "") -> str:
    """A row of counts and rates for each (name, report)."""
    rows = [[heading, *COUNTS.values(), *RATES.values()]]
    for name, report in reports:
        counts = [str(getattr(report, key)) for key in COUNTS]
        rows.append([name, *counts, *(_rate(getattr(report, key)) for key in RATES)])
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([_pad(name, widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    )


def summary(
    report: Report, intervals: Mapping[str, Interval], unit: str, per_speaker: bool = False
) -> str:
    """The table, the 95% `intervals` over `unit`, and what was missing or left out."""
    rows = [*(report.by_speaker.items() if per_speaker else ()), ("Total", report)]
    lines = [score_table(rows, "Speaker" if per_speaker else "")]
    if bounds := [
        f"{RATES[key]} {_rate(low)} to {_rate(high)}"
        for key, (low, high) in intervals.items()
        if not math.isnan(low)
    ]:
        lines.append(f"95% intervals over {unit}: {', '.join(bounds)}")
    if report.missing:
        lines.append(f"References with no hypothesis, counted as deletions: {len(report.missing)}")
    if report.extra:
        lines.append(f"Hypotheses with no reference, left out: {len(report.extra)}")
    return "\n".join(lines)


def score_record(
    report: Report,
    intervals: Mapping[str, Interval],
    per_speaker: bool = False,
    alignments: bool = False,
) -> dict[str, object]:
    """Values that JSON can hold: a rate with nothing to divide by is None."""
    figures = {key: getattr(report, key) for key in (*COUNTS, *RATES)}
    record = {key: None if math.isnan(value) else value for key, value in figures.items()}
    record["missing_hypotheses"] = len(report.missing)
    record["extra_hypotheses"] = len(report.extra)
    for key, bounds in intervals.items():
        record[f"{key}_interval"] = None if math.isnan(bounds[0]) else list(bounds)
    if per_speaker:
        record["speakers"] = {
            speaker: score_record(own, {}) for speaker, own in report.by_speaker.items()
        }
    if alignments:
        record["alignments"] = {name: list(a.steps()) for name, a in report.alignments.items()}
    return record


def important_record(counts: ImportantCounts) -> dict[str, object]:
    rates = {key: None if math.isnan(rate) else rate for key, rate in counts.rates().items()}
    return {"words": counts.listed, "correct": counts.correct, **rates}


def important_summary(counts: ImportantCounts) -> str:
    return (
        "Important words: {listed}, Corr% {correct_rate}, Acc% {accuracy}, B-WER% {b_wer}\n"
        "Other words: {others}, U-WER% {u_wer}, turned into important ones {turned_rate}%"
    ).format(**vars(counts), **{key: _rate(rate) for key, rate in counts.rates().items()})


def alignment_listing(report: Report) -> str:
    """Each utterance's words in columns, with errors marked."""
    blocks = []
    for name, alignment in report.alignments.items():
        counts = " ".join(f"{edit}={alignment.edits.count(edit)}" for edit in "CSDI")
        note = "  (no hypothesis)" if name in report.missing else ""
        blocks.append("\n".join([f"{name}  {counts}{note}", *_columns(alignment)]))
    return "\n\n".join(blocks)


def _columns(alignment: Alignment) -> list[str]:
    margin = ["REF:", "HYP:", "    "]
    lines: list[str] = []
    used = LISTING_WIDTH
    for edit, said, heard in alignment.steps():
        size = max(_width(said or ""), _width(heard or ""), 1)
        if used + 1 + size > LISTING_WIDTH:
            lines += margin
            used = len(margin[0])
        cells = (said, heard, edit.strip("C"))
        for row, cell in enumerate(cells, -len(cells)):
            lines[row] += " " + ("*" * size if cell is None else _pad(cell, size))
        used += 1 + size
    return [line.rstrip() for line in lines if line.strip()]


def _rate(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


def _pad(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    """Terminal columns: two for a wide East Asian character, none for a combining mark."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
