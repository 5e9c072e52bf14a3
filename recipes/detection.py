"""The experiment of Yamamoto, Kikui and Sagisaka: the margin against GWPP against the default.

Each measure's threshold is set on the dev utterances that have no OOV, where recall equals
precision. The speech is real, with a cut vocabulary; or it has the paper's shape, with travel
talk adapted to appointments, and is then synthetic.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from asr import lm
from asr.corpora import Utterance, load_corpus
from asr.models import DEFAULT_MODEL
from asr.scoring.detection import detection_curve, equal_point
from asr.scoring.report import percent
from asr.train.calibration import calibrate
from recipes.dialogues import synthetic, turns_of, user_turns
from recipes.experiment import load_recognizer, plot, run, transcribe, write_table
from recipes.judging import MEASURES, Judged, judged, repairing, step_figures, with_interval

PAUSE = 0.12  # seconds, at which a long utterance may be cut
TURNS = 250  # with OOVs, and without


def short_phrases(utterances: Sequence[Utterance], longest: int) -> Iterator[Utterance]:
    """Cut at pauses between two words that the default model hears rightly."""
    items = judged(utterances, transcribe(load_recognizer(), utterances))
    for utterance, (result, labels) in zip(utterances, items, strict=True):
        words, cuts = result.words, [(0, 0.0)]
        for at, (before, after) in enumerate(pairwise(words), 1):
            is_sure = labels.right[at - 1 : at + 1].all() and at not in labels.missed
            if is_sure and after.start - before.end >= PAUSE:
                cuts.append((at, (before.end + after.start) / 2))
        for (first, start), (end, until) in pairwise([*cuts, (len(words) + 1, utterance.duration)]):
            said = ((*labels.missed.get(n, ()), *labels.said[n : n + 1]) for n in range(first, end))
            text = " ".join(word for own in said for word in own if word)
            if 1 < len(text.split()) <= longest:
                name, begin = f"{utterance.id}-{first:03d}", utterance.start + start
                yield replace(utterance, id=name, text=text, start=begin, duration=until - start)


def real_speech(given: argparse.Namespace) -> tuple[list[lm.NgramModel], list[list[Utterance]]]:
    text, classes = list(lm.read_sentences(given.text)), lm.OovClasses.load()
    models = [
        lm.estimate(text, order, given.vocabulary_size, None, cutoffs, classes=classes)
        for order, cutoffs in ((2, [2]), (3, [1, 2]))
    ]
    sets = [load_corpus(own) for own in (given.dev, given.test)]
    return models, [
        list(short_phrases(own, given.longest)) if given.longest else own for own in sets
    ]


def appointments(given: argparse.Namespace) -> tuple[list[lm.NgramModel], list[list[Utterance]]]:
    travel, target = (user_turns(given.sgd / "train", own) for own in (False, True))
    classes, sets = lm.OovClasses.load(), []
    models = [lm.estimate(travel, order, target=target, classes=classes) for order in (2, 3)]
    known = set(models[0].words)
    for part in ("dev", "test"):
        turns = list(
            {" ".join(own.words): own for own in turns_of(given.sgd / part, True)}.values()
        )
        kinds = ([t for t in turns if known.issuperset(t.words) == own] for own in (True, False))
        sets.append(synthetic([t for own in kinds for t in own[:TURNS]], given.speech))
    return models, sets


def figures(name: str, dev: list[Judged], plain: list[Judged], oov: list[Judged]) -> dict[str, Any]:
    """`dev` and `plain` have no OOVs."""
    tuning, values, unknown = (
        np.array([MEASURES[name](r) for r, _ in own]) for own in (dev, plain, oov)
    )
    threshold = equal_point(tuning, [own.labels.exact for own in dev])[0]
    exact = np.array([own.labels.exact for own in plain])

    def share(flags: np.ndarray) -> str:
        return with_interval(lambda chosen: 100 * flags[chosen].mean(), len(flags))

    def balanced(values: np.ndarray, right: np.ndarray) -> str:
        return with_interval(lambda n: 100 * equal_point(values[n], right[n])[1], len(right))

    return {
        "Measure": name,
        "Threshold": f"{threshold:.3g}",
        "With an OOV, detected": share(unknown < threshold),
        "Right ones flagged": share(values[exact] < threshold),
        "Without an OOV, flagged": share(values < threshold),
        "Right ones found": balanced(-values, ~exact),
        "Wrong ones found": balanced(values, exact),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default=DEFAULT_MODEL)
    add("--dev")
    add("--test")
    add("--text", help="for the language models")
    add("--vocabulary-size", type=int, default=5000)
    add(
        "--longest", type=int, help="cut the utterances, and keep phrases of so many words or fewer"
    )
    add("--sgd", type=Path, help="in place of those: the Schema-Guided Dialogue corpus")
    add("--speech", type=Path, default=Path("exp/synthetic"))
    add("--lattice-beam", type=float, help="no margin can be seen beyond it")
    add("--out", type=Path, default=Path("exp/detection"))
    given = parser.parse_args()
    if not (given.sgd or (given.dev and given.test and given.text)):
        parser.error("give --sgd, or --dev, --test and --text")
    models, (dev, test) = appointments(given) if given.sgd else real_speech(given)
    paths = {name: given.out / f"{name}.arpa.gz" for name in ("lm", "rescore_lm")}
    for model, path in zip(models, paths.values(), strict=True):
        lm.write_arpa(model, path)
    recognizer = load_recognizer(given.model, **paths, repair=True, lattice_beam=given.lattice_beam)
    calibration, _ = calibrate(repairing(recognizer, False), dev)
    second = replace(recognizer.second_pass, calibration=calibration, calibrated=True)
    recognizer, known = replace(recognizer, second_pass=second), recognizer.engine.graph.numbers

    def has_oov(utterance: Utterance) -> bool:
        return not all(word in known for word in (utterance.text or "").split())

    # Detection is the first step, so it is measured before any repair.
    plain_dev, detector = [own for own in dev if not has_oov(own)], repairing(recognizer, False)
    tuning, items = (judged(own, transcribe(detector, own)) for own in (plain_dev, test))
    plain, oov = (
        [i for u, i in zip(test, items, strict=True) if has_oov(u) == own] for own in (0, 1)
    )
    exact = [own.labels.exact for own in plain]
    sizes = {"Dev without OOVs": len(tuning), "Test without": len(plain), "Test with": len(oov)}
    write_table(
        given.out / "sets.md", [{**sizes, "Utterance accuracy": percent(sum(exact), len(exact))}]
    )
    write_table(given.out / "results.md", [figures(name, tuning, plain, oov) for name in MEASURES])
    write_table(given.out / "steps.md", [step_figures(recognizer, test)])
    curves = {
        name: np.transpose(detection_curve([of(own.result) for own in plain], exact)[1:]).tolist()
        for name, of in MEASURES.items()
    }
    plot(given.out / "curve.png", curves, xlabel="Recall of wrong utterances", ylabel="Precision")


if __name__ == "__main__":
    run(main)
