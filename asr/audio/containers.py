"""The sound in an audio or video file, block by block, as FFmpeg's libraries decode it."""

import io
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from asr.errors import InputError
from asr.files import PathLike, reading

Source = PathLike | BinaryIO
CODINGS = ("mulaw", "alaw", "u8", "s16le", "s16be", "s24le", "s32le", "f32le")
# Playlists and scripts are left out, because they would have FFmpeg open other files and hosts.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,voc,w64,wav,wv"
)
HEADER = re.compile(
    rb"RIF[FX]|riff|RF64|FORM|caff|NIST|\.snd|fLaC|OggS|ID3|#!AMR|\x1aE\xdf\xa3|0&\xb2u|....ftyp",
    re.S,
)
# FFmpeg's search for a coding hidden in a WAV's samples would take longer than reading them.
WAV_OPTIONS = {"max_size": "16384", "max_probe_packets": "1"}
BLOCK_SECONDS = 20.0
RUN_UP = 0.5  # seconds decoded before a span, for a lossy codec to settle
SLACK = 0.15  # seconds by which time stamps and stated lengths may be off
LONGEST_GAP = 3600.0  # a longer leap in the time stamps is a fault of theirs, not a silence
RATES = range(1000, 768_001)


class DamagedAudio(InputError):
    """Raised after all that could be read has been given."""


class Raw(NamedTuple):
    """The format of a file that has no header."""

    coding: str
    rate: int
    channels: int = 1

    @classmethod
    def parse(cls, written: str) -> "Raw":
        coding, *numbers = written.lower().replace(" ", "").split(":")
        coding = {"ulaw": "mulaw"}.get(coding, coding)
        if coding in CODINGS and 1 <= len(numbers) <= 2 and all(map(str.isdecimal, numbers)):
            raw = cls(coding, *map(int, numbers))
            if raw.rate in RATES and 1 <= raw.channels <= 64:
                return raw
        raise InputError(
            f'raw format "{written}": expected CODING:RATE or CODING:RATE:CHANNELS, as in '
            f"s16le:16000; the codings are {', '.join(CODINGS)}"
        )


TELEPHONE = {
    suffix: Raw(coding, 8000)
    for coding, suffixes in (("mulaw", (".ulaw", ".ul")), ("alaw", (".alaw", ".al")))
    for suffix in suffixes
}


def name_of(source: Source) -> str:
    return str(
        source if isinstance(source, str | os.PathLike) else getattr(source, "name", "audio")
    )


@contextmanager
def open_sound(source: Source, raw: Raw | None = None) -> Iterator["Sound"]:
    """The content decides the format, not the name; but for telephone files with no header."""
    import av

    name = name_of(source)
    with reading(name), ExitStack() as stack:
        file: Any = source
        if isinstance(source, str | os.PathLike):
            # FFmpeg gets no name, which it might take for a URL or a hint.
            named = stack.enter_context(open(source, "rb"))
            file = stack.enter_context(open(named.fileno(), "rb", closefd=False))
        if not file.seekable():
            shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
            file.seek(0)
        if not (head := file.read(8)):
            raise InputError(f"{name}: the file is empty")
        cut_short = is_cut_short(file, head)
        file.seek(0)
        raw = (
            None if HEADER.match(head) else raw or TELEPHONE.get(os.path.splitext(name)[1].lower())
        )
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
        if head[:4] == b"RIFF":
            options |= WAV_OPTIONS
        if raw:
            options = {"sample_rate": str(raw.rate), "ch_layout": f"{raw.channels}c"}
        # A tag need not be UTF-8. From 19 on, PyAV does not mind, and lacks this option.
        tags: Any = {"metadata_errors": "ignore"} if int(av.__version__[:2]) < 19 else {}
        try:
            container = av.open(file, "r", raw.coding if raw else None, options, **tags)
        except (av.FFmpegError, OSError):
            if HEADER.match(head):
                cause = (
                    "it lacks its index, as an unfinished recording does"
                    if b"ftyp" in head
                    else "its header is damaged"
                )
                raise InputError(f"{name}: unreadable audio: {cause}") from None
            raise unreadable(name) from None
        yield Sound(name, stack.enter_context(container), cut_short)


