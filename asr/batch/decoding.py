"""Decoding a corpus into a folder, so that a rerun does only what is missing."""

import logging
from pathlib import Path

from asr.batch.cluster import Cluster, run_workers
from asr.batch.gathering import Summary, gather
from asr.batch.job import Job
from asr.errors import InputError, Skipped
from asr.files import PathLike
from asr.settings import Settings

logger = logging.getLogger(__name__)


def decode_corpus(
    settings: Settings,
    source: PathLike,
    out: PathLike,
    cluster: Cluster | None = None,
    *,
    overwrite: bool = False,
    allow_commands: bool = False,
) -> Summary:
    """Write `text`, `ctm`, `lattices/` and `summary.json`; given transcripts, `reference` too.

    Results of another corpus, model or setting in `out` are refused, or replaced on `overwrite`.
    """
    cluster = cluster or Cluster()
    gpus = cluster.local_gpus(settings.device)
    count = cluster.workers or len(gpus) or 1
    setup, recognizer = settings.resolve(), None
    if count == 1 and not cluster.slurm:
        from asr.batch.worker import decode_shards
        from asr.recognizer import Recognizer

        recognizer = Recognizer.from_setup(setup, cluster.threads)  # before anything is written
    skipped = Skipped()
    job = Job.open(source, setup, Path(out), overwrite, allow_commands, skipped)
    while missing := job.missing():
        if recognizer:
            decode_shards(job, recognizer, missing, cluster.threads)
        else:
            run_workers(job, setup, cluster, gpus, min(count, len(missing)))
        # What is left is in the hands of another command's workers, until they finish or die.
        for shard in job.missing():
            with job.lock(shard):
                pass
        if job.changes():
            raise InputError(f"{job.folder}: another job has taken over this folder")
    summary = gather(job)
    for item, cause in summary.skipped.items():
        skipped.add(item, cause)
    for cause in summary.damaged.values():
        logger.warning("%s; what could be read is decoded", cause)
    for entry, reason in summary.rejected.items():
        logger.warning('"%s" is not used: %s', entry, reason)
    return summary
