#!/usr/bin/env python3
"""Check how `asr decode` scales and recovers, start-up included. Linux only.

Times one worker on one core against two on two, and the corpus against ten copies of it. Then kills
a run at five random moments, and compares its files with an unbroken run's.
"""

import argparse
import csv
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from asr.corpora import load_corpus


def write_table(corpus: str, count: int, copies: int, path: Path) -> Path:
    """The first `count` utterances, `copies` times over, each copy with speakers of its own."""
    utterances = load_corpus(corpus)[:count]
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["audio", "id", "speaker", "start", "duration"])
        table.writerows(
            (u.audio.files()[0], f"{copy}-{u.id}", f"{copy}-{u.speaker}", u.start, u.duration)
            for copy in range(copies)
            for u in utterances
        )
    return path


def start(arguments: list, out: Path, workers: int) -> subprocess.Popen:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:workers]))
    command = ["taskset", "-c", cores, sys.executable, "-m", "asr", "decode", *arguments]
    command += ["--out", out, "--workers", str(workers)]
    return subprocess.Popen(command, start_new_session=True)


def measure(title: str, arguments: list, out: Path, workers: int) -> float:
    started = time.perf_counter()
    _, status, usage = os.wait4(start(arguments, out, workers).pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"bench_batch: {title} failed")
    memory = f", {usage.ru_maxrss / 2**20:.2f} GB" if workers == 1 else ""
    print(f"{title}: {seconds:.1f} s{memory}", flush=True)
    return seconds


def results(out: Path) -> dict[str, bytes]:
    files = (out / "text", out / "ctm", *(out / "lattices").iterdir())
    return {path.name: path.read_bytes() for path in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", required=True)
    parser.add_argument("--utterances", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (
            [
                write_table(given.corpus, given.utterances, n, folder / f"{n}.csv"),
                "--model",
                given.model,
            ]
            for n in (1, 10)
        )
        once = measure("One worker", small, folder / "small", 1)
        one = measure("One worker, ten copies", large, folder / "one", 1)
        two = measure("Two workers, ten copies", large, folder / "two", 2)
        print(f"Ten copies take {one / once:.1f}x as long; two workers are {one / two:.2f}x one")
        for _ in range(5):
            process = start(large, folder / "killed", 2)
            time.sleep(moment := random.uniform(0.1, 0.35) * two)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(
                f"Killed at {moment:.1f} s: {len(list(folder.glob('killed/lattices/0*')))} shards"
            )
        measure("The rest", large, folder / "killed", 2)
        if not results(folder / "one") == results(folder / "two") == results(folder / "killed"):
            sys.exit("bench_batch: the runs' files differ")
        print("All three runs wrote the same files")


if __name__ == "__main__":
    main()
