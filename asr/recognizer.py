"""The one place where audio, acoustic model, graph and search are joined."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain, groupby
from operator import add, attrgetter
from typing import Any

import numpy as np

from asr.acoustic.gmm import GmmModel
from asr.acoustic.model import AcousticModel
from asr.audio.levels import is_steady
from asr.audio.reading import read_audio, read_samples
from asr.audio.segmenting import cut_at_pauses
from asr.batching import in_batches, splitting
from asr.errors import InputError
from asr.files import PathLike
from asr.graph.folder import ModelFolder
from asr.lattice.lattice import Lattice, join_lattices
from asr.output.transcripts import Transcript
from asr.search import Engine, make_engine
from asr.search.engine import Paths
from asr.settings import Settings
from asr.threads import Workers, check_device, start_workers


@dataclass(eq=False)
class Request:
    """One utterance on its way through the recogniser. It ends with a transcript or an error."""

    load: Callable[[int], np.ndarray]  # rate → float32[samples]; may raise InputError
    speaker: Hashable = field(
        default_factory=object
    )  # neighbours with one speaker pool their state
    tag: Any = None  # the caller's own
    transcript: Transcript | None = None
    error: InputError | None = None


@dataclass(eq=False)
class Audio:
    request: Request
    samples: Any = None  # until they are analysed
    spans: Sequence[tuple[slice, bool]] = ()  # the frames of each piece, and whether to search it
    features: Any = None
    state: Any = None

    @property
    def frames(self) -> int:
        return self.spans[-1][0].stop if self.spans else 0


@dataclass(eq=False)
class Piece:
    request: Request
    frames: int = 0
    heard: Any = None  # its features and speaker state, until it is searched
    paths: Paths | None = None
    lattice: Lattice | None = None


@dataclass(frozen=True)
class Recognizer:
    model: AcousticModel
    engine: Engine
    batch_frames: int = 0  # 0 on the CPU, where each thread takes one piece at a time

    @classmethod
    def load(cls, folder: PathLike, **options: Any) -> "Recognizer":
        """Open what `asr train` wrote. The options are the fields of `Settings`."""
        return cls.from_settings(Settings(folder, **options))

    @classmethod
    def from_settings(cls, settings: Settings) -> "Recognizer":
        options, device = settings.search_options(), settings.device
        check_device(device)
        files = ModelFolder.open(settings.model)
        model = GmmModel.load(files.acoustic).to(device)
        graph = files.load_graph(model.topology, settings.graph)
        engine = make_engine(settings.engine, graph, options, device)
        return cls(model, engine, 0 if device == "cpu" else settings.batch_frames)

    def transcribe(self, audio: PathLike | np.ndarray, rate: int | None = None) -> Transcript:
        """Transcribe a file, or mono samples at `rate` Hz, in the calling thread."""
        if isinstance(audio, str | os.PathLike):
            name, load = str(audio), partial(read_audio, audio)
        else:
            name, load = "samples", partial(read_samples, audio, rate)
        [request] = self.run([Request(load)], Workers(), Workers())
        if request.transcript is None:
            raise named(request.error, name)
        return request.transcript

    def transcribe_all(
        self,
        requests: Iterable[Request],
        threads: int | None = None,
        then: Callable[[Request], object] | None = None,
    ) -> Iterator[Request]:
        """Complete the requests, in order. `then` runs on each completed one, in the threads.

        On a GPU, one thread drives the device while the others read audio and build lattices.
        """
        with start_workers(threads, 2) as cores, start_workers(1, 1) as gpu:
            yield from self.run(requests, cores, gpu if self.batch_frames else cores, then)

    def run(
        self,
        requests: Iterable[Request],
        cores: Workers,
        device: Workers,
        then: Callable[[Request], object] | None = None,
    ) -> Iterator[Request]:
        def in_device_batches(step: Callable[[list], list], items: Iterable) -> Iterator:
            batches = in_batches(items, attrgetter("frames"), self.batch_frames)
            return chain.from_iterable(device.map(step, batches))

        def finish(pieces: list[Piece]) -> Request:
            request = pieces[0].request
            if not request.error:
                lattice = join_lattices([piece.lattice for piece in pieces if piece.lattice])
                request.transcript = Transcript(lattice.best_words(), lattice)
            if then:
                then(request)
            return request

        audio = in_device_batches(self.analyse, cores.map(self.read, requests))
        pieces = cores.map(self.build_lattice, in_device_batches(self.search, pieces_of(audio)))
        return cores.map(finish, (list(own) for _, own in groupby(pieces, attrgetter("request"))))

    def read(self, request: Request) -> Audio:
        rate, shift = self.model.rate, self.model.frame_shift
        try:
            samples = request.load(rate)
            pieces = cut_at_pauses(samples, rate, shift, self.model.count_frames(samples))
        except InputError as error:
            request.error = error
            return Audio(request)
        # With its mean taken off, a steady sound would look like an average speech sound.
        step = round(rate * shift)
        steady = (is_steady(samples[p.start * step : p.stop * step], rate) for p in pieces)
        return Audio(request, samples, [(p, not s) for p, s in zip(pieces, steady, strict=True)])

    def analyse(self, batch: list[Audio]) -> list[Audio]:
        fit = [audio for audio in batch if audio.spans]
        results = splitting(self.model.analyse, [audio.samples for audio in fit])
        for audio, result in zip(fit, results, strict=True):
            audio.samples = None
            if isinstance(result, InputError):
                audio.request.error, audio.spans = result, ()
            else:
                audio.features, audio.state = result
        return batch

    def search(self, batch: list[Piece]) -> list[Piece]:
        fit = [piece for piece in batch if piece.heard]
        heard = [piece.heard for piece in fit]
        results = splitting(lambda part: self.engine.search(self.model.score(part)), heard)
        for piece, result in zip(fit, results, strict=True):
            piece.heard = None
            if isinstance(result, InputError):
                piece.request.error = result
            else:
                piece.paths = result
        return batch

    def build_lattice(self, piece: Piece) -> Piece:
        if piece.paths:
            piece.lattice, piece.paths = self.engine.lattice(piece.paths), None
        else:
            weights = self.engine.options.weights
            piece.lattice = Lattice.silent(piece.frames, self.model.frame_shift, weights)
        return piece


def pieces_of(audio: Iterable[Audio]) -> Iterator[Piece]:
    """Each piece with its speaker's pooled state. A failed request passes as one empty piece."""
    for _, neighbours in groupby(audio, attrgetter("request.speaker")):
        group = list(neighbours)
        states = [own.state for own in group if any(search for _, search in own.spans)]
        state = reduce(add, states) if states else None
        for own in group:
            if not own.spans:
                yield Piece(own.request)
            for span, search in own.spans:
                heard = (own.features[span], state) if search else None
                yield Piece(own.request, span.stop - span.start, heard)


def named(error: InputError | None, name: object) -> InputError:
    """The error with the audio's name in front. A reader's has that already."""
    return InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}")
