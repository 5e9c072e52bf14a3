"""How well a model's own calibration finds wrong words and utterances, and what repair does."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asr.corpora import load_corpus
from asr.models import DEFAULT_MODEL
from asr.scoring.detection import auc, calibration_error, equal_point, nce
from asr.scoring.report import percent
from recipes.experiment import load_recognizer, run, transcribe, write_table
from recipes.judging import MEASURES, Judged, judged, repairing, step_figures, with_interval
from recipes.rare_words import make_lists


def word_figures(items: Sequence[Judged]) -> dict[str, str]:
    confidences = [np.array([word.confidence for word in own.result.words]) for own in items]

    def interval(measure: Callable) -> str:
        def of(chosen: np.ndarray) -> float:
            right = np.concatenate([items[n].labels.right for n in chosen])
            return measure(np.concatenate([confidences[n] for n in chosen]), right)

        return with_interval(of, len(items), 3)

    return {"AUC": interval(auc), "NCE": interval(nce), "ECE": interval(calibration_error)}


def utterance_figures(items: Sequence[Judged]) -> dict[str, Any]:
    exact = np.array([own.labels.exact for own in items])
    values = {name: np.array([of(own.result) for own in items]) for name, of in MEASURES.items()}
    reliable, own = np.array([own.result.reliable for own in items]), values.pop("default")
    return {
        "Right": percent(exact.sum(), len(exact)),
        "Wrong ones found": with_interval(
            lambda n: 100 * equal_point(own[n], exact[n])[1], len(own)
        ),
        **{f"by {name}": 100 * equal_point(v, exact)[1] for name, v in values.items()},
        "ECE": f"{calibration_error(own, exact):.3f}",
        "Reliable": percent(reliable.sum(), len(exact)),
        "of which right": percent(exact[reliable].sum(), reliable.sum()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--biasing", type=Path, help="the rare-word benchmark, for lists of 2,000")
    parser.add_argument("--out", type=Path, default=Path("exp/confidence"))
    given = parser.parse_args()
    recognizer, words, wholes, steps = load_recognizer(given.model, repair=True), [], [], []
    usual = repairing(recognizer, bool(load_recognizer(given.model).second_pass.repairs))
    for corpus in given.corpora:
        name, utterances = Path(corpus).name, [u for u in load_corpus(corpus) if u.text is not None]
        for size in (0, 2000) if given.biasing and "wuw" not in corpus else (0,):
            lists = make_lists(utterances, given.biasing, size) if size else None
            items = judged(utterances, transcribe(usual, utterances, lists))
            words.append({"Set": name, "List": size, **word_figures(items)})
            wholes.append({"Set": name, "List": size, **utterance_figures(items)})
        steps.append({"Set": name, **step_figures(recognizer, utterances)})
    for title, rows in (("words", words), ("utterances", wholes), ("steps", steps)):
        write_table(given.out / f"{title}.md", rows)


if __name__ == "__main__":
    run(main)
