"""The LibriSpeech rare-word benchmark of Le et al.: an utterance's rare words among others."""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from asr import Recognizer
from asr.corpora import Utterance, load_corpus
from asr.files import read_lines
from asr.important.boosting import beam_of, weigh, with_arcs
from asr.important.matching import find_matches
from asr.models import DEFAULT_MODEL
from asr.scoring.important import count_important
from asr.text.important import as_entries
from asr.text.normalise import normalise
from recipes.experiment import (
    load_recognizer,
    per_piece,
    plot,
    run,
    scored,
    transcribe,
    write_table,
)

SIZES = (100, 2000, 10_000)
SHIFTS = (-15, -9, -6, -3, 0, 3, 6)
Lists = Sequence[Sequence[str]]


def make_lists(utterances: Sequence[Utterance], folder: Path, size: int, corpus: str = "") -> Lists:
    """The published lists where there are any; else drawn in the same way."""
    if (published := folder / f"{corpus}.biasing_{size}.tsv").exists():
        rows = (line.split("\t") for _, line in read_lines(published))
        given = {row[0]: json.loads(row[3]) for row in rows}
        return [given[own.id] for own in utterances]
    rare, common = (
        (folder / name).read_text().lower().split()
        for name in ("all_rare_words.txt", "common_words_5k.txt")
    )
    usual, draw = set(common), random.Random(size).sample
    return [sorted({*(own.text or "").split()} - usual | {*draw(rare, size)}) for own in utterances]


def unspoken(utterances: Sequence[Utterance], lists: Lists) -> Lists:
    said = (set((own.text or "").split()) for own in utterances)
    return [[w for w in words if w not in own] for own, words in zip(said, lists, strict=True)]


def figures(utterances: Sequence[Utterance], texts: Sequence[str], lists: Lists) -> dict[str, Any]:
    report = scored(utterances, (" ".join(normalise(text)) for text in texts))
    by_name = dict(zip(report.alignments, lists, strict=True))
    rates = count_important(report, lambda name: set(by_name[name])).rates()
    names = {
        "u_wer": "U-WER",
        "b_wer": "B-WER",
        "correct_rate": "Recall",
        "turned_rate": "False alarms",
    }
    return {"WER": report.wer} | {title: rates[key] for key, title in names.items()}


def sweep(
    recognizer: Recognizer, utterances: Sequence[Utterance], kinds: dict[str, Lists]
) -> dict[str, list[tuple[float, float]]]:
    """(false alarms, recall) for each kind of list, as the margin is shifted."""
    graph, texts = recognizer.engine.graph, defaultdict(list)
    for number, pieces in enumerate(per_piece(recognizer, utterances, lambda *both: both)):
        for title, lists in kinds.items():
            targets = recognizer.lists.alone(as_entries(lists[number]))
            weights, beam = targets.policy.weights, partial(beam_of, targets)
            found = [(own, [*find_matches(own, p, targets, graph, beam(own))]) for own, p in pieces]
            for shift in SHIFTS:
                shifted = weights._replace(base=weights.base + shift)
                targets.policy = targets.policy._replace(weights=shifted)
                boosted = (with_arcs(own, weigh(m, own, targets, graph)) for own, m in found)
                words = (word.text for own in boosted for word in own.best_words(spell=graph.spell))
                texts[title, shift].append(" ".join(words))
    point = itemgetter("False alarms", "Recall")
    return {
        title: [point(figures(utterances, texts[title, shift], lists)) for shift in SHIFTS]
        for title, lists in kinds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="parts of LibriSpeech")
    parser.add_argument("--biasing", type=Path, required=True, help="the benchmark's folder")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--out", type=Path, default=Path("exp/rare-words"))
    given = parser.parse_args()
    recognizer, rows = load_recognizer(given.model), []
    curves: dict[str, list[tuple[float, float]]] = {}
    for corpus in given.corpora:
        name, utterances = Path(corpus).name, load_corpus(corpus)
        made = {str(size): make_lists(utterances, given.biasing, size, name) for size in SIZES}
        curves |= {
            f"{name}, {size}": own for size, own in sweep(recognizer, utterances, made).items()
        }
        made["2000, none spoken"] = unspoken(utterances, made["2000"])
        plain = [own.text for own in transcribe(recognizer, utterances)]
        rows.append({"Set": name, "List": "none", **figures(utterances, plain, made["100"])})
        for title, lists in made.items():
            texts = [own.text for own in transcribe(recognizer, utterances, lists)]
            rows.append({"Set": name, "List": title, **figures(utterances, texts, lists)})
    write_table(given.out / "results.md", rows)
    labels = {"xlabel": "Other words that become listed ones, %", "ylabel": "Listed words found, %"}
    plot(given.out / "curve.png", curves, **labels)


if __name__ == "__main__":
    run(main)
