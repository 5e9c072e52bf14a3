"""How often `asr align` warns of a transcript or refuses it: right ones, and spoilt ones."""

import argparse
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from asr import Aligner, InputError
from asr.corpora import Utterance, load_corpus
from asr.threads import in_threads
from recipes.experiment import run, write_table

ALL = 10_000
# At one place, so many words are taken out and so many others put in.
EDITS = {"Right": (0, 0), "4 missing": (4, 0), "4 extra": (0, 4), "3 wrong": (3, 3)}
EDITS["All wrong"] = (ALL, ALL)


def verdict(
    aligner: Aligner, vocabulary: Sequence[str], edit: tuple[int, int], utterance: Utterance
) -> str:
    words, dice = (utterance.text or "").split(), random.Random(utterance.id)
    out, added = (min(count, len(words)) for count in edit)
    place = dice.randint(0, len(words) - out)
    words[place : place + out] = dice.choices(vocabulary, k=added)
    try:
        return "warned" if aligner.run(utterance.stream, " ".join(words)).doubtful else "passed"
    except InputError:
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take one utterance in so many")
    parser.add_argument("--out", type=Path, default=Path("exp/alignment.md"))
    given = parser.parse_args()
    utterances = [own for own in load_corpus(given.corpus) if own.text][:: given.every]
    vocabulary, rows = [word for own in utterances for word in (own.text or "").split()], []
    for model in given.models:
        aligner, row = Aligner.load(model), {"Warned / refused, %": model}
        for title, edit in EDITS.items():
            found = list(in_threads(partial(verdict, aligner, vocabulary, edit), utterances))
            shares = (found.count(own) / len(found) for own in ("warned", "refused"))
            row[title] = " / ".join(f"{100 * own:.0f}" for own in shares)
        rows.append(row)
    write_table(given.out, rows)


if __name__ == "__main__":
    run(main)
