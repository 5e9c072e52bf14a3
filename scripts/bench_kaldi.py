#!/usr/bin/env python3
"""Time each stage of a GMM beside Kaldi's programs, from features to rescoring, on all cores.

`--model` is what `asr train` made of `--train` with `--config`. It is trained again here,
and gives both sides their lexicon and language models. Kaldi's programs must be on the PATH.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile
from kaldi_pipeline import BEAMS, KaldiPipeline

from asr import lm
from asr.corpora import Utterance, load_corpus
from asr.errors import Skipped
from asr.files import read_json
from asr.models import TrainedModel
from asr.saving import write_text
from asr.scoring import score
from asr.scoring.formats import read_kaldi
from asr.text.lexicon import Lexicon
from asr.train.acoustic import AcousticTraining
from asr.train.config import TrainingConfig, load_config
from asr.train.neural.ranks import Ranks


def compare(title: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    seconds = []
    for work in (ours, theirs):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    own, peer = seconds
    print(f"| {title} | {own:.1f} | {peer:.1f} | {peer / own:.1f}x |", flush=True)


def command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "asr", *map(str, arguments)]
    return partial(subprocess.run, line, stdout=subprocess.DEVNULL, check=True)


def as_waves(name: str, utterances: Sequence[Utterance]) -> list[Utterance]:
    """Kaldi reads nothing else, so both sides get them."""
    Path("audio").mkdir(exist_ok=True)
    utterances = [replace(own, id=f"{name}-{own.id}") for own in utterances]
    for own in utterances:
        soundfile.write(f"audio/{own.id}.wav", own.load(16000), 16000)
    rows = (f"{own.id}\taudio/{own.id}.wav\t{own.speaker}\t{own.text}\n" for own in utterances)
    write_text(f"{name}.tsv", "id\taudio\tspeaker\ttext\n" + "".join(rows))
    return load_corpus(f"{name}.tsv")


def compare_training(
    kaldi: KaldiPipeline, speech: list[Utterance], model: TrainedModel, config: TrainingConfig
) -> None:
    training = AcousticTraining(
        config, lambda: iter(speech), Skipped(), Path("work"), None, Ranks()
    )
    # As for Kaldi, the lexicon is ready beforehand.
    training.given_lexicon.pronounce({word for own in speech for word in (own.text or "").split()})
    compare("Features", lambda: training.trainer, partial(kaldi.features, "train"))
    hours = sum(own.duration for own in speech) / 3600
    most = read_json(model.root / "results.json")["training"]["gaussians"]
    for number, stage in enumerate(config.stages, 1):
        trainer = replace(training.trainer, stages=config.stages[:number])
        gaussians = min(most, (stage.states or training.monophones.size) * stage.mixtures)
        compare(
            f"Triphones, {stage.states} states" if stage.states else "Monophones",
            partial(trainer.train, training.monophones),
            partial(kaldi.train, stage, min(1, (stage.hours or hours) / hours), gaussians),
        )


def compare_use(kaldi: KaldiPipeline, speech: list[Utterance], model: TrainedModel) -> None:
    def print_errors(folder: str) -> None:
        said = {own.id: (own.text or "").split() for own in speech}
        rates = (score(said, own).wer for own in (read_kaldi(f"{folder}/text"), kaldi.best_words()))
        print("| WER | {:.2f} | {:.2f} | |".format(*rates), flush=True)

    own, weight = ("--model", model.root), read_json(model.weights)["lm_weight"]
    first, second = model.language_model, model.rescoring_model
    build = command("graph", "build", *own, "--lm", first, "--out", "graph")
    compare("Graph", build, partial(kaldi.graph, first))
    alike = (*BEAMS.split(), "--word-cost", 0, "--no-rescore")
    decode = command("decode", "test.tsv", *own, *alike, "--out", "decoded")
    compare("Decoding", decode, partial(kaldi.decode, "test", weight))
    print_errors("decoded")
    rescore = command("rescore", "decoded", "--lm", second, "--out", "rescored")
    compare("Rescoring", rescore, partial(kaldi.rescore, second, weight))
    print_errors("rescored")
    for title, options in (("Aligning", ()), ("with --detector level", ("--detector", "level"))):
        compare(title, command("align", "train.tsv", *own, *options), partial(kaldi.align, "train"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, type=Path)
    parser.add_argument("--config", help="a plain GMM's; default: that of `asr train`")
    parser.add_argument("--train", required=True, help="a corpus")
    parser.add_argument("--test", required=True, help="a corpus")
    parser.add_argument("--every", type=int, default=1, help="decode one test utterance in so many")
    given = parser.parse_args()
    model = TrainedModel.open(given.model.absolute())
    changes = [("corpora.train", "train.tsv"), ("lexicon", str(model.lexicon))]
    config = load_config(given.config, changes)
    corpora = {"train": load_corpus(given.train), "test": load_corpus(given.test)[:: given.every]}
    words = {word for own in corpora.values() for u in own for word in (u.text or "").split()}
    words |= set(lm.read_arpa(model.language_model).words) - {lm.BOS, lm.EOS, lm.UNK}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        kaldi = KaldiPipeline(Lexicon.load(model.lexicon).pronounce(words), model.topology)
        for name, utterances in corpora.items():
            corpora[name] = as_waves(name, utterances)
            kaldi.write_corpus(name, corpora[name])
        print("| Stage | asr, s | Kaldi, s | asr is |\n|---|---|---|---|")
        compare_training(kaldi, corpora["train"], model, config)
        compare_use(kaldi, corpora["test"], model)


if __name__ == "__main__":
    main()
