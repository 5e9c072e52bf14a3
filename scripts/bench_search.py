#!/usr/bin/env python3
"""Time the native search beside k2 and Kaldi: one core, the same graph and scores.

Loading the graph and compiling are left out; building word lattices is included. RTFx is audio time
over compute time. Error rates need LibriSpeech's *.trans.txt beside the audio, or --text.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from kaldi_peer import KaldiPeer

from asr import InputError, Recognizer
from asr.acoustic.model import Scores
from asr.acoustic.topology import Topology
from asr.audio.reading import read_audio
from asr.files import read_json, read_lines
from asr.saving import write_json
from asr.scoring import UNIT_COSTS, score
from asr.search import SearchOptions, make_engine
from asr.text.normalise import normalise

ENGINES = ("native", "k2", "kaldi")
SETTINGS = ((13.0, 7000), (11.0, 3000))


@dataclass(frozen=True)
class Outcome:
    seconds: float
    words: list[list[str]]
    oracle_errors: int


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("audio", nargs="+", type=Path)
    add("--model", required=True, type=Path)
    add("--json", action="store_true", help="the top level has the first setting's RTFx")
    add("--text", type=Path, help="references: lines of a file's stem and its words")
    add("--setting", nargs=2, type=float, action="append", metavar=("BEAM", "MAX_ACTIVE"))
    add("--kaldi", type=Path, help="the folder of Kaldi's programs; default: found on PATH")
    add("--k2-python", help="a Python that has k2 and asr; default: this one")
    add("--k2-job", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def read_references(audio: Sequence[Path], text: Path | None) -> list[list[str]]:
    """The words of each file, or nothing if any file has no reference."""
    tables = [text] if text else {t for path in audio for t in path.parent.glob("*.trans.txt")}
    rows = (line.split() for table in tables for _, line in read_lines(table))
    known = {name: normalise(" ".join(words)) for name, *words in rows}
    return [known[path.stem] for path in audio] if all(p.stem in known for p in audio) else []


def run_engine(name: str, recognizer: Recognizer, options: SearchOptions, folder: Path) -> Outcome:
    """Decode the scores that `folder` holds, and check them against its references."""
    engine, references = (
        make_engine(name, recognizer.engine.graph, options),
        read_json(folder / "refs"),
    )
    seconds, words, oracle_errors = 0.0, [], 0
    for number, path in enumerate(sorted(folder.glob("*.npy"))):
        scores = Scores(np.load(path), recognizer.model.frame_shift)
        if not number:
            engine.decode(replace(scores, log_probs=scores.log_probs[:100])).best_words()
        started = time.perf_counter()
        lattice = engine.decode(scores)
        words.append([word.text for word in lattice.best_words()])
        seconds += time.perf_counter() - started
        oracle_errors += lattice.oracle_errors(references[number]) if references else 0
    return Outcome(seconds, words, oracle_errors)


def run_k2(python: str, model: Path, options: SearchOptions, folder: Path) -> Outcome:
    """k2's wheels are tied to one torch, so it may live in an environment of its own."""
    setting = ("--setting", str(options.beam), str(options.max_active))
    command = [python, __file__, "--model", str(model), "--k2-job", str(folder), *setting, "-"]
    subprocess.run(command, check=True)
    return Outcome(**read_json(folder / "k2"))


def run_kaldi(kaldi: KaldiPeer, options: SearchOptions, count: int, references: list) -> Outcome:
    seconds, words = kaldi.decode(options)
    errors = 0
    if references:
        nearest = kaldi.oracle_words(references)
        errors = count_errors(references, [nearest.get(number, []) for number in range(count)])
    return Outcome(seconds, [words.get(number, []) for number in range(count)], errors)


def count_errors(references: list[list[str]], hypotheses: list[list[str]]) -> int:
    tables = ({str(n): words for n, words in enumerate(side)} for side in (references, hypotheses))
    return score(next(tables), next(tables), costs=UNIT_COSTS).errors


def time_whole_path(recognizer: Recognizer, options: SearchOptions, audio: list[Path]) -> float:
    """From the audio file to the transcript, with its second pass."""
    whole = replace(recognizer, engine=make_engine("native", recognizer.engine.graph, options))
    whole.transcribe(audio[0])
    started = time.perf_counter()
    for path in audio:
        whole.transcribe(path)
    return time.perf_counter() - started


