"""The same counts as sclite: on its own test files, and on random ones if it is installed."""

import random
import re
import shutil
import subprocess

import pytest

from asr.scoring import score
from asr.scoring.pairing import read_transcripts

IGNORE = "IGNORE_TIME_SEGMENT_IN_SCORING"
needs_sclite = pytest.mark.skipif(not shutil.which("sctk"), reason="sclite is not installed")


def counts(report):
    return report.correct, report.substitutions, report.deletions, report.insertions


def scores_in(listing):
    found = re.findall(r"Scores: \(#C #S #D #I\)(.*)", listing)
    return [tuple(map(int, line.split())) for line in found]


def our_scores(report):
    """Per utterance, grouped by speaker as sclite lists them."""
    alignments = [a for own in report.by_speaker.values() for a in own.alignments.values()]
    return [tuple(map(alignment.edits.count, "CSDI")) for alignment in alignments]


def sclite(ref, hyp):
    timed = ref.suffix == ".stm"
    sides = ["-r", ref, "stm", "-h", hyp, "ctm"] if timed else ["-r", ref, "-h", hyp, "-i", "rm"]
    command = ["sctk", "sclite", *sides, "-o", "pra", "stdout", "-f", "0", "-e", "utf-8"]
    return scores_in(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


@pytest.mark.parametrize(
    ("ref", "hyp", "result"),
    [
        ("csrnab.ref", "csrnab.hyp", "test1"),
        ("lvc_ref.stm", "lvc_hyp.ctm", "test3"),
        ("lvc_refe.stm", "lvc_hyp.ctm", "test3a"),
        ("test.cantonese.stm", "test.cantonese.ctm", "test15_a"),
        ("test.vietnamese.ref.trn", "test.vietnamese.hyp.trn", "test17"),
    ],
)
def test_totals_equal_the_published_results(data, ref, hyp, result):
    folder = data / "formats/sclite"
    published = scores_in((folder / f"base/{result}.pra").read_text(errors="replace"))
    report = score(*read_transcripts(folder / ref, folder / hyp))
    assert counts(report) == tuple(map(sum, zip(*published, strict=True)))


@needs_sclite
@pytest.mark.parametrize(
    ("ref", "hyp"),
    [
        ("tests.ref", "tests.hyp"),
        ("tests.hyp", "tests.ref"),
        ("tests.ref.utf8-2bytes", "tests.hyp.utf8-2bytes"),
        ("tests.ref.utf8-3bytes", "tests.hyp.utf8-3bytes"),
        ("test.vietnamese.ref.trn", "test.vietnamese.hyp.trn"),
        ("lvc_ref.stm", "lvc_hypc.ctm"),
        ("lvc_refm.stm", "lvc_hypm.ctm"),
        ("lvc_refr.stm", "lvc_hyp.ctm"),
        ("lvc_refr.stm", "lvc_hypr.ctm"),
        ("stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missall.ctm"),
        ("stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missfile1.ctm"),
        ("stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missfile2chanB.ctm"),
    ],
)
def test_each_utterance_of_its_test_files_has_its_counts(data, ref, hyp):
    files = data / "formats/sclite" / ref, data / "formats/sclite" / hyp
    report = score(*read_transcripts(*files), case="ascii")
    assert sorted(our_scores(report)) == sorted(sclite(*files))


def test_ctm_against_ctm_has_the_totals_of_sclite_2_4(data):
    """The published result, test13, differs from what the program itself gives."""
    folder = data / "formats/sclite"
    report = score(*read_transcripts(folder / "tima_ref.ctm", folder / "tima_hyp.ctm"))
    assert counts(report) == (563, 256, 104, 49)


def random_text(rng, choices, most=14):
    """Few different words, so that ties are common."""
    words = []
    for _ in range(rng.randint(0, most)):
        if rng.random() < choices:
            branches = [random_text(rng, choices / 2, 2) or "@" for _ in range(rng.randint(2, 3))]
            words.append("{ " + " / ".join(branches) + " }")
        else:
            words.append(rng.choice("abcdeA"))
    return " ".join(words)


@needs_sclite
@pytest.mark.parametrize("choices", [(0, 0), (0.3, 0), (0, 0.3), (0.3, 0.3)])
def test_random_trn_has_its_counts(tmp_path, choices):
    rng = random.Random(1)
    files = tmp_path / "ref.trn", tmp_path / "hyp.trn"
    for path, share in zip(files, choices, strict=True):
        path.write_text("".join(f"{random_text(rng, share)} (s-{k})\n" for k in range(2000)))
    assert our_scores(score(*read_transcripts(*files))) == sclite(*files)


@needs_sclite
def test_random_stm_and_ctm_have_its_counts(tmp_path):
    """Times lie on a coarse grid, so that many a word's middle falls on a segment's end."""
    rng = random.Random(2)
    segments, words = [], []
    for recording in range(100):
        start = 0
        for _ in range(10):
            start += rng.randint(1, 10)
            times = f"{start / 10} {(start + rng.randint(1, 10)) / 10}"
            text = random_text(rng, 0.1, 5) if rng.random() < 0.9 else IGNORE
            segments.append(f"r{recording:03} 1 s {times} {text}\n")
        for tenth in sorted(rng.choices(range(80), k=30)):
            duration = rng.choice([0.2, 0.4, 1.0])
            words.append(f"r{recording:03} 1 {tenth / 10} {duration} {rng.choice('abc')}\n")
    files = tmp_path / "ref.stm", tmp_path / "hyp.ctm"
    files[0].write_text("".join(segments))
    files[1].write_text("".join(words))
    assert our_scores(score(*read_transcripts(*files))) == sclite(*files)
