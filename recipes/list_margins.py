"""Tunes the margins of `asr.important.margins` on dev sets, one weight at a time."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance.Levenshtein import distance

from asr import Recognizer
from asr.corpora import Utterance, load_corpus
from asr.important.boosting import beam_of, weigh, with_arcs
from asr.important.margins import FOR_TOKENS, Evidence
from asr.important.matching import Match, find_matches
from asr.important.targets import Targets
from asr.lattice import Lattice
from asr.text.important import as_entries
from recipes.experiment import load_recognizer, per_piece, run
from recipes.keywords import KEYWORDS, calls
from recipes.rare_words import Lists, make_lists, unspoken

STEPS = Evidence(1.0, 0.15, 0.12, 0.8, 0.1, 0.06, 1.0, 0.8, 0.3, 2.0)
LEAST_GAIN = 4  # errors; less is noise


class Trial(NamedTuple):
    said: list[str]
    wanted: set[str]  # the listed words among those
    lattice: Lattice
    targets: Targets
    matches: list[Match]


def trials(
    recognizer: Recognizer, utterances: Sequence[Utterance], kinds: Sequence[Lists]
) -> Iterator[Trial]:
    graph = recognizer.engine.graph
    decoded = per_piece(recognizer, utterances, lambda *both: both)
    for own, pieces, *lists in zip(utterances, decoded, *kinds, strict=True):
        for lattice, log_probs in pieces[: len(pieces) == 1]:
            said = (own.text or "").split()
            for words in lists:
                if targets := recognizer.lists.prepare(as_entries(words), None):
                    beam, wanted = beam_of(targets, lattice), {*map(str.lower, words)} & {*said}
                    matches = list(find_matches(lattice, log_probs, targets, graph, beam))
                    bare = replace(targets, trie=None, spoken={}, forms=[], owners=[])
                    yield Trial(said, wanted, lattice, bare, matches)


def errors(recognizer: Recognizer, cases: Sequence[Trial], weights: Evidence) -> int:
    """A listed word that is missed counts three times, and a false keyword too."""
    count, graph = 0, recognizer.engine.graph
    for said, wanted, lattice, targets, matches in cases:
        targets.policy = FOR_TOKENS._replace(weights=weights)
        boosted = with_arcs(lattice, weigh(matches, lattice, targets, graph))
        heard = [word.text.lower() for word in boosted.best_words(spell=graph.spell)]
        count += distance(heard, said) + 2 * len(wanted.difference(heard))
        count += 2 * sum(max(0, heard.count(k) - said.count(k)) for k in map(str.lower, KEYWORDS))
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="dev sets of LibriSpeech")
    parser.add_argument("--biasing", type=Path, required=True, help="the benchmark's folder")
    parser.add_argument("--wuw", nargs="+", required=True, help="WUW's dev and train sets")
    given = parser.parse_args()
    recognizer, telephone = load_recognizer(), [u for part in given.wuw for u in calls(part)]
    cases = list(trials(recognizer, telephone, [[KEYWORDS] * len(telephone)]))
    for utterances in map(load_corpus, given.corpora):
        short, long, other = (make_lists(utterances, given.biasing, n) for n in (100, 2000, 2001))
        cases += trials(recognizer, utterances, [short, long, unspoken(utterances, other)])
    best, before = (errors(recognizer, cases, FOR_TOKENS.weights), FOR_TOKENS.weights), None
    while best != before:
        before = best
        for name, step in STEPS._asdict().items():
            for value in (getattr(best[1], name) + sign * step for sign in (1, -1)):
                weights = best[1]._replace(**{name: round(value, 2)})
                if (count := errors(recognizer, cases, weights)) <= best[0] - LEAST_GAIN:
                    best = count, weights
        print(*best, flush=True)


if __name__ == "__main__":
    run(main)
