"""The whole pipeline, for read speech or for dialogue, on either engine.

Lhotse prepares the corpora, and triphones are trained on MFCCs with deltas. One graph has the
reweighted bigram and the hierarchical OOV model. Its lattices are rescored and judged, and the
results are scored by correct rate and accuracy.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from asr.files import read_lines
from asr.scoring import score
from asr.scoring.detection import auc, calibration_error, label_words
from asr.scoring.formats import read_kaldi
from asr.scoring.important import count_important
from asr.text.important import read_important
from asr.train.config import load_config, parse_change
from asr.train.recipe import run_recipe, set_names
from recipes.experiment import run, write_table

CONFIG = Path(__file__).parents[1] / "configs" / "pipeline.yaml"


def figures(folder: Path, important: set[str]) -> dict[str, Any]:
    references = read_kaldi(folder / "reference")
    lines = (json.loads(line) for _, line in read_lines(folder / "results.jsonl"))
    words = {own["id"]: own["words"] for own in lines if own["id"] in references}
    heard = {name: [word["text"] for word in own] for name, own in words.items()}
    report, labels = score(references, heard), label_words(references, heard)
    right = np.concatenate([labels[name].right for name in words])
    confidences = [word["confidence"] for own in words.values() for word in own]
    listed = count_important(report, lambda name: important).rates()
    return {
        "Correct rate": report.correct_rate,
        "Accuracy": report.accuracy,
        "Important: correct rate": listed["correct_rate"],
        "Important: accuracy": listed["accuracy"],
        "OOVs spelt": sum("units" in word for own in words.values() for word in own),
        "Word AUC": f"{auc(confidences, right):.3f}",
        "ECE": f"{calibration_error(confidences, right):.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for role in ("train", "dev", "test"):
        parser.add_argument(f"--{role}", required=True, metavar="CORPUS")
    parser.add_argument("--important", required=True, metavar="FILE")
    parser.add_argument("--text", action="append", default=[], help="default: the transcripts")
    parser.add_argument("--engine", choices=("native", "k2"), default="native")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--set", action="append", default=[], help="such as features.rate=8000")
    parser.add_argument("--out", type=Path, default=Path("exp/pipeline"))
    given = parser.parse_args()
    changes = [(f"corpora.{role}", getattr(given, role)) for role in ("train", "dev", "test")]
    changes += [(f"language_model.{key}", getattr(given, key)) for key in ("important", "text")]
    changes += [("decoding.engine", given.engine), *map(parse_change, given.set)]
    print(run_recipe(load_config(CONFIG, changes), given.out, device=given.device))
    important = {entry.text.lower() for entry in read_important(given.important)}
    folder = given.out / "decode" / set_names(list(dict.fromkeys([given.dev, given.test])))[-1]
    write_table(
        folder.parent / "pipeline.md", [{"Engine": given.engine, **figures(folder, important)}]
    )


if __name__ == "__main__":
    run(main)
