"""Count-merging adaptation from travel to appointments: perplexity against α."""

import argparse
from pathlib import Path

from asr import lm
from recipes.dialogues import user_turns
from recipes.experiment import run, write_table

ALPHAS = (1, 2, 5, 10, 20, 50, 100, 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgd", type=Path, help="the folder with train, dev and test")
    parser.add_argument("--order", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("exp/adaptation.md"))
    given = parser.parse_args()
    travel, target = (user_turns(given.sgd / "train", own) for own in (False, True))
    held_out = {part: user_turns(given.sgd / part, True) for part in ("dev", "test")}
    print(f"{len(travel)} turns on travel and {len(target)} on appointments")
    words = {word for turn in travel + target for word in turn}  # one vocabulary for all
    models = {
        "travel alone": lm.estimate(travel, given.order, vocabulary=words),
        **{f"α = {a}": lm.estimate(travel, given.order, target=target, alpha=a) for a in ALPHAS},
        "appointments alone": lm.estimate(target, given.order, vocabulary=words),
    }
    rows = [
        {"Model": name}
        | {part: lm.perplexity(model, own).excluding_oovs for part, own in held_out.items()}
        for name, model in models.items()
    ]
    write_table(given.out, rows)


if __name__ == "__main__":
    run(main)
