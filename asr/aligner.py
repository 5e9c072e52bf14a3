"""The times of a known transcript's words and phones."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby
from operator import add
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.model import AcousticModel, ScoresSingly, Visits
from asr.acoustic.tokens import TokenTopology
from asr.acoustic.topology import POSITIONS
from asr.audio.containers import Raw
from asr.audio.detection import make_detector
from asr.audio.reading import stream_audio, stream_samples
from asr.audio.segmenting import find_speech
from asr.errors import InputError
from asr.files import PathLike
from asr.graph.transcript import PAUSE, TranscriptGraph, token_graph, transcript_graph, variants_of
from asr.models import DEFAULT_MODEL, open_model
from asr.output.alignments import Alignment, Interval
from asr.search.forced import MISFIT, Chains, follow, viterbi
from asr.settings import Settings, check_options
from asr.text.lexicon import Lexicon
from asr.text.normalise import normalise
from asr.threads import Workers, check_device

BEAMS = (200.0, 1000.0)  # the second is for the recordings that the first loses
# Misfits are costs a second on the language model's scale, above each frame's best score.
PAUSE_MISFIT = 80.0  # at most, so that a pause can stand for speech that the transcript lacks
WORD_MISFIT = 160.0  # at most, so that words that were not said can be passed
DOUBTFUL_MISFIT, DOUBTFUL_SECONDS = 40.0, 1.0
RUSHED = 0.8  # of the most phones that a second can hold
MOST_DOUBTFUL = 0.5  # of the speech
# A GMM fits some voices and lines far worse than others. So its limit lies this far above the
# misfit of the recording's best quarter, if that is more, up to where wrong transcripts begin.
# A wrong transcript raises that misfit too, so past the plain limit it only prevents refusal.
LEEWAY, HIGHEST_LIMIT = 25.0, 60.0
# Its search is quick at first, with misfits at one frame in so many. That path stands unless it is
# in doubt for so many seconds.
QUICK_BEAM, QUICK_STEP, QUICK_DOUBT = 20.0, 5, 0.2


class Path(NamedTuple):
    """Each is by frame, over the pieces of speech."""

    states: np.ndarray
    misfits: np.ndarray
    counts: list[int]  # each piece's frames


@dataclass(frozen=True)
class Aligner:
    model: AcousticModel
    lexicon: Lexicon
    detector: str = "level"

    @classmethod
    def load(
        cls, model: PathLike = DEFAULT_MODEL, threads: int | None = None, **options: Any
    ) -> "Aligner":
        """Options are `device`, `precision` and `detector`, as for a `Recognizer`."""
        check_options(options, ["threads", "device", "precision", "detector"])
        settings = Settings(model, **options)
        check_device(settings.device)
        files = open_model(model)
        acoustic = files.load(settings.device, settings.precision, threads)
        return cls(acoustic, files.lookup_lexicon(), settings.chosen(files)["detector"])

    def align(
        self,
        audio: PathLike | np.ndarray,
        text: str,
        rate: int | None = None,
        *,
        raw: str | None = None,
    ) -> Alignment:
        """A file, or samples at `rate` Hz. Raises `InputError` if the text is not what was said."""
        if isinstance(audio, str | os.PathLike):
            return self.run(partial(stream_audio, audio, raw=Raw.parse(raw) if raw else None), text)
        return self.run(partial(stream_samples, audio, rate), text)

    def run(
        self, load: Callable[[int], Iterable[np.ndarray]], text: str, workers: Workers | None = None
    ) -> Alignment:
        """`load` gives blocks of samples at a rate. The `workers` share the pieces of speech."""
        model, workers = self.model, workers or Workers()
        if not (words := normalise(text)):
            raise InputError("the transcript has no words")
        graph, chains = self.graph_of(words)
        rate, lengths = model.rate, list[int]()
        blocks = (lengths.append(len(own)) or own for own in load(rate))  # type: ignore[func-returns-value]
        step, detector = round(rate * model.frame_shift), make_detector(self.detector, rate)
        stretches = find_speech(blocks, rate, step, detector)
        speech = ((start, samples) for start, _, samples in stretches if samples is not None)
        heard = list(workers.map(lambda own: (own[0], *model.analyse([own[1]])[0]), speech))
        if not heard:
            raise InputError("will not align: no speech was found")
        starts, features, states = zip(*heard, strict=True)
        state = states[0] and reduce(add, states)
        path = self.search(graph, chains, features, state, workers)
        if model.adapts:
            columns = np.split(chains.columns.ravel()[path.states], np.cumsum(path.counts)[:-1])
            state = model.adapt([*zip(features, map(Visits.along, columns), strict=True)], state)
            path = self.search(graph, chains, features, state, workers)
        nodes = path.states // chains.columns.shape[1]
        if self.doubts(graph, path, lenient=True).mean() > MOST_DOUBTFUL:
            raise InputError(MISFIT)
        is_bad = self.doubts(graph, path)
        frames = np.concatenate([*map(add, starts, map(np.arange, path.counts))])
        return self.timed(words, graph, nodes, frames, is_bad, sum(lengths) / rate)

    def graph_of(self, words: Sequence[str]) -> tuple[TranscriptGraph, Chains]:
        topology = self.model.topology
        variants = variants_of(words, self.lexicon.pronounce(set(words)), topology)
        if isinstance(topology, TokenTopology):
            graph, free = token_graph(variants, topology), np.zeros(topology.size, np.float32)
            return graph, Chains(graph.triphones[:, 1:2].astype(np.intp), free, free)
        graph = transcript_graph(variants)
        columns = topology.columns(graph.triphones).astype(np.intp)
        return graph, Chains(columns, topology.loop_costs, topology.exit_costs)

    def search(
        self,
        graph: TranscriptGraph,
        chains: Chains,
        features: Sequence,
        state: Any,
        workers: Workers,
    ) -> Path:
        model, counts = self.model, list[int]()
        pauses, scale = chains.columns[0], model.usual_weight * model.frame_shift
        if isinstance(model, ScoresSingly):
            terms = model.terms(features, state, QUICK_STEP)
            states, misfits = follow(graph, chains, terms, 1 / model.usual_weight, QUICK_BEAM)
            path = Path(states, np.minimum(misfits / scale, WORD_MISFIT), [*map(len, features)])
            if len(states) and self.doubts(graph, path).sum() * model.frame_shift < QUICK_DOUBT:
                return path

        def blocks() -> Iterator[np.ndarray]:
            counts.clear()
            for own in workers.map(lambda own: model.score([(own, state)])[0].on_host(), features):
                counts.append(len(own))
                tops = own.max(1, keepdims=True)
                own = np.maximum(own, tops - WORD_MISFIT * scale)
                own[:, pauses] = np.maximum(own[:, pauses], tops - PAUSE_MISFIT * scale)
                yield np.ascontiguousarray(own)

        for beam in BEAMS:
            states, misfits = viterbi(graph, chains, blocks(), 1 / model.usual_weight, beam)
            if len(states):
                return Path(states, misfits / scale, counts)
        raise InputError(MISFIT)

    def doubts(self, graph: TranscriptGraph, path: Path, lenient: bool = False) -> np.ndarray:
        """bool[frames]: where the sound misfits, or phones rush by as unsaid words do."""
        model, topology, limit = self.model, self.model.topology, DOUBTFUL_MISFIT
        width = min(len(path.states), round(DOUBTFUL_SECONDS / model.frame_shift))
        smooth = partial(np.convolve, v=np.ones(width) / width, mode="same")
        misfits, is_bad = smooth(path.misfits), np.zeros(len(path.states), bool)
        if not isinstance(topology, TokenTopology):
            nodes = path.states // topology.states
            spoken = graph.words[nodes] != PAUSE
            is_bad = smooth((np.diff(nodes, prepend=-1) != 0) & spoken) * topology.states > RUSHED
            if isinstance(model, ScoresSingly):
                best = np.quantile(misfits[spoken], 0.25)
                if lenient or best <= limit:
                    limit = np.clip(best + LEEWAY, limit, HIGHEST_LIMIT)
        is_bad |= misfits > limit
        return smooth(smooth(is_bad) == 0) == 0  # with its short gaps closed

    def timed(
        self,
        words: Sequence[str],
        graph: TranscriptGraph,
        nodes: np.ndarray,
        frames: np.ndarray,
        is_bad: np.ndarray,
        duration: float,
    ) -> Alignment:
        """From each frame's node, and its number in the recording."""
        model, owners, shift = self.model, graph.words[nodes], self.model.frame_shift

        def runs(labels: np.ndarray) -> Iterator[tuple[int, float, float]]:
            """The first frame and the times of each run of one label, but for pauses."""
            firsts = np.flatnonzero(np.diff(labels, prepend=-2))
            lasts = np.append(firsts[1:], len(labels)) - 1
            firsts, lasts = (own[labels[firsts] != PAUSE] for own in (firsts, lasts))
            starts = frames[firsts] * shift
            ends = np.minimum((frames[lasts] + 1) * shift + model.overhang, [*starts[1:], np.inf])
            times = (
                (own - model.lag).clip(0, duration).round(3).tolist() for own in (starts, ends)
            )
            return zip(firsts.tolist(), *times, strict=True)

        spoken = [Interval(words[owners[at]], *span) for at, *span in runs(owners)]
        phones, topology = [], model.topology
        if not isinstance(topology, TokenTopology):
            sounds = graph.triphones[nodes, 1] // POSITIONS
            found = runs(np.where(owners == PAUSE, PAUSE, nodes))
            phones = [Interval(topology.phones[sounds[at]], *span) for at, *span in found]
        doubtful = []
        ends_at = np.flatnonzero(is_bad & np.diff(is_bad, append=False)) + 1
        for (at, start, end), end_at in zip(runs(np.where(is_bad, 0, PAUSE)), ends_at, strict=True):
            inside = (words[own] for own, _ in groupby(owners[at:end_at]) if own != PAUSE)
            if end - start >= DOUBTFUL_SECONDS / 2:
                doubtful.append(Interval(" ".join(inside), start, end))
        return Alignment(spoken, phones, round(duration, 3), doubtful)
