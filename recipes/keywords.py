"""Five wake-up words in real telephone calls: how many are found, with and without the list."""

import argparse
import re
from dataclasses import replace
from itertools import repeat
from pathlib import Path

from asr.corpora import Utterance, load_corpus
from asr.models import DEFAULT_MODEL
from asr.scoring.important import count_important
from recipes.experiment import load_recognizer, run, scored, transcribe, write_table

KEYWORDS = ("Operator", "ThinkEngine", "Onword", "Wildfire", "Voyager")
SPELLINGS = {
    r"\bonward\b": "onword",
    r"\bthink engine\b": "thinkengine",
    r"\bwild fire\b": "wildfire",
}


def respelt(text: str) -> str:
    """The corpus writes each keyword in several ways."""
    for pattern, keyword in SPELLINGS.items():
        text = re.sub(pattern, keyword, text)
    return text


def calls(corpus: str) -> list[Utterance]:
    return [
        replace(own, text=respelt(own.text)) for own in load_corpus(corpus) if own.text is not None
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="such as wuw:DIR:test")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--out", type=Path, default=Path("exp/keywords.md"))
    given = parser.parse_args()
    recognizer, utterances, rows = load_recognizer(given.model), calls(given.corpus), []
    for title, words in (("none", ()), ("five keywords", KEYWORDS)):
        results = transcribe(recognizer, utterances, repeat(words))
        report = scored(utterances, (respelt(own.text.lower()) for own in results))
        counts = count_important(report, lambda name: {*map(str.lower, KEYWORDS)})
        found = {
            "Found": f"{counts.correct} of {counts.listed}",
            "%": counts.rates()["correct_rate"],
        }
        alarms = counts.inserted + counts.turned
        rows.append({"List": title, **found, "False alarms": alarms, "WER": report.wer})
    write_table(given.out, rows)


if __name__ == "__main__":
    run(main)