def unreadable(name: str) -> InputError:
    return InputError(
        f"{name}: unreadable audio: its format is unknown. Convert it to WAV; or if it has no "
        "header, give its format, as in `asr transcribe --raw s16le:16000`"
    )


def is_cut_short(file: BinaryIO, head: bytes) -> bool:
    """WAV, CAF and Ogg, whose length FFmpeg takes from what is there. A piped WAV's is huge."""
    size = file.seek(0, io.SEEK_END)
    if head[:4] == b"RIFF":
        file.seek(12)
        for _ in range(100):
            chunk = file.read(8)
            length = int.from_bytes(chunk[4:], "little")
            if chunk[:4] in (b"data", b""):
                return size - file.tell() + 64 < length < 0x7FFF0000
            file.seek(length + length % 2, io.SEEK_CUR)
    if head[:4] == b"caff":
        file.seek(8)
        for _ in range(100):
            chunk = file.read(12)
            length = int.from_bytes(chunk[4:], "big", signed=True)  # −1 from a pipe
            if chunk[:4] == b"data" or not 0 <= length <= size:
                return size - file.tell() < length
            file.seek(length, io.SEEK_CUR)
    if head[:4] == b"OggS":
        file.seek(max(0, size - 65536))
        page = file.read().rpartition(b"OggS")[2]
        return len(page) < 23 or len(page) < 23 + page[22] + sum(page[23 : 23 + page[22]])
    return False


