"""Table 2 of Shirosaki, Kikuchi and Shirai on spoken coffee orders: a class bigram from 83
sentences, as it is and with one class times 20, scored by the slots that it fills."""

import argparse
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path

import yaml

from asr import lm
from asr.corpora import load_corpus
from asr.files import read_json
from asr.models import DEFAULT_MODEL
from asr.output.transcripts import Transcript
from asr.saving import write_text
from asr.scoring.report import percent
from recipes.experiment import load_recognizer, plot, run, transcribe, write_table

SENTENCES, WEIGHT, DEV = 83, 20, 110
Slots = set[tuple[str, str]]


def with_tokens(sentence: str, classes: Mapping[str, Sequence[str]]) -> list[str]:
    tokens = {value: f"<{name}>" for name, values in classes.items() for value in values}
    pattern = "|".join(sorted(tokens, key=len, reverse=True))
    return re.sub(rf"\b(?:{pattern})\b", lambda found: tokens[found[0]], sentence).split()


def slots_of(result: Transcript) -> Slots:
    return {(word.word_class, word.text) for word in result.words if word.word_class}


def rates(pairs: Sequence[tuple[Slots, Slots]], only: str | None = None) -> tuple[float, float]:
    """Correct rate and accuracy of (said, heard) slots. One that was not said is an insertion."""
    counts: Counter[str] = Counter()
    for said, heard in pairs:
        for name in {name for name, _ in said | heard if only in (None, name)}:
            wanted, given = ({v for n, v in own if n == name} for own in (said, heard))
            counts.update(said=len(wanted), right=len(wanted & given))
            counts.update(extra=max(0, len(given) - len(wanted)))
    right, total = counts["right"], counts["said"]
    return percent(right, total), percent(right - counts["extra"], total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the `data` of speech-to-intent-benchmark")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--weighted", default="size", help="the class to weight")
    parser.add_argument("--out", type=Path, default=Path("exp/barista"))
    given = parser.parse_args()
    context = yaml.safe_load((given.folder / "rhino/coffee_maker.yaml").read_text())["context"]
    classes = {name.lower(): values for name, values in context["slots"].items()}
    lists = (f"[{name}]\n" + "".join(f"{v}\n" for v in values) for name, values in classes.items())
    write_text(members := given.out / "classes.txt", "".join(lists))
    text = [" ".join(own) for own in lm.read_sentences(given.folder / "watson/corpus.txt")]
    chosen = (with_tokens(own, classes) for own in random.Random(0).sample(text, SENTENCES))
    lm.write_arpa(lm.estimate(chosen, 2), arpa := given.out / "classes.arpa")
    recognizer = load_recognizer(given.model, lm=arpa, classes=members)

    orders = sorted(load_corpus(given.folder / "speech/clean"), key=lambda own: own.id)
    orders = orders[:DEV] if given.part == "dev" else orders[DEV:]
    labels, name = read_json(given.folder / "label/label.json"), given.weighted.lower()
    said = [
        {(n.lower(), v.strip()) for n, v in labels[f"{o.id}.wav"]["slots"].items()} for o in orders
    ]
    rows = []
    curves: dict[str, list[tuple[float, float]]] = {"correct rate": [], "accuracy": []}
    for weight in (1, 5, WEIGHT, 100):
        results = transcribe(recognizer, orders, repeat([f"<{name}>"]), weight)
        pairs = list(zip(said, map(slots_of, results), strict=True))
        kinds = {
            f"<{name}> slots": rates(pairs, name),
            f"Orders with <{name}>": rates([own for own in pairs if name in dict(own[0])]),
            "Other orders": rates([own for own in pairs if name not in dict(own[0])]),
            "All": rates(pairs),
        }
        cells = {title: "{:.1f} / {:.1f}".format(*own) for title, own in kinds.items()}
        whole = percent(sum(a == b for a, b in pairs), len(pairs))
        rows.append({"Weight": weight, **cells, "Orders wholly right": whole})
        for curve, value in zip(curves.values(), rates(pairs, name), strict=True):
            curve.append((weight, value))
    write_table(given.out / "results.md", rows)
    plot(given.out / "weights.png", curves, xscale="log", xlabel="Weight", ylabel=f"<{name}>, %")


if __name__ == "__main__":
    run(main)
