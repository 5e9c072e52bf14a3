import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
import torch

from asr.batch.cluster import Cluster
from asr.batch.decoding import decode_corpus
from asr.batch.job import Job
from asr.errors import InputError, Skipped
from asr.settings import Settings


def outputs(folder):
    files = [folder / "text", folder / "ctm", *sorted((folder / "lattices").iterdir())]
    return {path.name: path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def corpus(trained, tmp_path_factory):
    """Half an hour, whose speakers take turns in the table; and its results from one worker."""
    folder = shutil.copytree(trained.inputs / "train", tmp_path_factory.mktemp("long") / "audio")
    rows = (f"u{n % 60:03d}.wav,take{n},s{n % 13}\n" for n in range(720))
    (folder / "long.csv").write_text("audio,id,speaker\n" + "".join(rows))
    decode_corpus(Settings(trained.model), folder / "long.csv", folder.parent / "whole")
    command = ["decode", folder / "long.csv", "--model", trained.model]
    return SimpleNamespace(
        table=folder / "long.csv", command=command, expected=outputs(folder.parent / "whole")
    )


def test_two_workers_killed_midway_and_restarted_give_one_workers_files(corpus, asr, tmp_path):
    arguments = [*corpus.command, "--out", tmp_path, "--workers", "2"]
    process = subprocess.Popen([sys.executable, "-m", "asr", *arguments], start_new_session=True)
    while not (finished := list(tmp_path.glob("shards/0*.json"))) and process.poll() is None:
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    stamp = finished[0].stat().st_mtime_ns
    assert not (tmp_path / "text").exists()
    asr(*arguments)
    assert len(corpus.expected) > 5 and outputs(tmp_path) == corpus.expected
    assert finished[0].stat().st_mtime_ns == stamp


def test_a_shard_in_other_hands_is_left_alone_until_they_let_go(corpus, trained, tmp_path):
    settings = Settings(trained.model)
    job = Job.open(corpus.table, settings.resolve(), tmp_path, False, False, Skipped())
    run = threading.Thread(target=decode_corpus, args=(settings, corpus.table, tmp_path))
    with job.lock(1):
        run.start()
        while len(job.missing()) > 1 and run.is_alive():
            time.sleep(0.01)
        assert job.missing() == [1] and run.is_alive()
    run.join()
    assert outputs(tmp_path) == corpus.expected


def test_a_workers_error_reaches_the_user(corpus, trained, tmp_path):
    model = shutil.copytree(trained.model, tmp_path / "model")
    (model / "graph/rows.npy").write_bytes(b"")
    with pytest.raises(InputError, match=r"rows\.npy: damaged.*shards are left"):
        decode_corpus(Settings(model), corpus.table, tmp_path / "out", Cluster(workers=2))


def test_each_visible_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2,GPU-f00")
    assert Cluster().local_gpus("cuda") == ["5", "2", "GPU-f00"]
    assert Cluster().local_gpus("cuda:1") == ["2"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_gpu_where_there_is_none_says_what_is_needed(corpus, asr, tmp_path):
    result = asr(*corpus.command, "--out", tmp_path / "out", "--device", "cuda", code=1)
    assert "NVIDIA driver" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.skipif("ASR_TEST_SLURM" not in os.environ, reason="ASR_TEST_SLURM is not set")
def test_slurm_jobs_give_one_workers_files(corpus, asr, tmp_path):
    arguments = [*corpus.command, "--out", tmp_path, "--slurm", "--workers", "2"]
    assert "Slurm refused" in asr(*arguments, "--slurm-option", "partition=none", code=1).stderr
    asr(*arguments, "--slurm-option", "time=5")
    assert outputs(tmp_path) == corpus.expected
    assert len(list(tmp_path.glob("logs/*_[01]_0_log.out"))) == 2
