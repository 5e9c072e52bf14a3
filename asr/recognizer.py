"""The one place where audio, acoustic model, graph and search are joined."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial, reduce
from itertools import chain, groupby, islice, zip_longest
from operator import add, attrgetter
from typing import Any, Literal

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.audio.containers import DamagedAudio, Raw, open_sound
from asr.audio.detection import make_detector
from asr.audio.levels import is_narrow
from asr.audio.reading import as_channels, stream_audio, stream_samples
from asr.audio.segmenting import find_speech
from asr.batching import in_batches, splitting
from asr.confidence.evidence import Sound
from asr.confidence.repair import Lookup
from asr.errors import InputError
from asr.files import PathLike
from asr.important.lists import Lists
from asr.important.targets import Targets
from asr.lattice.lattice import Lattice, Word
from asr.models import DEFAULT_MODEL
from asr.models.dictionaries import load_dictionary
from asr.output.transcripts import Segment, Transcript, merge_channels
from asr.search import Engine, make_engine
from asr.search.engine import Paths
from asr.second_pass import Repairs, SecondPass
from asr.settings import Settings, Setup, check_options
from asr.text.important import Entries, Important
from asr.threads import Workers, check_device, once, start_workers

POOLED_SECONDS = 900.0  # of one speaker's speech share a state, and so wait for each other
UNHEARD = 0.5  # the chance that speech which gives no words held none
READ_AHEAD = 4  # pieces of each request are read in the threads: all, for an utterance


@dataclass(eq=False)
class Request:
    """One recording on its way through the recogniser. It ends with a transcript or an error."""

    load: Callable[[int], Iterable[np.ndarray]]  # rate → float32 blocks; may raise InputError
    speaker: Hashable = field(default_factory=object)  # neighbours with one pool their state
    tag: Any = None  # the caller's own
    important: Entries = ()  # beside the recogniser's own
    weight: float | None = None  # a constant one for them all
    targets: Targets | None = None
    transcript: Transcript | None = None
    error: InputError | None = None
    damage: str | None = None
    standing: Entries | None = None  # in place of the recogniser's own, for another state


@dataclass(eq=False)
class Piece:
    request: Request
    start: int = 0  # frames
    frames: int = 0
    speech: float = 0.0  # seconds; 0 if there is nothing to search
    heard: Any = None  # its samples, then its features, then its paths
    narrow: bool = False
    state: Any = None
    visits: Any = None  # from the first pass of a model that adapts
    log_probs: Any = None  # kept from the search, for the second pass
    lattice: Lattice | None = None
    segment: Segment | None = None


@dataclass(frozen=True)
class Recognizer:
    model: AcousticModel
    engine: Engine
    lists: Lists
    detector: str = "level"
    batch_frames: int = 0  # 0 on the CPU, where each thread takes one piece at a time
    second_pass: SecondPass = field(default_factory=SecondPass)
    first_engine: Engine | None = None  # a narrower one, for a model that adapts

    @classmethod
    def load(
        cls, model: PathLike = DEFAULT_MODEL, threads: int | None = None, **options: Any
    ) -> "Recognizer":
        """A folder from `asr train`, or a pretrained model. Options are fields of `Settings`."""
        check_options(options, ["threads", *(own.name for own in fields(Settings))])
        return cls.from_settings(Settings(model, **options), threads)

    @classmethod
    def from_settings(cls, settings: Settings, threads: int | None = None) -> "Recognizer":
        check_device(settings.device)  # before a model is fetched for nothing
        return cls.from_setup(settings.resolve(), threads)

    @classmethod
    def from_setup(cls, setup: Setup, threads: int | None = None) -> "Recognizer":
        settings, files, device = setup.settings, setup.model, setup.settings.device
        options = settings.search_options(files)
        model = files.load(device, settings.precision, threads)
        graph = setup.load_graph(model.topology.digest)
        engine = make_engine(settings.engine, graph, options, device)
        batch_frames = 0 if device == "cpu" else settings.batch_frames
        standing = (setup.entries, settings.important_weight, settings.important, settings.state)
        lists = Lists(model.topology, graph, files.lookup_lexicon, *standing)
        repairs = None
        if (chosen := settings.chosen(files))["repair"]:
            lookup = Lookup(lists, once(partial(load_dictionary, files, graph)))
            repairs = Repairs(lookup, once(partial(make_engine, "native", graph, options.wider())))
        second_pass = SecondPass(*settings.load_calibration(files, graph), repairs)
        # On a GPU, another engine would hold another copy of the graph.
        is_apart = model.adapts and device == "cpu"
        first = make_engine("native", graph, options.narrower()) if is_apart else None
        return cls(model, engine, lists, chosen["detector"], batch_frames, second_pass, first)

    def transcribe(
        self,
        audio: PathLike | np.ndarray,
        rate: int | None = None,
        *,
        channels: Literal["mix", "apart"] = "mix",
        raw: str | None = None,
        important: Important | None = None,
        weight: float | None = None,
        state: str | None = None,
    ) -> Transcript:
        """Transcribe a file, or samples at `rate` Hz. `raw` is a format such as s16le:16000.

        `important` words are boosted by `weight`, or by default each as much as it needs. `state`
        chooses a part of their file, or else of the recogniser's, in place of the one at load.
        """
        if channels not in ("mix", "apart"):
            raise InputError(f'channels "{channels}" is not one of mix and apart')
        requests = requests_for(audio, rate, channels == "apart", Raw.parse(raw) if raw else None)
        entries, standing = self.lists.in_state(important, state)
        for request in requests:
            request.important, request.weight, request.standing = entries, weight, standing
        return result_of(list(self.run(requests, Workers(), Workers())))

    def transcribe_all(
        self,
        requests: Iterable[Request],
        threads: int | None = None,
        then: Callable[[Request], object] | None = None,
        advance: Callable[[float], object] | None = None,
    ) -> Iterator[Request]:
        """Complete the requests, in order. `then` runs on each completed one, in the threads.

        `advance` is told the seconds of each piece that is done. On a GPU, one thread drives the
        device while the others read audio and build lattices.
        """
        with start_workers(threads, 3) as cores, start_workers(1, 1) as gpu:
            yield from self.run(requests, cores, gpu if self.batch_frames else cores, then, advance)

    def run(
        self,
        requests: Iterable[Request],
        cores: Workers,
        device: Workers,
        then: Callable[[Request], object] | None = None,
        advance: Callable[[float], object] | None = None,
    ) -> Iterator[Request]:
        def counted(piece: Piece) -> Piece:
            if advance:
                advance(piece.frames * self.model.frame_shift)
            return piece

        def finish(pieces: list[Piece]) -> Request:
            request = pieces[0].request
            if not request.error:
                request.transcript = self.transcript_of(pieces)
            if then:
                then(request)
            return request

        searched = self.in_device_batches(self.search, self.hear(requests, cores, device), device)
        done = map(counted, cores.map(self.build_lattice, searched))
        return cores.map(finish, (list(own) for _, own in groupby(done, attrgetter("request"))))

    def in_device_batches(
        self, step: Callable[[list[Piece]], list[Piece]], pieces: Iterable[Piece], device: Workers
    ) -> Iterator[Piece]:
        batches = in_batches(pieces, attrgetter("speech"), self.batch_frames / 100)
        return chain.from_iterable(device.map(step, batches))

    def hear(self, requests: Iterable[Request], cores: Workers, device: Workers) -> Iterator[Piece]:
        """The pieces, each with its features and its speaker's state: ready to be scored."""
        read = chain.from_iterable(cores.map(self.begin_reading, requests))
        pieces = pooled(self.in_device_batches(self.analyse, read, device))
        if not self.model.adapts:
            return pieces
        groups = speaker_runs(self.in_device_batches(self.first_pass, pieces, device))
        return chain.from_iterable(device._replace(ahead=1).map(self.adapt, groups))

    def begin_reading(self, request: Request) -> Iterable[Piece]:
        pieces = self.read(request)
        return chain(list(islice(pieces, READ_AHEAD)) or [Piece(request)], pieces)

    def read(self, request: Request) -> Iterator[Piece]:
        if request.error:
            return
        rate = self.model.rate
        step, detector = round(rate * self.model.frame_shift), make_detector(self.detector, rate)
        try:
            request.targets = self.lists.targets(
                request.important, request.weight, request.standing
            )
            for start, frames, samples in find_speech(request.load(rate), rate, step, detector):
                speech = 0 if samples is None else len(samples) / rate
                narrow = samples is not None and is_narrow(samples, rate)
                yield Piece(request, start, frames, speech, samples, narrow)
        except DamagedAudio as damage:
            request.damage = str(damage)
        except InputError as error:
            request.error = error

    def analyse(self, batch: list[Piece]) -> list[Piece]:
        work_on(batch, lambda pieces: self.model.analyse([piece.heard for piece in pieces]))
        for piece in filter(attrgetter("speech"), batch):
            piece.heard, piece.state = piece.heard
        return batch

    def first_pass(self, batch: list[Piece]) -> list[Piece]:
        engine = self.first_engine or self.engine

        def keep_visits(pieces: Sequence[Piece]) -> list[Any]:
            scores = self.model.score([(piece.heard, piece.state) for piece in pieces])
            for piece, paths in zip(pieces, engine.search(scores), strict=True):
                piece.visits = engine.visits(paths)
            return [piece.heard for piece in pieces]

        return work_on(batch, keep_visits)

    def adapt(self, group: list[Piece]) -> list[Piece]:
        if spoken := [piece for piece in group if piece.speech]:
            state = self.model.adapt([(own.heard, own.visits) for own in spoken], spoken[0].state)
            for piece in spoken:
                piece.state, piece.visits = state, None
        return group

    def search(self, batch: list[Piece]) -> list[Piece]:
        def paths(pieces: Sequence[Piece]) -> list[Paths]:
            scores = self.model.score([(piece.heard, piece.state) for piece in pieces])
            for piece, own in zip(pieces, scores, strict=True):
                is_needed = piece.request.targets or self.second_pass.repairs
                piece.log_probs = own.on_host() if is_needed else own.tops_on_host()
            return self.engine.search(scores)

        return work_on(batch, paths)

    def build_lattice(self, piece: Piece) -> Piece:
        shift = self.model.frame_shift
        if not piece.speech:
            piece.lattice = Lattice.silent(piece.frames, shift, self.engine.options.weights)
            return piece
        first, targets = self.engine.lattice(piece.heard), piece.request.targets
        piece.lattice, segment = self.second_pass.run(
            first, Sound(piece.log_probs, piece.narrow), targets, self.engine, self.lists
        )
        piece.heard = piece.log_probs = None
        piece.segment = segment and replace(segment, words=list(self.timed(segment.words, piece)))
        return piece

    def timed(self, words: Sequence[Word], piece: Piece) -> Iterator[Word]:
        """From the frames of the piece to when the words were said in the recording."""
        offset = piece.start * self.model.frame_shift
        for word, after in zip_longest(words, words[1:]):
            end = min(word.end + self.model.overhang, after.start if after else piece.speech)
            start, end = (max(0, time - self.model.lag) for time in (word.start, end))
            start, end = (round(offset + time, 3) for time in (start, max(end, start + 0.01)))
            yield replace(word, start=start, end=end)

    def transcript_of(self, pieces: Sequence[Piece]) -> Transcript:
        """Speech that gave no words, or that could not be read, may have held any."""
        request, second, shift = pieces[0].request, self.second_pass, self.model.frame_shift
        segments = [piece.segment for piece in pieces if piece.segment]
        starts = ((p.start * shift, p.speech) for p in pieces if p.speech and not p.segment)
        unheard = [(round(start, 3), round(start + length, 3)) for start, length in starts]
        confidence = math.prod(own.confidence for own in segments) * UNHEARD ** len(unheard)
        confidence *= bool(segments) and not request.damage
        is_whole = bool(confidence) and not unheard and all(own.reliable for own in segments)
        return Transcript(
            segments,
            [[(piece.lattice, piece.start) for piece in pieces if piece.lattice]],
            request.damage,
            request.targets.rejected if request.targets else {},
            float(confidence),
            is_whole and confidence >= second.calibration.threshold,
            second.calibrated,
            unheard,
            second.calibration.threshold,
        )


