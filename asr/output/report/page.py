"""The whole page, with its style and its script inside."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from asr.output.report.charts import evaluation
from asr.output.report.clips import Clip
from asr.output.report.elements import tag
from asr.output.report.listing import legend, passage_item
from asr.output.report.review import Passage, Review

OPENING = b"<!DOCTYPE html>\n<!-- asr report -->\n"
TOTALS = {
    "results": "Results",
    "segments": "Segments",
    "unreliable": "Unreliable segments",
    "words": "Words",
    "oov": "OOVs",
    "mismatch": "Mismatches",
    "referenced": "With a reference",
}
HELP = (
    "Click a word to hear it and see its alternatives. "
    "Keys: ← → words, ↑ ↓ segments, Enter plays, Esc stops."
)
Clips = Mapping[Passage, Clip | str]


def render_page(title: str, review: Review, clips: Clips) -> bytes:
    style, script = (
        files("asr.output.report").joinpath(name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    # The browser itself then refuses any request, and any script but this one.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} – asr report"),
        tag("style", style),
    )
    totals = (
        tag("div", tag("dt", name), tag("dd", f"{review.counts[key]:,}"))
        for key, name in TOTALS.items()
        if review.counts[key]
    )
    main = tag(
        "main",
        tag("h1", f"Review of {title}"),
        *(tag("p.warning", tag("b", lead), f" {rest}") for lead, rest in _warnings(review, clips)),
        tag("dl.totals", *totals),
        _evaluation(review),
        _unheard(review, clips),
        _segments(review, clips),
    )
    actions = tag(
        "div.actions",
        tag("button", "Play in context", id="context"),
        tag("button", "Close", id="close"),
    )
    panel = tag("aside", tag("div", id="details", aria_live="polite"), actions, hidden="")
    page = tag("html", head, tag("body", main, panel, tag("script", script)), lang="en")
    return OPENING + tostring(page, "utf-8", "html")


def _warnings(review: Review, clips: Clips) -> list[tuple[str, str]]:
    counts, silent = review.counts, sum(isinstance(clip, str) for clip in clips.values())
    unrated, of_all = counts["results"] - counts["rated"], f"of {counts['results']:,} results"
    warnings = {
        "Not calibrated.": (
            counts["uncalibrated"],
            f"{of_all} have confidences that are not probabilities: they put the words in order, "
            "but 0.9 does not mean right nine times in ten.",
        ),
        "No confidences.": (unrated, f"{of_all} have none, so their words are not shaded."),
        "Audio missing.": (silent, f"of {len(clips):,} listed items have none; each says why."),
    }
    return [(lead, f"{count:,} {rest}") for lead, (count, rest) in warnings.items() if count]


def _evaluation(review: Review) -> Element | None:
    kinds = {"words": review.words, "utterances": review.utterances}
    if not (judged := {kind: own for kind, own in kinds.items() if own.right}):
        return None
    heading = tag("summary", tag("h2", "Confidence against the references"))
    return tag("details", heading, *evaluation(judged), id="evaluation", open="")


def _unheard(review: Review, clips: Clips) -> Element | None:
    if not (total := review.counts["unheard"]):
        return None
    return tag(
        "details",
        tag("summary", tag("h2", f"Speech that gave no words ({total:,}), longest first")),
        _limit(len(review.unheard), total, "stretches"),
        tag("ol", *(passage_item(own, clips[own], "") for own in review.unheard)),
        id="unheard",
        open="" if total <= 3 else None,  # more would push the segments out of sight
    )


def _segments(review: Review, clips: Clips) -> Element:
    counts = review.counts
    order = "most errors first" if counts["referenced"] else "in the order of the results"
    return tag(
        "section",
        tag("h2", f"Segments, {'least reliable first' if counts['rated'] else order}"),
        _limit(len(review.passages), counts["segments"], "segments"),
        tag("p.note", HELP),
        legend(bool(counts["referenced"])),
        tag("ol", *(passage_item(own, clips[own], "No words.") for own in review.passages)),
        id="segments",
    )


def _limit(listed: int, total: int, kind: str) -> Element | None:
    text = f"Only the first {listed:,} of {total:,} {kind} are listed; --limit changes that."
    return tag("p.limit", text, " The figures above cover all.") if listed < total else None