def describe(outcome: Outcome, native: Outcome, duration: float, references: list) -> dict:
    figures = {
        "rtfx": duration / outcome.seconds,
        "same_words_as_native": sum(
            a == b for a, b in zip(outcome.words, native.words, strict=True)
        ),
    }
    if total := sum(map(len, references)):
        figures["wer"] = 100 * count_errors(references, outcome.words) / total
        figures["oracle_wer"] = 100 * outcome.oracle_errors / total
    return figures


def benchmark(arguments: argparse.Namespace, folder: Path) -> dict[str, Any]:
    recognizer, audio = Recognizer.load(arguments.model), arguments.audio
    model, references = recognizer.model, read_references(audio, arguments.text)
    write_json(folder / "refs", references)
    duration = 0.0
    for number, path in enumerate(audio):
        samples = read_audio(path, model.rate)
        np.save(folder / f"{number:06d}.npy", model.score(model.analyse([samples]))[0].log_probs)
        duration += len(samples) / model.rate

    k2_python = arguments.k2_python or (find_spec("k2") and sys.executable)
    if not k2_python:
        print("k2 is left out: it does not import here; see --k2-python", file=sys.stderr)
    kaldi = None
    if not isinstance(model.topology, Topology):
        raise InputError(f"{arguments.model}: the benchmark takes a triphone model")
    if program := shutil.which("latgen-faster-mapped", path=arguments.kaldi):
        scores = map(np.load, sorted(folder.glob("*.npy")))
        programs = Path(program).absolute().parent
        kaldi = KaldiPeer(programs, folder, model.topology, recognizer.engine.graph, scores)
    else:
        print("Kaldi is left out: latgen-faster-mapped is not found; see --kaldi", file=sys.stderr)

    runs = []
    for options in settings_of(arguments, recognizer):
        outcomes = {"native": run_engine("native", recognizer, options, folder)}
        run: dict[str, Any] = {"beam": options.beam, "max_active": options.max_active}
        run["whole_path_rtfx"] = duration / time_whole_path(recognizer, options, audio)
        if kaldi:
            outcomes["kaldi"] = run_kaldi(kaldi, options, len(audio), references)
        if k2_python:
            outcomes["k2"] = run_k2(k2_python, arguments.model, options, folder)
        for name, outcome in outcomes.items():
            run[name] = describe(outcome, outcomes["native"], duration, references)
        runs.append(run)
    first = {name: runs[0].get(name, {}).get("rtfx") for name in ENGINES}
    return {**first, "utterances": len(audio), "seconds": duration, "settings": runs}


def settings_of(arguments: argparse.Namespace, recognizer: Recognizer) -> list[SearchOptions]:
    """Kaldi's search has no word cost, so no engine gets one."""
    options = recognizer.engine.options
    options = replace(options, weights=replace(options.weights, word_cost=0.0))
    pairs = arguments.setting or SETTINGS
    return [replace(options, beam=beam, max_active=int(active)) for beam, active in pairs]


def print_table(result: dict[str, Any]) -> None:
    print(f"{result['utterances']} utterances, {result['seconds']:.0f} s of audio")
    for run in result["settings"]:
        print(f"\nBeam {run['beam']:g}, max-active {run['max_active']}")
        print(f"{'':16}{'RTFx':>8}{'native is':>11}{'WER':>8}{'oracle':>8}{'same words':>12}")
        for name in (name for name in ENGINES if name in run):
            row = run[name]
            rates = "".join(f"{row.get(key, np.nan):8.2f}" for key in ("wer", "oracle_wer"))
            ratio = run["native"]["rtfx"] / row["rtfx"]
            print(
                f"{name:16}{row['rtfx']:8.1f}{ratio:10.1f}x{rates}{row['same_words_as_native']:12}"
            )
        print(f"{'audio to words':16}{run['whole_path_rtfx']:8.1f}")


def main() -> None:
    arguments = parse_arguments()
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if folder := arguments.k2_job:
        recognizer = Recognizer.load(arguments.model)
        (options,) = settings_of(arguments, recognizer)
        write_json(folder / "k2", vars(run_engine("k2", recognizer, options, folder)))
        return
    with tempfile.TemporaryDirectory() as folder:
        result = benchmark(arguments, Path(folder))
    if arguments.json:
        print(json.dumps(result))
    else:
        print_table(result)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"bench_search: {error}")
