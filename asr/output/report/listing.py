"""A passage on the page: its words as buttons, what is known of each, and its sound."""

from base64 import b64encode
from xml.etree.ElementTree import Element

from asr.output.report.clips import LONGEST, Clip
from asr.output.report.elements import tag
from asr.output.report.records import Word
from asr.output.report.review import WHOLE, Passage, Step

# By class in the style sheet, which gives each a sign as well as a look.
MARKS = {
    "oov": "out of vocabulary",
    "mismatch": "mismatch",
    "important": "important",
    "repaired": "repaired",
}


def legend(referenced: bool) -> Element:
    shades = (tag("span.word", _text(f"{c:.1f}", [], c)) for c in (1, 0.8, 0.6, 0.4, 0.2, 0))
    marks = (tag("span.word", _text(name, [mark])) for mark, name in MARKS.items())
    said = tag("span.word", _text("recognised", []), tag("span.said", "reference"))
    scale = tag("span.scale", "Confidence ", *shades)
    return tag("div.legend", scale, *marks, said if referenced else None)


def passage_item(passage: Passage, clip: Clip | str, empty: str) -> Element:
    """`clip` is the cause where there is none. `empty` stands in for words, if there are none."""
    result, segment = passage.result, passage.segment
    rated = segment.confidence is not None
    flags = {
        "unreliable": rated and not segment.reliable,
        "uncalibrated": rated and not result.calibrated,
        "partial": result.partial,
        "damaged": result.damage,
        f"{passage.errors} error{'s' * (passage.errors > 1)}": passage.errors,
    }
    notes, sound = [result.damage], {}
    if isinstance(clip, str):
        notes.append(f"No audio: {clip}")
    else:
        sound = {"data_start": clip.start, "data_opus": b64encode(clip.opus).decode()}
        if clip.end - clip.start > LONGEST - 0.01:
            notes.append(f"The audio stops after {LONGEST:.0f} s.")
    times = "whole" if segment.end == WHOLE else _span(segment.start, segment.end)
    header = tag(
        "header",
        tag("button.play", aria_label=f"Play {result.id}", disabled=None if sound else ""),
        tag("b", f"{segment.confidence:.2f}", title="Confidence") if rated else None,
        tag("bdi", result.id),
        tag("span.note", times, f", channel {segment.channel}" if segment.channel else None),
        tag("span.flags", *(_flag(flag) for flag, shown in flags.items() if shown)),
    )
    words = [part for step in passage.steps for part in (_step(step), " ")]
    body = tag("p.words", *words) if words else None
    if not any(step.word for step in passage.steps):
        notes.insert(0, empty)
    return tag("li", header, body, *(tag("p.note", note) for note in notes if note), **sound)


def _flag(name: str) -> Element:
    return tag("span.unreliable" if name == "unreliable" else "span", name)


def _step(step: Step) -> Element:
    word = step.word
    said = tag("span.said", step.said or "–") if step.right is False else None
    if word is None:
        return tag("span.word.deleted", _text("–", []), said, title="Deleted")
    shown = {word.status: True, "important": word.important, "repaired": word.was is not None}
    marks = [mark for mark in MARKS if shown.get(mark)]
    text, details = _text(word.text, marks, word.confidence), _details(word, marks, step)
    return tag("button.word", text, said, details, data_start=word.start, data_end=word.end)


def _text(text: str, marks: list[str], confidence: float | None = None) -> Element:
    doubt = None if confidence is None else f"--doubt:{1 - confidence:.2f}"
    return tag(".".join(["span.text", *marks]), text, style=doubt)


def _details(word: Word, marks: list[str], step: Step) -> Element:
    """The script copies this into the panel when the word is chosen."""
    facts = {
        "Confidence": None if word.confidence is None else f"{word.confidence:.2f}",
        "Time": _span(word.start, word.end),
        "Marked": ", ".join(MARKS[mark] for mark in marks),
        "Class": word.oov_class or word.word_class,
        "Units": word.units,
        "Before repair": word.was,
        "Reference": None if step.right is None else step.said or "(no word)",
    }
    pairs = (tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts.items() if fact)
    rows = [
        tag(
            "div",
            tag("bdi", own.text) if own.text else tag("i", "no word"),
            tag("meter", value=own.probability),
            tag("span", f"{own.probability:.2f}"),
        )
        for own in word.alternatives or ()
    ]
    others = tag("div.alternatives", tag("h3", "Alternatives"), *rows) if rows else None
    return tag("template", tag("div", tag("h2", word.text), tag("dl", *pairs)), others)


def _span(start: float, end: float) -> str:
    """As 1:02.5–1:04.0"""
    parts = (divmod(round(10 * max(seconds, 0)), 600) for seconds in (start, end))
    return "–".join(f"{minutes}:{tenths / 10:04.1f}" for minutes, tenths in parts)
