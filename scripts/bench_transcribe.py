#!/usr/bin/env python3
"""Time `asr transcribe` beside the transformers pipeline and faster-whisper. Linux only.

Every run is a process of its own with a warm cache, start-up included. With --long, the corpus is
also joined into long recordings.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from asr.batching import in_batches
from asr.corpora import Utterance, load_corpus
from asr.models import DEFAULT_MODEL
from asr.scoring import score
from asr.text.normalise import normalise

RATE = 16000
ASR = [sys.executable, "-m", "asr"]
PEER = "import sys, soundfile\n{}\nfor path in sys.argv[1:]:\n"
PEER += "    samples = soundfile.read(path, dtype='float32')[0]\n    print('-', {})"
PIPELINE = PEER.format(
    "from transformers import pipeline\n"
    f"model = pipeline('automatic-speech-recognition', '{DEFAULT_MODEL}', dtype='float32')",
    "model(samples)['text']",
)
WHISPER = PEER.format(
    "from faster_whisper import WhisperModel\n"
    "model = WhisperModel(sys.argv.pop(1), compute_type='int8', cpu_threads=int(sys.argv.pop(1)))",
    "*(part.text for part in model.transcribe(samples, 'en', beam_size=1)[0])",
)


class Run(NamedTuple):
    lines: list[str]
    seconds: float
    gigabytes: float


def measure(command: Sequence) -> Run:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as printed:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=printed).pid, 0)
        if status:
            sys.exit(f"bench_transcribe: {command[:3]} failed")
        printed.seek(0)
        return Run(printed.readlines(), time.perf_counter() - started, usage.ru_maxrss / 2**20)


def numbered(texts: Sequence[list[str]]) -> dict[str, list[str]]:
    return {str(number): words for number, words in enumerate(texts)}


def report(title: str, command: list, files: list[Path], said: Sequence[Utterance]) -> None:
    """With one file, `said` is all that it holds."""
    run = measure([*command, *files])
    references = [(own.text or "").split() for own in said]
    if len(files) == 1:
        references, heard = [[w for own in references for w in own]], [normalise(run.lines[0])]
    else:
        heard = [normalise(line.partition(" ")[2]) for line in run.lines]
    wer = score(numbered(references), numbered(heard)).wer
    seconds = sum(soundfile.info(path).duration for path in files)
    print(
        f"{title}: {seconds:.0f} s of audio in {run.seconds:.1f} s, RTFx "
        f"{seconds / run.seconds:.1f}, WER {wer:.2f}, {run.gigabytes:.2f} GB",
        flush=True,
    )


def write(path: Path, utterances: Sequence[Utterance], gaps: bool = False) -> Path:
    """With `gaps`, 5 to 30 s of silence or of low noise follow each utterance."""
    random = np.random.RandomState(0)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for number, own in enumerate(utterances):
            file.write(own.load(RATE))
            file.write(
                random.randn(gaps * random.randint(5 * RATE, 30 * RATE)) * (number % 2) / 1000
            )
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--long", action="store_true", help="joined recordings in place of peers")
    parser.add_argument("--whisper", metavar="MODEL", help="faster-whisper's, such as small")
    parser.add_argument("--every", type=int, default=5, help="the share for Whisper, and for gaps")
    given = parser.parse_args()
    utterances, ours, step = load_corpus(given.corpus), [*ASR, "transcribe"], given.every
    with tempfile.TemporaryDirectory() as name:
        folder, some = Path(name), utterances[::step]
        files = [write(folder / f"{n}.wav", [own]) for n, own in enumerate(utterances)]
        measure([*ours, files[0]])
        report("asr", ours, files, utterances)
        report(f"asr, one in {step}", ours, files[::step], some)
        if given.long:
            start = next(in_batches(utterances, lambda own: own.duration, 720))
            for title, said in (("12 minutes", start), ("all", utterances), ("with gaps", some)):
                report(
                    f"Joined, {title}", ours, [write(folder / "long.wav", said, said is some)], said
                )
            return
        pipeline = [sys.executable, "-c", PIPELINE]
        report("pipeline", pipeline, files, utterances)
        if given.whisper:
            whisper = [
                sys.executable,
                "-c",
                WHISPER,
                given.whisper,
                str(len(os.sched_getaffinity(0))),
            ]
            report(f"faster-whisper, one in {step}", whisper, files[::step], some)
        clip = files[np.argmin([abs(own.duration - 5) for own in utterances])]
        for title, command in (
            ("asr", [*ours, clip]),
            ("pipeline", [*pipeline, clip]),
            ("asr --help", [*ASR, "--help"]),
        ):
            print(
                f"Start, {title}: {np.median([measure(command).seconds for _ in range(3)]):.2f} s"
            )


if __name__ == "__main__":
    main()
