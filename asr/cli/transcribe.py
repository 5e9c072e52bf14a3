"""`asr transcribe`: the words of audio and video files."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from asr.cli import options
from asr.cli.outputs import Writer, new_files
from asr.errors import InputError
from asr.files import as_id
from asr.output.subtitles import srt_lines, vtt_lines
from asr.output.transcripts import Transcript, ctm_lines, json_line, kaldi_line, text_of
from asr.progress import bar

if TYPE_CHECKING:
    from asr.audio.containers import Raw
    from asr.settings import Settings

logger = logging.getLogger(__name__)


class Result(NamedTuple):
    transcript: Transcript
    name: str
    path: Path
    raw: str | None
    is_among_others: bool
    mark_oovs: bool


def as_plain(own: Result) -> list[str]:
    text = " ".join(text_of(part.words, own.mark_oovs) for part in own.transcript.segments)
    return [kaldi_line(as_id(own.name), text) if own.is_among_others else text]


def as_json(own: Result) -> list[str]:
    return [json_line(own.name, own.transcript, str(own.path.absolute()), own.raw)]


def as_ctm(own: Result) -> list[str]:
    by_channel = sorted(own.transcript.words, key=lambda word: word.channel or 0)  # as sclite wants
    return ctm_lines(as_id(own.name), 0, 0.0, by_channel)


FORMATS: dict[str, Writer[Result]] = {
    "text": Writer("txt", as_plain),
    "json": Writer("json", as_json),
    "ctm": Writer("ctm", as_ctm),
    "srt": Writer("srt", lambda own: srt_lines(own.transcript.words), stands_alone=True),
    "vtt": Writer("vtt", lambda own: vtt_lines(own.transcript.words), stands_alone=True),
}
Format = Enum("Format", {name: name for name in FORMATS}, type=str)  # type: ignore[misc]


class Channels(str, Enum):
    mix = "mix"
    apart = "apart"


@options.with_settings(without={"batch_frames"})
def transcribe(
    settings: "Settings",
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Audio or video files.")],
    form: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="json has word times and confidences."),
    ] = Format["text"],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a new file here for each recording.")
    ] = None,
    channels: Annotated[
        Channels, typer.Option(help="apart: each on its own, then merged by time.")
    ] = Channels.mix,
    mark_oovs: Annotated[
        bool, typer.Option("--mark-oovs", help="In text, put an unknown word's units after it.")
    ] = False,
    raw: Annotated[
        str | None,
        typer.Option(metavar="CODING:RATE", help="For files with no header, as in s16le:16000."),
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Print the words of recordings. With several, each line starts with the file's id."""
    from asr.audio.containers import Raw
    from asr.recognizer import Recognizer, requests_for, result_of

    layout = Raw.parse(raw) if raw else None
    names, writer = ids_of(audio), FORMATS[form.value]
    is_shared = len(audio) > 1 and not out
    files = {name: f"{name.replace('/', '_')}.{writer.suffix}" for name in names}
    targets = new_files(out, files) if out else {}
    if writer.stands_alone and is_shared:
        raise InputError(f"--format {form.value} with several files needs --out DIR")
    if not any(map(Path.exists, audio)):  # before a model is fetched for nothing
        raise InputError(f"{audio[0]}: No such file or directory")
    apart, failures = channels is Channels.apart, 0
    recognizer = Recognizer.from_settings(settings, threads)
    listed = recognizer.lists.targets((), None)
    for entry, reason in listed.rejected.items() if listed else ():
        logger.warning('asr: %s: "%s" is not used: %s', settings.important, entry, reason)
    if form.value == "json" and not recognizer.second_pass.calibrated:
        options.warn_uncalibrated()
    requests = [requests_for(path, None, apart, layout) for path in audio]
    with bar("Transcribing", lambda: sum(stated_seconds(audio, layout, apart))) as advance:
        done = recognizer.transcribe_all(
            (r for own in requests for r in own), threads, None, advance
        )
        for number, (path, name) in enumerate(zip(audio, names, strict=True)):
            own = list(islice(done, len(requests[number])))
            requests[number].clear()  # or every lattice would be kept to the end
            try:
                result = result_of(own)
            except InputError as error:
                logger.error("asr: %s: %s", path, str(error).removeprefix(f"{path}: "))
                failures += 1
                continue
            writer.write(Result(result, name, path, raw, is_shared, mark_oovs), targets.get(name))
            if result.damage:
                logger.warning("asr: %s; what could be read is transcribed", result.damage)
                failures += 1
    if failures and len(audio) > 1:
        logger.error("asr: %d of %d files were skipped or damaged", failures, len(audio))
    raise typer.Exit(bool(failures))


def ids_of(audio: list[Path]) -> list[str]:
    """Each file's stem, or its path where two stems are the same."""
    stems = Counter(path.stem.lower() for path in set(audio))
    return [path.stem if stems[path.stem.lower()] == 1 else path.as_posix() for path in audio]


def stated_seconds(audio: list[Path], raw: "Raw | None", apart: bool) -> Iterator[float]:
    from asr.audio.containers import open_sound

    for path in filter(Path.is_file, audio):
        with suppress(InputError), open_sound(path, raw) as sound:
            yield (sound.seconds or 0) * (sound.channels if apart else 1)
