"""The sound of each passage, as Opus."""

import io
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np

from asr.audio.containers import DamagedAudio, Raw
from asr.audio.reading import gathered
from asr.corpora.storage import AudioFile
from asr.corpora.utterance import Utterance
from asr.errors import InputError
from asr.files import as_text
from asr.output.report.review import Passage
from asr.progress import track
from asr.threads import in_threads

RATE = 16000
BIT_RATE = 20_000
MARGIN = 0.5  # seconds either side, where a deleted word may be heard
LONGEST = 120.0  # seconds
PEAK, MOST_GAIN = 0.7, 20.0  # quiet speech is raised, but not silence to a roar


class Clip(NamedTuple):
    opus: bytes  # in Ogg
    start: float  # seconds into the utterance
    end: float


def make_clips(
    passages: Sequence[Passage], utterances: Mapping[str, Utterance]
) -> dict[Passage, Clip | str]:
    """Each passage's clip, or why it has none. `utterances` are for results that name no file."""

    def make(passage: Passage) -> Clip | str:
        try:
            return _cut(passage, _utterance(passage, utterances))
        except InputError as error:
            return as_text(str(error))

    # In order of id, so that a piped recording is made once.
    ordered = sorted(passages, key=lambda own: own.result.id)
    clips = track(in_threads(make, ordered), "Cutting audio", len(ordered))
    return dict(zip(ordered, clips, strict=True))


def _utterance(passage: Passage, utterances: Mapping[str, Utterance]) -> Utterance:
    name, path, channel = passage.result.id, passage.result.audio, passage.segment.channel
    if not path:
        return utterances[name]
    if not os.path.isfile(path):  # a pipe would be waited on for ever
        raise InputError(f"{path}: not a file, or no longer there")
    raw = Raw.parse(passage.result.raw) if passage.result.raw else None
    audio = AudioFile(path, (channel - 1,) if channel else (), raw=raw)
    return Utterance(name, "", None, name, audio)


def _cut(passage: Passage, utterance: Utterance) -> Clip:
    start = max(passage.segment.start - MARGIN, 0)
    end = min(passage.segment.end + MARGIN, utterance.duration, start + LONGEST)
    if end <= start:
        raise InputError(f"{utterance.id}: its times lie outside its audio")
    blocks: list[np.ndarray] = []
    with suppress(DamagedAudio):
        for block in utterance.audio.stream(RATE, utterance.start + start, end - start):
            blocks.append(block)
    samples = gathered(blocks, utterance.id)
    samples *= PEAK / max(np.abs(samples).max(), PEAK / MOST_GAIN)
    return Clip(_encode(samples), start, start + len(samples) / RATE)


def _encode(samples: np.ndarray) -> bytes:
    """From float32[samples] at `RATE`. The same samples give the same bytes."""
    file = io.BytesIO()
    with av.open(file, "w", "ogg", container_options={"fflags": "bitexact"}) as container:
        options = {"b": str(BIT_RATE), "compression_level": "5"}
        stream = container.add_stream("libopus", RATE, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
