"""Weights that follow the dialogue: appointments in synthetic speech, with a bigram of travel talk.

The application knows its cities, dates and times. It lists them all for every turn, or only those
that it has just asked for.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from asr import lm
from asr.models import DEFAULT_MODEL
from asr.saving import write_text
from asr.scoring.report import percent
from asr.text.important import Entries, as_entries
from recipes.dialogues import synthetic, turns_of, user_turns
from recipes.experiment import load_recognizer, plot, run, scored, transcribe, write_table

STATES = {"city": "place", "appointment_date": "when", "appointment_time": "when"}
OTHERS = 4  # one in so many of the turns that answer no such question


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgd", type=Path, help="the folder with train, dev and test")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--speech", type=Path, default=Path("exp/synthetic"))
    parser.add_argument("--out", type=Path, default=Path("exp/dialogue-states"))
    given = parser.parse_args()
    known = defaultdict(set)
    for part in ("train", "dev", "test"):
        for slot, value in (v for turn in turns_of(given.sgd / part, True) for v in turn.values):
            known[STATES.get(slot, "other")].add(value)
    lines = [line for state in ("place", "when") for line in (f"[{state}]", *sorted(known[state]))]
    write_text(path := given.out / "states.txt", "\n".join(lines) + "\n")
    lists = {state: as_entries(path, state) for state in (None, "place", "when")}
    travel = lm.estimate(user_turns(given.sgd / "train", False), 2)
    lm.write_arpa(travel, arpa := given.out / "travel.arpa.gz")
    recognizer = load_recognizer(given.model, lm=arpa)

    turns = list(turns_of(given.sgd / given.part, True))
    turns = [own for n, own in enumerate(turns) if own.asked & STATES.keys() or not n % OTHERS]
    utterances = synthetic(turns, given.speech)
    turns = [turns[int(own.id)] for own in utterances]
    states = [next((STATES[s] for s in STATES if s in turn.asked), None) for turn in turns]
    conditions: dict[str, list[Entries]] = {
        "none": [()] * len(turns),
        "all, in every turn": [lists["place"] + lists["when"]] * len(turns),
        "by state": [lists[state] for state in states],
    }
    rows, curves = [], defaultdict(list)
    for title, own in conditions.items():
        for weight in (None, 20, 1000) if title != "none" else (None,):
            results = transcribe(recognizer, utterances, own, weight)
            asked, alarms = [], 0
            for turn, state, result in zip(turns, states, results, strict=True):
                heard, said = f" {result.text} ", f" {' '.join(turn.words)} "
                asked += [
                    f" {v} " in heard for s, v in turn.values if state and STATES.get(s) == state
                ]
                alarms += sum(w.important and f" {w.text} " not in said for w in result.words)
            found, wer = (
                percent(sum(asked), len(asked)),
                scored(utterances, (r.text for r in results)).wer,
            )
            titles = {"List": title, "Weight": f"{weight or 'automatic'}"}
            rows.append(
                {
                    **titles,
                    "Values asked for": len(asked),
                    "Found": found,
                    "False alarms": alarms,
                    "WER": wer,
                }
            )
            curves[title].append((alarms, found))
    write_table(given.out / "results.md", rows)
    rising = {title: sorted(points) for title, points in curves.items()}
    plot(given.out / "curve.png", rising, xlabel="False alarms", ylabel="Values found, %")


if __name__ == "__main__":
    run(main)
