#!/usr/bin/env python3
"""Time every command on a hundredth, a tenth and all of an input, beside its peers. Linux only.

A command is a whole process, start-up included. Its call is the same work in a Python that has done
it before, and is left out at the largest size. A peer that is not installed is left out.
"""

import argparse
import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

import soundfile

from asr import lm
from asr.cli.main import app
from asr.corpora import Utterance, load_corpus
from asr.saving import remove, write_text

PREPARE = """from asr.corpora import prepare_corpus; from asr.errors import Skipped
prepare_corpus('corpus.tsv', 'out', Skipped(), False)"""
FEATURES = """from asr.audio.features import *; from asr.audio.reading import read_audio
from asr.threads import in_threads; from pathlib import Path
def one(path): return compute_features([read_audio(path, 16000)], FeatureConfig())[0][0].shape
list(in_threads(one, sorted(Path('audio').iterdir())))"""
SHARES = (100, 10, 1)
# In order: some read what an earlier one has kept. A job is Python, or the arguments of `asr`.
JOBS = {
    "prepare": PREPARE,
    "features": FEATURES,
    "train": "train --train corpus.tsv --out out",
    "lm build": "lm build text --as-is --order 3 --out out",
    "lm reweight": "lm reweight lm-build out --important words --weight 20",
    "lm perplexity": "lm perplexity lm-build text --as-is",
    "graph build": "graph build --model {model} --lm bigram --out out",
    "decode": "decode corpus.tsv --model {model} --out out",
    "transcribe": "transcribe joined.wav --model {model}",
    "rescore": "rescore decode --lm {model}/lm.arpa.gz --out out",
    "calibrate": "calibrate corpus.tsv --model {model} --out out",
    "align": "align corpus.tsv --model {model}",
    "score": "score ref.trn hyp.trn",
    "report": "report decode --out out",
}
JIWER = "import jiwer; jiwer.process_words(*(open(f).readlines() for f in ('ref.trn', 'hyp.trn')))"
KENLM = "import kenlm; model = kenlm.Model('lm-build'); sum(map(model.score, open('text')))"
LHOTSE = "import lhotse; lhotse.RecordingSet.from_dir('audio', '*.wav').to_file('peer.jsonl')"
MFCC = "OPENBLAS_NUM_THREADS=1 compute-mfcc-feats --dither=0 scp:wav.scp ark:-"
# By job: the peer's name, the program or module that it needs, and a shell command or Python.
PEERS = {
    "prepare": [("Lhotse", "lhotse", LHOTSE)],
    "features": [("Kaldi", "add-deltas", f"{MFCC} | add-deltas ark:- ark:peer")],
    "lm build": [("IRSTLM", "irstlm", "irstlm tlm -tr=marked -n=3 -lm=msb -ps=no -o=peer")],
    "lm perplexity": [("kenlm", "kenlm", KENLM)],
    "score": [
        ("sclite", "sctk", "sctk sclite -r ref.trn trn -h hyp.trn trn -i rm -o sum stdout"),
        ("jiwer", "jiwer", JIWER),
    ],
}


def write_inputs(speech: Sequence[Utterance], text: Sequence[list[str]], scored: int) -> None:
    """Into the current folder."""
    Path("audio").mkdir()
    rows = [(f"audio/{number:06d}.wav", own) for number, own in enumerate(speech)]
    with soundfile.SoundFile("joined.wav", "w", 16000, 1) as joined:
        for path, own in rows:
            soundfile.write(path, samples := own.load(16000), 16000)
            joined.write(samples)
    said = list(enumerate(islice(cycle(own for own in text if len(own) < 40), scored)))
    files = {
        "corpus.tsv": ["audio\tspeaker\ttext", *(f"{p}\t{u.speaker}\t{u.text}" for p, u in rows)],
        "wav.scp": [f"{path} {path}" for path, _ in rows],
        "text": [" ".join(own) for own in text],
        "marked": [" ".join(["<s>", *own, "</s>"]) for own in text],
        "words": sorted({own[-1] for own in text[:: len(text) // 100 + 1]}),
        "ref.trn": [f"{' '.join(own)} (s-{n})" for n, own in said],
        "hyp.trn": [f"{' '.join(w[:2] + w[3:6] + w[:1] + w[7:])} (s-{n})" for n, w in said],
    }
    for name, lines in files.items():
        write_text(name, "".join(f"{line}\n" for line in lines))
    lm.write_arpa(lm.estimate(text, 2, None, None, [2]), "bigram")


def as_process(command: Sequence[str]) -> tuple[float, float]:
    """Seconds, and gigabytes at the peak."""
    started = time.perf_counter()
    with open("log", "w") as log:
        # A child's peak would start from this process's, so a small program stands between.
        done = subprocess.run(["time", "-f%M", "-opeak", *command], stdout=log, stderr=log)
    if done.returncode:
        sys.exit(f"bench_commands: {shlex.join(command)} failed:\n{Path('log').read_text()[-999:]}")
    return time.perf_counter() - started, int(Path("peak").read_text()) / 2**20


def as_call(job: str) -> float:
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        if "import" in job.split():
            exec(job, {})
        else:
            app(shlex.split(job), standalone_mode=False)
    remove(Path("out"))
    return time.perf_counter() - started


def measure(name: str, job: str, share: int) -> Iterator[str]:
    if share == SHARES[0]:
        as_call(job)
    call = f"{as_call(job):.2f}" if share > 1 else ""
    arguments = ["-c", job] if "import" in job.split() else ["-m", "asr", *shlex.split(job)]
    seconds, memory = as_process([sys.executable, *arguments])
    if Path("out").exists():
        Path("out").rename(name.replace(" ", "-"))
    yield f"{seconds:.2f} | {call} | {memory:.2f} |"
    for title, needed, peer in PEERS.get(name, ()):
        if "import" in peer.split() and find_spec(needed):
            yield f"{title} {as_process([sys.executable, '-c', peer])[0]:.2f}"
        elif "import" not in peer.split() and shutil.which(needed):
            yield f"{title} {as_process(['sh', '-c', peer])[0]:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="transcribed speech")
    parser.add_argument("--copies", type=int, default=1, help="of the corpus, as other speakers")
    parser.add_argument("--text", required=True)
    parser.add_argument("--model", required=True, type=Path, help="from `asr train`")
    parser.add_argument("--scored", type=int, default=100_000, help="utterances for `asr score`")
    parser.add_argument("--skip", nargs="+", default=[], choices=JOBS)
    given = parser.parse_args()
    corpus, text = load_corpus(given.corpus), list(lm.read_sentences(given.text))
    speech = [replace(u, speaker=f"{n}-{u.speaker}") for n in range(given.copies) for u in corpus]
    model = shlex.quote(str(given.model.absolute()))
    print("| Job | Input | Command, s | Call, s | GB | Peers, s |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as root:
        for share in SHARES:
            os.chdir(tempfile.mkdtemp(dir=root))
            write_inputs(speech[::share], text[::share], given.scored // share)
            for name in (name for name in JOBS if name not in given.skip):
                cells = measure(name, JOBS[name].replace("{model}", model), share)
                print(f"| {name} | 1/{share} |", *cells, "|", flush=True)


if __name__ == "__main__":
    main()
