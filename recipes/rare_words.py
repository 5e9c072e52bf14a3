"""The LibriSpeech rare-word benchmark of Le et al.: an utterance's rare words among others."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from asr import Recognizer
from asr.acoustic.ctc import CtcModel
from asr.acoustic.model import Scores
from asr.corpora import Utterance, load_corpus
from asr.files import read_lines
from asr.important.boosting import boost
from asr.scoring.important import count_important
from asr.text.important import as_entries
from asr.text.normalise import normalise
from asr.threads import in_threads
from recipes.experiment import remembering, run, scored, transcribe, write_table

SIZES = (100, 2000, 10_000)
PEER = """
import json, sys, time, numpy, pyctcdecode
job = json.load(open(sys.argv[1] + "/job.json"))
decoder = pyctcdecode.build_ctcdecoder(job["labels"])
pairs = list(zip(numpy.load(sys.argv[1] + "/scores.npz").values(), job["lists"]))
started = time.process_time()
texts = [decoder.decode(own, hotwords=w, hotword_weight=job["weight"]) for own, w in pairs]
print(json.dumps([texts, time.process_time() - started]))
"""
Lists = Sequence[Sequence[str]]


def make_lists(utterances: Sequence[Utterance], folder: Path, corpus: str, size: int) -> Lists:
    """The published lists where there are any; else drawn in the same way."""
    if (published := folder / f"{corpus}.biasing_{size}.tsv").exists():
        rows = (line.split("\t") for _, line in read_lines(published))
        given = {row[0]: json.loads(row[3]) for row in rows}
        return [given[own.id] for own in utterances]
    rare, common = (
        (folder / name).read_text().lower().split()
        for name in ("all_rare_words.txt", "common_words_5k.txt")
    )
    usual, draw = set(common), random.Random(size).sample
    return [sorted({*(own.text or "").split()} - usual | {*draw(rare, size)}) for own in utterances]


def figures(utterances: Sequence[Utterance], texts: Sequence[str], lists: Lists) -> dict[str, Any]:
    report = scored(utterances, (" ".join(normalise(text)) for text in texts))
    by_name = dict(zip(report.alignments, lists, strict=True))
    rates = count_important(report, lambda name: set(by_name[name])).rates()
    names = {
        "u_wer": "U-WER",
        "b_wer": "B-WER",
        "correct_rate": "Recall",
        "turned_rate": "False alarms",
    }
    return {"WER": report.wer} | {title: rates[key] for key, title in names.items()}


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
    parser.add_argument("corpora", nargs="+", help="parts of LibriSpeech")
    parser.add_argument("--biasing", type=Path, required=True, help="the benchmark's folder")
    parser.add_argument("--peer", metavar="PYTHON", help="one that has pyctcdecode")
    parser.add_argument("--out", type=Path, default=Path("exp/rare-words"))
    given = parser.parse_args()
    loaded, rows, races = Recognizer.load(), [], []
    assert isinstance(loaded.model, CtcModel)
    model = remembering(loaded.model)
    recognizer = replace(loaded, model=model)
    for corpus in given.corpora:
        name, utterances = Path(corpus).name, load_corpus(corpus)
        made = {str(size): make_lists(utterances, given.biasing, name, size) for size in SIZES}
        made["2000, none spoken"] = [
            [word for word in words if word not in (own.text or "").split()]
            for own, words in zip(utterances, made["2000"], strict=True)
        ]
        plain = [own.text for own in transcribe(recognizer, utterances)]
        rows.append({"Set": name, "List": "none", **figures(utterances, plain, made["100"])})
        for title, lists in made.items():
            texts = [own.text for own in transcribe(recognizer, utterances, lists)]
            rows.append({"Set": name, "List": title, **figures(utterances, texts, lists)})
        for size, step, weight in ((100, 2, 15), (2000, 20, 5)) if given.peer else ():
            some, lists = utterances[::step], made[str(size)][::step]
            scores = list(
                in_threads(lambda own: model.score([(own.load(model.rate), None)])[0], some)
            )
            runs = {
                "asr": partial(search, recognizer),
                "pyctcdecode": partial(peer, given.peer, model, weight),
            }
            for decoder, decode in runs.items():
                texts, seconds = decode(scores, lists)
                speed = sum(own.duration for own in some) / seconds
                titles = {"Set": f"{name}, one in {step}", "List": size, "Decoder": decoder}
                races.append({**titles, **figures(some, texts, lists), "RTFx": round(speed)})
    write_table(given.out / "results.md", rows)
    if races:
        write_table(given.out / "peer.md", races)


if __name__ == "__main__":
    run(main)
