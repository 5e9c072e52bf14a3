"""Choosing the language-model weight and the word cost on development data."""

import logging
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np

from asr.audio.detection import make_detector
from asr.audio.segmenting import find_speech
from asr.batch.requests import corpus_requests
from asr.corpora import Utterance
from asr.errors import InputError
from asr.lattice import Weights
from asr.progress import track
from asr.recognizer import Recognizer, Request
from asr.scoring import score

logger = logging.getLogger(__name__)
LM_WEIGHTS = np.arange(7, 21) / 14  # times the model's usual one
WORD_COSTS = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0)
TRIALS = 100
MAX_SECONDS = 3600.0  # of speech, spread over the set


def choose_detector(utterances: Iterable[Utterance], rate: int) -> str:
    """The neural detector, unless it misses this corpus's speech, as on a very unusual channel."""
    heard = []
    for utterance in islice((own for own in utterances if own.text), TRIALS):
        with suppress(InputError):
            detector = make_detector("neural", rate)
            stretches = find_speech(utterance.stream(rate), rate, rate // 100, detector)
            heard.append(any(stretch.samples is not None for stretch in stretches))
    return "neural" if sum(heard) >= 0.98 * len(heard) else "level"


def spread(utterances: Callable[[], Iterable[Utterance]]) -> list[Utterance]:
    """Those with words, or an hour or two of them from all over the corpus."""
    seconds = sum(utterance.duration for utterance in utterances() if utterance.text)
    stride = max(1, math.floor(seconds / MAX_SECONDS))
    return list(islice((own for own in utterances() if own.text), 0, None, stride))


def tune_weights(
    recognizer: Recognizer, utterances: Callable[[], Iterable[Utterance]], threads: int | None
) -> Weights:
    """The weights whose best paths have the fewest errors, counting their neighbours' too.

    The optimum is flat and the counts are noisy, so the smoothing matters.
    """
    chosen = spread(utterances)
    requests = corpus_requests(chosen)
    lm_weights = (LM_WEIGHTS * recognizer.model.usual_weight).round(2).tolist()
    grid = [Weights(lm_weight, word_cost) for lm_weight in lm_weights for word_cost in WORD_COSTS]
    references: dict[str, list[str]] = {}
    hypotheses: list[dict[str, list[str]]] = [{} for _ in grid]

    spell = cache(recognizer.engine.graph.spell)

    def try_weights(request: Request) -> None:
        if request.transcript:
            references[request.tag.id] = request.tag.text.split()
            for weights, paths in zip(grid, hypotheses, strict=True):
                best = request.transcript.lattice.best_words(weights, spell)
                paths[request.tag.id] = [word.text for word in best]

    for _ in track(
        recognizer.transcribe_all(requests, threads, try_weights), "Tuning", len(chosen)
    ):
        pass
    if not references:
        raise InputError("the dev corpus has no utterance with both audio and a transcript")
    rates = np.reshape(
        [score(references, paths).wer for paths in hypotheses], (len(LM_WEIGHTS), -1)
    )
    padded = np.pad(rates, 1, mode="edge")
    smooth = 2 * rates + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    # Of equals, take the nearest to the weights that the search used.
    used = recognizer.engine.options.weights
    distances = [
        abs(w.lm_weight - used.lm_weight) + abs(w.word_cost - used.word_cost) for w in grid
    ]
    best = grid[np.lexsort((distances, smooth.ravel().round(6)))[0]]
    logger.info("Tuned: language-model weight %g, word cost %g", best.lm_weight, best.word_cost)
    return best
