"""OOV detection with a triphone model and few words: hierarchical against flat and closed."""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance.Levenshtein import distance

from asr import Recognizer, lm
from asr.corpora import Utterance, load_corpus
from asr.lattice import Weights, Word
from asr.models import open_model
from asr.scoring import Report
from asr.scoring.oovs import aligned_words, count_oovs
from asr.text.lexicon import Lexicon
from asr.text.syllables import split_mark
from recipes.experiment import plot, run, scored, transcribe, write_table

# The arguments of `OovClasses.load`, and the OOV cost of the search, chosen on dev-clean-2.
SYSTEMS: dict[str, tuple[dict[str, Any] | None, float]] = {
    "closed": (None, 0.0),
    "flat phone loop": ({"units": "flat"}, -1.0),
    "hierarchical": ({}, 0.0),
    "hierarchical, nouns alone": ({"noun_share": 1.0}, 0.0),
    "hierarchical, three classes": ({"names": ["name", "place"]}, 0.0),
}
SWEEP = np.arange(-3, 4.1, 0.5)  # added to the OOV cost, on the lattices
FALSE_ALARMS = (1, 2, 4)  # percent of the known words


def phone_error_rate(
    report: Report, words: dict[str, list[Word]], lexicon: Lexicon, known: Any
) -> float:
    """Of the OOVs that were found, against their nearest pronunciation, without stress."""
    errors = phones = 0
    for name, _, said, index in aligned_words(report):
        if said and said not in known and index is not None and (units := words[name][index].units):
            heard = units.removesuffix("(OOV)").split("+")
            variants = lexicon.pronounce([said]).get(said, ())
            sounds = [[split_mark(phone)[0] for phone in own.phones] for own in variants]
            least, length = min(
                ((distance(own, heard), len(own)) for own in sounds), default=(0, 0)
            )
            errors, phones = errors + least, phones + length
    return 100 * errors / phones if phones else np.nan


def evaluate(
    recognizer: Recognizer, utterances: Sequence[Utterance], lexicon: Lexicon
) -> tuple[dict[str, Any], np.ndarray]:
    """The figures at the search's own OOV cost, and the curve of (false alarms, recall)."""
    graph, used = recognizer.engine.graph, recognizer.engine.options.weights
    lattices = {
        u.id: own.lattice
        for u, own in zip(utterances, transcribe(recognizer, utterances), strict=True)
    }
    spell, curve, row = cache(graph.spell), [], {}
    for extra in SWEEP[::-1]:
        weights = Weights(used.lm_weight, used.word_cost, used.oov_cost + extra)
        words = {name: own.best_words(weights, spell) for name, own in lattices.items()}
        report = scored(utterances, (" ".join(w.text for w in own) for own in words.values()))
        marks = {name: [w.status == "oov" for w in own] for name, own in words.items()}
        counts = count_oovs(report, marks, graph.numbers)
        curve.append((counts.false_alarm_rate, counts.recall))
        if not extra:
            row = {
                "OOV rate": 100 * counts.oovs / report.words,
                "WER": report.wer,
                "Known-word WER": counts.known_wer,
                "without insertions": 100 * counts.known_missed / counts.known,
                "Recall": counts.recall,
                "False alarms": counts.false_alarm_rate,
                "Phone errors": phone_error_rate(report, words, lexicon, graph.numbers),
            }
    alarms, recalls = np.array(curve).T
    for rate in FALSE_ALARMS:
        row[f"Recall at {rate}%"] = float(np.interp(rate, alarms, recalls, np.nan, np.nan))
    return row, np.array(curve)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", required=True, help="from `asr train`")
    parser.add_argument("--text", required=True, help="for the language models")
    parser.add_argument("--vocabulary-size", type=int, default=5000)
    parser.add_argument("--out", type=Path, default=Path("exp/open-vocabulary"))
    given = parser.parse_args()
    utterances, lexicon = load_corpus(given.corpus), open_model(given.model).load_lexicon()
    rows, curves = [], {}
    for name, (options, cost) in SYSTEMS.items():
        classes = None if options is None else lm.OovClasses.load(**options)
        sentences = lm.read_sentences(given.text)
        model = lm.estimate(sentences, 2, given.vocabulary_size, None, [2], classes=classes)
        lm.write_arpa(model, arpa := given.out / f"{name}.arpa.gz")
        row, curve = evaluate(
            Recognizer.load(given.model, lm=arpa, oov_cost=cost), utterances, lexicon
        )
        rows.append({"Model": name, **row})
        if classes:
            curves[name] = curve.tolist()
    labels = {"xlabel": "False alarms, % of known words", "ylabel": "OOVs found, %"}
    plot(given.out / "curve.png", curves, **labels, xlim=(0, 8), ylim=(0, 80))
    write_table(given.out / "results.md", rows)


if __name__ == "__main__":
    run(main)