def work_on(batch: list[Piece], work: Callable[[Sequence[Piece]], Sequence[Any]]) -> list[Piece]:
    """Replace what each piece of speech holds by its result. A piece that fails turns silent."""
    fit = [piece for piece in batch if piece.speech]
    for piece, result in zip(fit, splitting(work, fit), strict=True):
        piece.heard = result
        if isinstance(result, InputError):
            piece.request.error, piece.speech = result, 0
    return batch


def speaker_runs(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """The pieces that share a speaker's state. Where the model has none, no piece waits."""

    def size(piece: Piece) -> float:
        return math.inf if piece.speech and piece.state is None else piece.speech

    for _, neighbours in groupby(pieces, attrgetter("request.speaker")):
        yield from in_batches(neighbours, size, POOLED_SECONDS)


def pooled(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Each piece with its speaker's state."""
    for group in speaker_runs(pieces):
        states = [piece.state for piece in group if piece.state is not None]
        state = reduce(add, states) if states else None
        for piece in group:
            piece.state = state
        yield from group


def requests_for(
    audio: PathLike | np.ndarray, rate: int | None, apart: bool, raw: Raw | None
) -> list[Request]:
    """One, or if channels are kept `apart`, one for each. A request's tag is its channel from 1."""
    load: Callable[..., Iterable[np.ndarray]]
    count = 0
    if isinstance(audio, str | os.PathLike):
        load = partial(stream_audio, audio, raw=raw)
        try:
            if apart and os.path.exists(audio) and not os.path.isfile(audio):
                raise InputError(f"{audio}: channels can be kept apart only in a file, not a pipe")
            if apart:
                with open_sound(audio, raw) as sound:
                    count = sound.channels
        except InputError as error:
            return [Request(lambda rate: (), error=error)]
    else:
        load, count = partial(stream_samples, audio, rate), as_channels(audio).shape[1] * apart
    each = [Request(partial(load, channels=[c]), tag=c + 1) for c in range(count)]
    return each or [Request(load)]


def result_of(requests: Sequence[Request]) -> Transcript:
    """The transcript from the completed `requests_for` one recording. Raises their error."""
    for error in filter(None, (request.error for request in requests)):
        raise error
    transcripts = [request.transcript for request in requests if request.transcript]
    return merge_channels(transcripts) if requests[0].tag else transcripts[0]
