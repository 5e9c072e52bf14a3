"""The one place where audio, acoustic model, graph and search are joined."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from asr.acoustic.gmm import GmmModel
from asr.acoustic.model import AcousticModel
from asr.audio.reading import conform, read_audio
from asr.audio.segmenting import cut_at_pauses, is_steady
from asr.errors import InputError
from asr.files import PathLike, digest, file_digest, read_json
from asr.graph.folder import ModelFolder
from asr.lattice.lattice import Lattice, Weights, join_lattices
from asr.output.transcripts import Transcript
from asr.search import Engine, SearchOptions, make_engine
from asr.store import MANIFEST
from asr.threads import check_device


@dataclass(frozen=True)
class Recognizer:
    """Several threads may transcribe with one recogniser at once."""

    model: AcousticModel
    engine: Engine
    digest: str  # of everything that decides the results

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        graph: PathLike | None = None,
        engine: str = "auto",
        device: str = "cpu",
        beam: float = SearchOptions.beam,
        max_active: int = SearchOptions.max_active,
        lattice_beam: float = SearchOptions.lattice_beam,
        lm_weight: float | None = None,
        word_cost: float | None = None,
    ) -> "Recognizer":
        """Open what `asr train` wrote. Weights that are not given are those tuned for the model."""
        check_device(device)
        files = ModelFolder.open(folder)
        given = {"lm_weight": lm_weight, "word_cost": word_cost}
        weights = replace(tuned_weights(files), **{k: v for k, v in given.items() if v is not None})
        options = SearchOptions(beam, max_active, lattice_beam, weights)
        model = GmmModel.load(files.acoustic).to(device)
        search = make_engine(engine, files.load_graph(model.topology, graph), options, device)
        parts = (file_digest(files.acoustic / MANIFEST), search.graph.sources, asdict(options))
        return cls(model, search, digest(*parts, type(search).__name__))

    def transcribe(
        self, audio: PathLike | np.ndarray, rate: int | None = None, *, speaker: Any = None
    ) -> Transcript:
        """Transcribe a file, or mono samples at `rate` Hz: floats in −1..1, or signed integers.

        `speaker` is a sum of `model.speaker_state` over a speaker's recordings. Without it the
        audio stands for the speaker.
        """
        if isinstance(audio, str | os.PathLike):
            name, samples = str(audio), read_audio(audio, self.model.rate)
        else:
            name, samples = "samples", self.resample(np.asarray(audio), rate)
        try:
            lattice = join_lattices(list(self.decode_pieces(samples, speaker)))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return Transcript(lattice.best_words(), lattice)

    def decode_pieces(self, samples: np.ndarray, speaker: Any) -> Iterator[Lattice]:
        model, weights = self.model, self.engine.options.weights
        features, step = model.features(samples, speaker), round(model.rate * model.frame_shift)
        for piece in cut_at_pauses(samples, model.rate, model.frame_shift, len(features)):
            # With its mean taken off, a steady sound would look like an average speech sound.
            if is_steady(samples[piece.start * step : piece.stop * step], model.rate):
                yield Lattice.silent(piece.stop - piece.start, model.frame_shift, weights)
            else:
                yield self.engine.decode(model.score(features[piece]))

    def resample(self, samples: np.ndarray, rate: int | None) -> np.ndarray:
        if rate is None or rate <= 0:
            raise InputError("samples: give their rate, as in transcribe(samples, 16000)")
        if samples.ndim != 1 or samples.dtype.kind not in "fi":
            raise InputError(
                "samples: expected one channel of floats or signed integers, "
                f"not {samples.dtype} of shape {samples.shape}"
            )
        floats = samples.astype(np.float32)
        if samples.dtype == np.int16:
            floats /= 32768
        return conform(floats, rate, self.model.rate, "samples")


def tuned_weights(files: ModelFolder) -> Weights:
    if not files.weights.exists():
        return Weights()
    stored = read_json(files.weights)
    try:
        return Weights(float(stored["lm_weight"]), float(stored["word_cost"]))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{files.weights}: expected the numbers lm_weight and word_cost") from None
