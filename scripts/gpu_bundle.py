#!/usr/bin/env python3
"""Pack a model, its graph and some speech into the one file that `scripts/gpu_check` takes.

If --model does not exist yet, the default model is trained there from --train and --text.
"""

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
from bundle import write_bundle

from asr import InputError, Recognizer
from asr.batching import in_batches
from asr.corpora import load_corpus
from asr.train.config import load_config
from asr.train.recipe import run_recipe

SECONDS = 400.0
STRIDE = 15  # takes utterances from many speakers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", type=Path, default=Path("exp/bundle"))
    parser.add_argument("--speech", default="librispeech:dev-clean-2", help="a corpus")
    parser.add_argument("--train", default="librispeech:train-clean-5", help="a corpus")
    parser.add_argument("--text", action="append", default=[], help="for the language model")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)

    if not (arguments.model / "weights.json").exists():
        changes = [("corpora.train", arguments.train), ("language_model.text", arguments.text)]
        run_recipe(load_config(None, changes), arguments.model)
    rate = Recognizer.load(arguments.model).model.rate
    spread = load_corpus(arguments.speech)[::STRIDE]
    chosen = next(in_batches(spread, lambda utterance: utterance.duration, SECONDS), [])
    audio = [(utterance.load(rate) * 32767).astype(np.int16) for utterance in chosen]
    write_bundle(arguments.out, arguments.model, audio)
    print(
        f"{arguments.out}: {len(audio)} utterances, {arguments.out.stat().st_size / 2**20:.0f} MiB"
    )


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"gpu_bundle: {error}")
