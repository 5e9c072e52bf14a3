"""Table 1 of Shirosaki, Kikuchi and Shirai: four sets of words by six weights, and three bigrams.

A mixed list then sets the probability-dependent weight against every constant one, with the paper's
5,000 words and with the model's own vocabulary.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from asr import Recognizer, lm
from asr.corpora import Utterance, load_corpus
from asr.important.boosting import boost
from asr.lattice import Lattice
from asr.lm.reweighting import with_weights
from asr.scoring.important import count_important
from asr.second_pass import rescored
from asr.text.nouns import english_nouns
from recipes.experiment import (
    load_recognizer,
    per_piece,
    plot,
    run,
    scored,
    transcribe,
    write_table,
)

VOCABULARY, SET = 5000, 100
WEIGHTS = (1, 5, 10, 20, 50, 100)
MIXED = (1, 1.5, 2, 3, 5, 10, 20, 50, 100, 1000, None)
REBUILT = (("2", 20), ("4", 20), ("4", 100))
HEADINGS = {"chapter", "book", "volume", "part", "contents", "illustration"}
Condition = tuple[str, float | None]  # a set, and its weight; None is the automatic one


def bigram(
    sentences: Iterable[Sequence[str]], model: str, path: Path
) -> tuple[lm.NgramModel, Recognizer]:
    estimated = lm.estimate(sentences, 2, VOCABULARY, None, [2])
    lm.write_arpa(estimated, path)
    return estimated, load_recognizer(model, lm=path)


def is_sentence(words: Sequence[str]) -> bool:
    return len(words) > 2 and words[0] not in HEADINGS


def word_sets(
    vocabulary: Iterable[str], sentences: Iterable[Sequence[str]], spoken: set[str]
) -> dict[str, list[str]]:
    """Set 4 is drawn from the words that are spoken: the paper's has as many tokens as words."""
    counts, nouns = Counter(word for own in sentences for word in own), english_nouns()
    falling = sorted((w for w in vocabulary if w[0] != "<"), key=lambda word: -counts[word])
    choices = {
        "1": falling,
        "2": (word for word in falling if nouns.get(word, "name") not in ("name", "place")),
        "3": (word for word in falling if word in nouns),
        "4": (word for word in falling[::-1] if word in spoken),
    }
    sets = {name: list(islice(words, SET)) for name, words in choices.items()}
    unspoken = [word for word in falling[::-1] if word not in spoken][:SET]
    sets["mixed, without set 1"] = sorted({*sets["2"], *sets["3"], *sets["4"], *unspoken})
    return sets | {"mixed": sorted({*sets["1"], *sets["mixed, without set 1"]})}


def figures(
    utterances: Sequence[Utterance], texts: Iterable[str], listed: Iterable[str]
) -> dict[str, Any]:
    report, words = scored(utterances, texts), set(listed)
    rates = count_important(report, lambda name: words).rates()
    return {
        "Correct rate": report.correct_rate,
        "Accuracy": report.accuracy,
        "Important: correct rate": rates["correct_rate"],
        "Important: accuracy": rates["accuracy"],
        "Turned": rates["turned_rate"],
    }


def with_lists(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    sets: dict[str, list[str]],
    conditions: Sequence[Condition],
) -> dict[Condition, dict[str, Any]]:
    """One search serves all conditions, as a list is applied to its lattice."""
    graph = recognizer.engine.graph
    lists = [recognizer.lists.alone(tuple(sets[name]), weight) for name, weight in conditions]

    def best_texts(lattice: Lattice, log_probs: np.ndarray) -> list[str]:
        lattice = rescored(lattice, recognizer.engine)
        boosted = (boost(lattice, log_probs, targets, graph) for targets in lists)
        return [" ".join(word.text for word in own.best_words()) for own in boosted]

    heard = list(per_piece(recognizer, utterances, best_texts))
    return {
        own: figures(utterances, (" ".join(p[n] for p in pieces) for pieces in heard), sets[own[0]])
        for n, own in enumerate(conditions)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", required=True, help="such as from configs/important-words.yaml")
    parser.add_argument("--text", required=True, help="for the language models")
    parser.add_argument("--out", type=Path, default=Path("exp/word-sets"))
    given = parser.parse_args()
    utterances, text, rows = load_corpus(given.corpus), list(lm.read_sentences(given.text)), []
    texts = {"A: a quarter": text[::4], "B: all": text, "C: cleaned": [*filter(is_sentence, text)]}
    for title, sentences in texts.items():
        model, recognizer = bigram(sentences, given.model, given.out / f"{title[0]}.arpa.gz")
        report = scored(utterances, (own.text for own in transcribe(recognizer, utterances)))
        sizes = {"Text": title, "Words": sum(map(len, sentences))}
        rows.append({**sizes, "Correct rate": report.correct_rate, "Accuracy": report.accuracy})
    write_table(given.out / "models.md", rows)

    spoken = {word for own in utterances for word in (own.text or "").split()}
    full = load_recognizer(given.model)
    for title, own in (("own vocabulary", full), ("weights", recognizer)):
        sets = word_sets(own.engine.graph.words, sentences, spoken)
        conditions: list[Condition] = [
            (name, weight)
            for name in sets
            for weight in (MIXED if "mixed" in name else WEIGHTS * (own is recognizer))
        ]
        found = with_lists(own, utterances, sets, conditions)
        rows = [{"Set": n, "Weight": f"{x or 'automatic'}", **found[n, x]} for n, x in conditions]
        write_table(given.out / f"{title.replace(' ', '-')}.md", rows)
    for key in ("correct rate", "accuracy"):
        curves = {
            f"Set {n}": [(x, found[n, x][f"Important: {key}"]) for x in WEIGHTS] for n in "1234"
        }
        labels = {"xlabel": "Weight", "ylabel": f"Important words' {key}, %"}
        plot(given.out / f"{key.replace(' ', '-')}.png", curves, xscale="log", **labels)

    rows, key = [], "Important: correct rate"
    for name, weight in REBUILT:
        arpa = given.out / f"set-{name}-{weight}.arpa.gz"
        lm.write_arpa(with_weights(model, dict.fromkeys(sets[name], weight)), arpa)
        results = transcribe(load_recognizer(given.model, lm=arpa), utterances)
        rebuilt = figures(utterances, (own.text for own in results), sets[name])[key]
        rows.append(
            {"Set": name, "Weight": weight, "List": found[name, weight][key], "Rebuilt": rebuilt}
        )
    write_table(given.out / "rebuilt.md", rows)


if __name__ == "__main__":
    run(main)
