"""The search with a list beside pyctcdecode's on the same scores, and a long list's cost in all."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from asr import Recognizer
from asr.acoustic.ctc import CtcModel
from asr.acoustic.model import Scores
from asr.corpora import load_corpus
from asr.important.boosting import boost
from asr.text.important import as_entries
from asr.threads import in_threads
from recipes.experiment import load_recognizer, run, transcribe, write_table
from recipes.rare_words import Lists, figures, make_lists

RACES = ((100, 2, (5, 10, 15, 20, 30)), (2000, 20, (3, 5, 8)))  # size, stride, the peer's weights
PEER = """
import json, sys, time, numpy, pyctcdecode
job = json.load(open(sys.argv[1] + "/job.json"))
decoder = pyctcdecode.build_ctcdecoder(job["labels"])
pairs = list(zip(numpy.load(sys.argv[1] + "/scores.npz").values(), job["lists"]))
started = time.process_time()
texts = [decoder.decode(own, hotwords=w, hotword_weight=job["weight"]) for own, w in pairs]
print(json.dumps([texts, time.process_time() - started]))
"""


def search(recognizer: Recognizer, scores: list[Scores], lists: Lists) -> tuple[list[str], float]:
    """Texts, and CPU seconds with the lists' preparation."""
    texts, graph, started = [], recognizer.engine.graph, time.process_time()
    for own, words in zip(scores, lists, strict=True):
        lattice = recognizer.engine.decode(own)
        if targets := recognizer.lists.prepare(as_entries(words), None):
            lattice = boost(lattice, own.log_probs, targets, graph)
        texts.append(" ".join(word.text for word in lattice.best_words(spell=graph.spell)))
    return texts, time.process_time() - started


def peer(python: str, model: CtcModel, weight: float, scores: list[Scores], lists: Lists) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/scores.npz", *(own.log_probs[:, :-1] for own in scores))
        job = {"labels": model.topology.tokens, "lists": lists, "weight": weight}
        Path(folder, "job.json").write_text(json.dumps(job))
        return json.loads(subprocess.check_output([python, "-c", PEER, folder]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a part of LibriSpeech")
    parser.add_argument("--biasing", type=Path, required=True, help="the benchmark's folder")
    parser.add_argument("--peer", metavar="PYTHON", required=True, help="one with pyctcdecode")
    parser.add_argument("--out", type=Path, default=Path("exp/list-speed"))
    given = parser.parse_args()
    recognizer, utterances, rows = load_recognizer(), load_corpus(given.corpus), []
    model = recognizer.model
    assert isinstance(model, CtcModel)
    for size, step, weights in RACES:
        some = utterances[::step]
        lists = make_lists(utterances, given.biasing, size, Path(given.corpus).name)[::step]
        scores = list(in_threads(lambda own: model.score([(own.load(model.rate), None)])[0], some))
        search(recognizer, scores[:3], lists[:3])  # loads the compiled code
        runs = {"asr": partial(search, recognizer)}
        runs |= {f"pyctcdecode, weight {w}": partial(peer, given.peer, model, w) for w in weights}
        for decoder, decode in runs.items():
            texts, seconds = decode(scores, lists)
            titles = {"List": size, "Utterances": len(some), "Decoder": decoder}
            speed = round(sum(own.duration for own in some) / seconds)
            rows.append({**titles, **figures(some, texts, lists), "RTFx": speed})
    write_table(given.out / "search.md", rows)

    rare = (given.biasing / "all_rare_words.txt").read_text().lower().split()
    whole, some, spent = Recognizer.load(), utterances[::10], {0: 0.0, 10_000: 0.0}
    transcribe(whole, some[:4], [rare[:10]] * 4)
    for size in (*spent, *reversed(spent)):
        started, words = time.process_time(), random.sample(rare, size)
        transcribe(whole, some, [words] * len(some))
        spent[size] += time.process_time() - started
    write_table(given.out / "whole.md", [{"List": n, "CPU seconds": s} for n, s in spent.items()])


if __name__ == "__main__":
    run(main)
