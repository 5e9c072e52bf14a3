"""From results on disk to the page on disk."""

import logging
from pathlib import Path

from asr.errors import InputError
from asr.files import PathLike, reading
from asr.output.report.clips import make_clips
from asr.output.report.page import OPENING, render_page
from asr.output.report.review import review_results
from asr.output.report.sources import find_utterances, read_references, read_results
from asr.saving import replacing

logger = logging.getLogger("asr")


def write_report(
    results: PathLike,
    out: PathLike,
    reference: PathLike | None = None,
    *,
    limit: int = 200,
    allow_commands: bool = False,
) -> None:
    """Write the page for a folder from `asr decode`, or a file or folder of JSON transcripts.

    `reference` is Kaldi text, or a .trn file; by default, the decoding job's own. The `limit` least
    reliable segments are listed with their audio, and the figures cover all. Audio that cannot be
    had is logged and noted on the page. Raises `InputError`.
    """
    source = Path(results)
    _check_output(Path(out))
    review = review_results(read_results(source), read_references(source, reference), limit)
    if reference is not None and not review.counts["referenced"]:
        raise InputError(f"{reference}: has none of the ids in {source}")
    passages = review.passages + review.unheard
    names = {own.result.id for own in passages if not own.result.audio}
    clips = make_clips(passages, find_utterances(source, names, allow_commands))
    if causes := [clip for clip in clips.values() if isinstance(clip, str)]:
        logger.warning("no audio for %d of %d listed items: %s", len(causes), len(clips), causes[0])
    with replacing(out) as temporary:
        temporary.write_bytes(render_page(source.resolve().name, review, clips))


def _check_output(out: Path) -> None:
    """Only an earlier page is replaced, which keeps every input safe, the audio included."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder; the output must be a file")
    if out.is_file():
        with reading(out), open(out, "rb") as file:
            if file.read(len(OPENING)) not in (OPENING, b""):
                raise InputError(f"{out}: exists and is not a report; give the page another name")
