"""How good the confidences are: a table, detection curves and reliability diagrams in SVG."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np

from asr.output.report.elements import tag
from asr.output.report.review import Judged
from asr.scoring import detection

SIDE = 200  # of a chart's unit square, in the SVG's units
POINTS = 400  # at most, on a curve
HEADINGS = {
    "Count": "Items with a confidence and a reference",
    "Wrong": "The share that differs from the reference",
    "AUC": "The chance that a right item is surer than a wrong one; 0.5 is guessing",
    "NCE": "Normalised cross entropy: 1 is perfect, 0 no better than one confidence for all",
    "Calibration error": "The mean gap between confidence and share right, over ten bins",
    "Recall = precision": "Of the wrong items, when as many are flagged as are wrong",
    "Flagging below": "The confidence at which recall equals precision",
}


def evaluation(kinds: Mapping[str, Judged]) -> list[Element]:
    """`kinds` are by their plural names, such as "words". None may be empty."""
    head = (tag("th", name, title=meaning, scope="col") for name, meaning in HEADINGS.items())
    rows = (_row(kind, own) for kind, own in kinds.items())
    charts = (draw(kind, own) for kind, own in kinds.items() for draw in (_curve, _diagram))
    table = tag("table", tag("tr", tag("td"), *head), *rows)
    return [tag("div.scroll", table), tag("div.charts", *charts)]


def _row(kind: str, items: Judged) -> Element:
    threshold, rate = detection.equal_point(*items)
    measures = detection.auc(*items), detection.nce(*items), detection.calibration_error(*items)
    cells = [f"{len(items.right):,}", f"{1 - np.mean(items.right):.1%}"]
    cells += [f"{x:.3f}" if math.isfinite(x) else "–" for x in (*measures, rate, threshold)]
    return tag("tr", tag("th", kind.capitalize(), scope="row"), *(tag("td", c) for c in cells))


def _curve(kind: str, items: Judged) -> Element:
    marks = [tag("text", "None is wrong", x=SIDE / 2, y=SIDE / 2)]
    if wrong := 1 - np.mean(items.right):
        _, recall, precision = detection.detection_curve(*items)
        shown = np.linspace(0, len(recall) - 1, min(len(recall), POINTS)).round().astype(int)
        _, rate = detection.equal_point(*items)
        marks = [
            _line("guide", (0, wrong), (1, wrong)),
            _line("curve", *zip(recall[shown], precision[shown], strict=True)),
            _dot(rate, rate, 4, f"recall = precision = {rate:.2f}"),
        ]
    note = "Dashed: flagging at random. Dot: recall = precision."
    return _chart(f"Finding wrong {kind}", note, "Recall", "Precision", marks)


def _diagram(kind: str, items: Judged) -> Element:
    bins = [own for own in zip(*detection.reliability(*items), strict=True) if own[2]]
    marks = [_line("guide", (0, 0), (1, 1)), _line("curve", *(own[:2] for own in bins))]
    for mean, share, count in bins:
        label = f"{count:,} {kind}: mean confidence {mean:.2f}, {share:.0%} right"
        marks.append(_dot(mean, share, 2 + 7 * math.sqrt(count / len(items.right)), label))
    note = "Dashed: calibrated. A larger dot holds more."
    return _chart(f"Reliability of {kind}", note, "Confidence", "Share right", marks)


def _chart(title: str, note: str, across: str, up: str, marks: list[Element]) -> Element:
    axes = [
        tag("text", across, x=SIDE / 2, y=SIDE + 32),
        tag("text", up, transform=f"translate(-30 {SIDE / 2}) rotate(-90)"),
    ]
    for at in np.linspace(0, 1, 6):
        axes += [_line("grid", (at, 0), (at, 1)), _line("grid", (0, at), (1, at))]
        axes.append(tag("text", f"{at:.1f}", x=SIDE * at, y=SIDE + 16))
        axes.append(tag("text", f"{at:.1f}", x=-15, y=SIDE * (1 - at) + 4))
    box = f"-42 -12 {SIDE + 54} {SIDE + 50}"
    drawing = tag("svg", *axes, *marks, viewBox=box, role="img", aria_label=title)
    return tag("figure", tag("h3", title), drawing, tag("figcaption", note))


def _line(kind: str, *points: tuple[float, float]) -> Element:
    written = " ".join(f"{SIDE * x:.1f},{SIDE * (1 - y):.1f}" for x, y in points)
    return tag(f"polyline.{kind}", points=written)


def _dot(x: float, y: float, radius: float, label: str) -> Element:
    return tag("circle", tag("title", label), cx=SIDE * x, cy=SIDE * (1 - y), r=radius)
