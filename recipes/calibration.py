"""Fits the calibration that comes with the default model, on the path that users run.

It takes read speech and telephone calls, each with and without a list of important words.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from asr.corpora import load_corpus
from asr.models import open_model
from asr.settings import Settings
from asr.train.calibration import calibrate, summary
from recipes.experiment import load_recognizer, run
from recipes.keywords import KEYWORDS, calls
from recipes.rare_words import make_lists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="dev sets of LibriSpeech")
    parser.add_argument("--biasing", type=Path, required=True, help="the rare-word benchmark")
    parser.add_argument("--wuw", nargs="+", required=True, help="WUW's dev and train sets")
    parser.add_argument("--out", type=Path, default=Path("asr/models/calibration.json"))
    given = parser.parse_args()
    utterances = [own for part in given.wuw for own in load_corpus(part)]
    utterances += [replace(own, important=KEYWORDS) for own in calls(given.wuw[0])]
    for read in map(load_corpus, given.corpora):
        utterances += read
        for some, size in ((read[::2], 2000), (read[1::4], 100)):
            lists = zip(some, make_lists(some, given.biasing, size), strict=True)
            utterances += [replace(own, important=tuple(words)) for own, words in lists]
    recognizer, settings = load_recognizer(), Settings()
    calibration, cases = calibrate(recognizer, utterances)
    key = settings.calibration_key(open_model(settings.model), recognizer.engine.graph)
    replace(calibration, fitted_for=key).save(given.out)
    print(summary(calibration, cases))


if __name__ == "__main__":
    run(main)
