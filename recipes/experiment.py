"""What the recipes share: decoding a list of utterances, and writing tables."""

import hashlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from asr import InputError, Recognizer
from asr.acoustic.ctc import CtcModel
from asr.corpora import Utterance
from asr.files import PathLike, digest
from asr.lattice import Lattice
from asr.models import DEFAULT_MODEL
from asr.output.transcripts import Transcript
from asr.progress import track
from asr.recognizer import Piece, Request, result_of
from asr.saving import cache_folder, replacing, write_text
from asr.scoring import Report, score
from asr.text.important import Important, as_entries
from asr.text.normalise import normalise
from asr.threads import start_workers

T = TypeVar("T")


def run(main: Callable[[], None]) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("asr").setLevel(logging.INFO)
    try:
        main()
    except InputError as error:
        sys.exit(f"{Path(sys.argv[0]).stem}: {error}")


def transcribe(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    lists: Iterable[Important] | None = None,
    weight: float | None = None,
) -> list[Transcript]:
    pairs = zip(utterances, lists or repeat(()), strict=False)
    done = recognizer.transcribe_all(
        Request(own.stream, own.speaker, important=as_entries(words), weight=weight)
        for own, words in pairs
    )
    return [result_of([request]) for request in track(done, "Decoding", len(utterances))]


def scored(utterances: Sequence[Utterance], texts: Iterable[str]) -> Report:
    hypotheses = {own.id: text.split() for own, text in zip(utterances, texts, strict=True)}
    return score({own.id: (own.text or "").split() for own in utterances}, hypotheses)


def remembering(model: CtcModel) -> CtcModel:
    """The same model, which keeps its scores in the cache: 180 MB an hour for the default one.

    Each piece is encoded once, however many recipes and graphs decode it.
    """
    folder = cache_folder() / f"scores-{digest(model.checkpoint.stamp)}"

    def encode(samples: np.ndarray) -> np.ndarray:
        path = folder / f"{hashlib.sha1(samples.tobytes()).hexdigest()}.npy"
        if not path.exists():
            with replacing(path) as temporary, temporary.open("wb") as file:
                np.save(file, model.encode(samples))
        return np.load(path)

    return replace(model, encode=encode)


def load_recognizer(model: PathLike = DEFAULT_MODEL, **options: Any) -> Recognizer:
    recognizer = Recognizer.load(model, **options)
    if isinstance(recognizer.model, CtcModel):
        return replace(recognizer, model=remembering(recognizer.model))
    return recognizer


def per_piece(
    recognizer: Recognizer,
    utterances: Iterable[Utterance],
    work: Callable[[Lattice, np.ndarray], T],
) -> Iterator[list[T]]:
    """For each utterance, `work` on each piece's first-pass lattice and scores."""

    def finish(piece: Piece) -> tuple[Request, list[T]]:
        scores = recognizer.model.score([(piece.heard, piece.state)] if piece.speech else [])
        return piece.request, [work(recognizer.engine.decode(s), s.log_probs) for s in scores]

    requests = (Request(own.stream, own.speaker) for own in utterances)
    with start_workers(None) as cores:
        done = cores.map(finish, recognizer.hear(requests, cores, cores))
        for _, own in groupby(done, itemgetter(0)):
            yield [result for _, results in own for result in results]


def plot(path: Path, curves: Mapping[str, Sequence[Sequence[float]]], **axes_options: Any) -> None:
    """Each curve is its points."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="tight")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*np.transpose(points), marker="." if len(points) < 50 else "", label=name)
    axes.set(**axes_options)
    axes.legend()
    axes.grid()
    with replacing(path) as temporary:
        figure.savefig(temporary)


def greedy(model: CtcModel, utterance: Utterance) -> str:
    """The best token of each frame, from the whole utterance."""
    best = model.encode(utterance.load(model.rate)).argmax(axis=1)
    tokens = (model.topology.tokens[n] for n in best[np.diff(best, prepend=-1) != 0])
    text = "".join(token for token in tokens if token in model.topology.phone_ids)
    return " ".join(normalise(text))


def write_table(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """As Markdown, which is printed too."""
    cells = [[f"{v:.2f}" if isinstance(v, float) else str(v) for v in row.values()] for row in rows]
    lines = [list(rows[0]), ["---"] * len(rows[0]), *cells]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    write_text(path, text)
    print(text, flush=True)