class Sound:
    """The first audio track of an open file."""

    def __init__(self, name: str, container: Any, cut_short: bool) -> None:
        import av

        self.name, self.container, self.cut_short, self.lost = name, container, cut_short, 0
        if not container.streams.audio:
            raise InputError(f"{name}: the file has no audio track")
        self.stream = container.streams.audio[0]
        self.codec = self.stream.codec_context
        if self.codec is None:
            raise InputError(f"{name}: FFmpeg has no decoder for its coding; convert it to WAV")
        self.rate, self.layout = self.codec.sample_rate, self.codec.layout
        self.channels = self.layout.nb_channels
        if self.rate not in RATES or not self.channels:
            raise unreadable(name)
        if self.codec.name == "pcm_f24le":  # FFmpeg's misreading of 24-bit integers in 4 bytes
            self.codec = av.CodecContext.create("pcm_s32le", "r")
            self.codec.sample_rate, self.codec.layout = self.rate, self.layout

    @property
    def seconds(self) -> float | None:
        """The length as stated or estimated."""
        if self.stream.duration:
            return float(self.stream.duration * self.stream.time_base)
        return self.container.duration / 1e6 if self.container.duration else None

    def count_frames(self) -> int:
        """Exact for lossless codings, and to a few milliseconds for the others."""
        if self.codec.name.startswith(("pcm_", "flac", "shorten")) and self.seconds:
            return round(self.seconds * self.rate)
        return sum(map(len, self.blocks(strict=False)))

    def blocks(
        self, start: float = 0.0, duration: float = math.inf, strict: bool = True
    ) -> Iterator[np.ndarray]:
        """float32[frames, channels] of a span. If `strict`, damage raises after the last block."""
        first = round(start * self.rate)
        last = first + round(min(duration, 1e9) * self.rate)
        if start > 2 * RUN_UP and self.codec.name != "shorten":
            import av

            try:
                self.container.seek(round(1e6 * (start - RUN_UP + self.origin)))
            except av.FFmpegError:
                raise InputError(f"{self.name}: the audio ends before {start:g} s") from None
        parts: list[np.ndarray] = []
        held = end = 0
        for position, samples in self.timeline(start > 2 * RUN_UP):
            end = position + len(samples)
            parts.append(samples[max(0, first - position) : max(0, last - position)])
            held += len(parts[-1])
            if held >= BLOCK_SECONDS * self.rate:
                yield np.concatenate(parts)
                parts, held = [], 0
            if end >= last:
                break
        if held:
            yield np.concatenate(parts)
        if end <= first:
            if self.lost and not first:
                raise unreadable(self.name)
            raise InputError(
                f"{self.name}: the audio " + (f"ends before {start:g} s" if first else "is empty")
            )
        if strict and end < last and (self.cut_short or self.is_shorter_than_stated(end)):
            raise DamagedAudio(
                f"{self.name}: truncated: the audio breaks off at {end / self.rate:.2f} s"
            )
        if strict and self.lost:
            raise DamagedAudio(
                f"{self.name}: damaged: {self.lost} of its packets cannot be decoded"
            )

    @property
    def origin(self) -> float:
        """The time stamp of the file's start, which in a video may lie before the sound's."""
        return (self.container.start_time or 0) / 1e6

    def is_shorter_than_stated(self, frames: int) -> bool:
        kind, stated = self.container.format.name, self.seconds or 0
        if kind.startswith("matroska"):  # it states when the file or the track ends
            if track := re.fullmatch(
                r"(\d+):(\d+):(\d+\.?\d*)", self.stream.metadata.get("DURATION", "")
            ):
                stated = 3600 * int(track[1]) + 60 * int(track[2]) + float(track[3])
            elif len(self.container.streams) > 1:
                return False
            stated -= self.origin
        elif len(self.container.streams) > 1 and (kind == "asf" or not self.stream.duration):
            return False
        guessed = kind in ("aac", "amr", "mpeg") or (kind == "mp3" and not self.stream.start_time)
        from_a_pipe = kind == "aiff" and stated * self.codec.bit_rate / 8 > 0x7E000000
        return not (guessed or from_a_pipe) and frames / self.rate + SLACK < stated

    def timeline(self, sought: bool) -> Iterator[tuple[int, np.ndarray]]:
        """(first frame, float32[frames, channels]), with silence where the track has a gap."""
        import av

        position, form, converter = 0, None, None
        tick, origin = float(self.stream.time_base), self.origin
        for frame in self.decoded():
            if frame.pts is not None:
                stamped = round((frame.pts * tick - origin) * self.rate)
                if sought:
                    position, sought = stamped, False
                elif SLACK < (stamped - position) / self.rate < LONGEST_GAP:
                    for position in range(position, stamped, self.rate):  # noqa: B020
                        size = min(self.rate, stamped - position)
                        yield position, np.zeros((size, self.channels), np.float32)
                    position = stamped
            if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                layout = frame.layout if frame.layout.nb_channels == self.channels else self.layout
                # The commonest coding passes through, as setting up a conversion costs more.
                is_plain = form == ("s16", layout.name, self.rate)
                converter = av.AudioResampler("s16" if is_plain else "flt", layout, self.rate)
            for converted in converter.resample(frame) if converter else ():
                plane: Any = converted.planes[0]
                samples = np.ndarray(
                    (converted.samples, self.channels), "i2" if is_plain else "f4", plane
                )
                yield position, samples * np.float32(2**-15) if is_plain else samples
                position += converted.samples

    def decoded(self) -> Iterator[Any]:
        """A packet that will not decode is counted, and the rest go on."""
        import av

        try:
            for packet in self.container.demux(self.stream):
                self.cut_short |= packet.is_corrupt and self.container.format.name == "w64"
                try:
                    yield from self.codec.decode(packet)
                except av.FFmpegError:
                    # Not the tags of joined MP3 files, nor AMR's frames of silence.
                    harmless = bytes(packet)[:3] in (b"ID3", b"TAG") or "amr" in self.codec.name
                    self.lost += not harmless
        except av.FFmpegError:
            self.cut_short = True
