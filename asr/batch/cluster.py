"""Running a job's workers as processes of their own, here or on Slurm, through submitit."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from asr.batch.job import Job
from asr.errors import InputError
from asr.progress import track
from asr.settings import Settings, Setup
from asr.threads import check_device, core_count

logger = logging.getLogger(__name__)
SLURM_DEFAULTS = {"job_name": "asr-decode", "time": 240}
OUR_OWN = "asr"  # as the value of a variable, tells it from one that the user set
YEAR = 365 * 24 * 60  # submitit's local jobs need a time limit, in minutes


@dataclass(frozen=True)
class Cluster:
    """Where a job runs."""

    workers: int | None = None  # None: one for each GPU here, or else one
    threads: int | None = None  # of each worker; None: an equal share of the cores
    slurm: bool = False
    slurm_options: Mapping[str, object] = field(default_factory=dict)  # for sbatch, without "--"

    def local_gpus(self, device: str) -> list[str]:
        """What CUDA_VISIBLE_DEVICES must be to see each GPU that `device` stands for."""
        if self.slurm or device == "cpu":
            return []
        import torch

        check_device(device)
        count = torch.cuda.device_count()
        visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
        names = visible.split(",")[:count]
        return [names[int(device[5:])]] if ":" in device else names


@dataclass(frozen=True)
class Worker:
    """What submitit runs. It returns the message of an error that the user can mend."""

    job: Job
    settings: Settings
    threads: int | None
    share: float  # where in the shards it starts, so that workers seldom meet
    gpu: str | None

    def __call__(self) -> str | None:
        if self.gpu is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = self.gpu
        if os.environ.get("PYTHONSAFEPATH") == OUR_OWN:
            del os.environ["PYTHONSAFEPATH"]  # a corpus's piped commands may be Python scripts
        from asr.batch.worker import decode_shards
        from asr.recognizer import Recognizer

        try:
            check_device(self.settings.device)
            recognizer = Recognizer.from_setup(setup := self.settings.resolve(), self.threads)
            missing = self.job.missing()
            if setup.digest() != self.job.key["settings"]:
                return f"{self.settings.model}: the model or engine differs from the job's"
            first = int(self.share * len(missing))
            decode_shards(self.job, recognizer, missing[first:] + missing[:first], self.threads)
        except (InputError, OSError) as error:
            return str(error)
        return None

    def checkpoint(self) -> Any:
        """On pre-emption or at its time limit, Slurm queues the worker again."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def run_workers(job: Job, setup: Setup, cluster: Cluster, gpus: list[str], count: int) -> None:
    """Return when every shard is done or all `count` workers have ended. Raises if one failed."""
    import submitit

    device = setup.settings.device.partition(":")[0]
    settings = replace(setup.settings, device=device, important=setup.entries, state=None)
    threads, logs = cluster.threads, job.folder / "logs"
    if cluster.slurm:
        executor: Any = slurm_executor(logs, cluster, device)
    else:
        executor, threads = submitit.LocalExecutor(logs), threads or max(1, core_count() // count)
        executor.update_parameters(timeout_min=YEAR)
    workers = [
        Worker(job, settings, threads, index / count, gpus[index % len(gpus)] if gpus else None)
        for index in range(count)
    ]
    try:
        with stderr_into(logs / "submitit.err"), safe_imports():
            submitted = executor.submit_array(workers)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {str(error).strip()}") from None
    logger.info("Started %s; their logs are in %s", " ".join(s.job_id for s in submitted), logs)
    try:
        watch(job, partial(have_left_slurm if cluster.slurm else have_ended, submitted))
    finally:
        for running in submitted:
            running.cancel(check=False)
    if job.missing() and (failures := list(filter(None, map(failure_of, submitted)))):
        raise InputError(f"{failures[0]}; {len(job.missing())} shards are left for a rerun")


def slurm_executor(logs: Path, cluster: Cluster, device: str) -> Any:
    import submitit

    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH")
    on_gpu = device != "cpu"
    options = {"cpus_per_task": cluster.threads or (8 if on_gpu else 1), **SLURM_DEFAULTS}
    given = {key.replace("-", "_"): value for key, value in cluster.slurm_options.items()}
    if on_gpu and not {"gres", "gpus", "gpus_per_node"} & given.keys():
        options["gres"] = "gpu:1"
    executor = submitit.SlurmExecutor(logs, max_num_timeout=1000)
    options |= given
    cores = [f"--cpus-per-task={options['cpus_per_task']}"]  # in Slurm 22.05, srun inherits none
    executor.update_parameters(additional_parameters=options, ntasks_per_node=1, srun_args=cores)
    return executor


@contextmanager
def stderr_into(path: Path) -> Iterator[None]:
    """The processes that submitit starts keep this stderr, and print a traceback when stopped."""
    path.parent.mkdir(exist_ok=True)
    own = os.dup(2)
    with open(path, "a") as log:
        os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(own, 2)
        os.close(own)


@contextmanager
def safe_imports() -> Iterator[None]:
    """submitit runs `python -m`, which imports from the current folder: perhaps a stranger's."""
    if {"", os.getcwd()} & {*sys.path} or "PYTHONSAFEPATH" in os.environ:
        yield
        return
    os.environ["PYTHONSAFEPATH"] = OUR_OWN
    try:
        yield
    finally:
        del os.environ["PYTHONSAFEPATH"]


def have_ended(submitted: list[Any]) -> bool:
    return all(process.done() for process in submitted)


def have_left_slurm(submitted: list[Any]) -> bool:
    """submitit asks sacct, which knows nothing of a dead job on a cluster without accounting."""
    array = submitted[0].job_id.partition("_")[0]
    queue = subprocess.run(["squeue", "-h", "-j", array], capture_output=True, text=True)
    return "Invalid job id" in queue.stderr or not (queue.returncode or queue.stdout.strip())


def watch(job: Job, workers_are_gone: Callable[[], bool]) -> None:
    """Looks ever less often, to spare a shared file system and the scheduler."""
    missing, started = job.missing(), time.monotonic()
    total, asked = len(missing), started
    for finished in track(range(total), "Decoding", total):
        while total - len(missing) <= finished:
            now = time.monotonic()
            if now - asked > min(60.0, 1 + (now - started) / 10):
                asked = now
                if workers_are_gone():
                    return
            time.sleep(min(10.0, 0.1 + len(missing) / 500))
            missing = [shard for shard in missing if not job.is_done(shard)]


def failure_of(ended: Any) -> str | None:
    if not ended.paths.result_pickle.exists() or ended.exception():
        return f"worker {ended.job_id} died; see {ended.paths.stderr}"
    return ended.result()
