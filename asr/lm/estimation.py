"""From sentences to a model, closed or hierarchical."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from asr.lm.counts import ALPHA, BOS_ID, count_ngrams
from asr.lm.hierarchy import OovClasses, with_hierarchy
from asr.lm.kneser_ney import kneser_ney
from asr.lm.ngram import UNK, NgramModel


def estimate(
    sentences: Iterable[Sequence[str]],
    order: int,
    vocabulary_size: int | None = None,
    vocabulary: Collection[str] | None = None,
    min_counts: Sequence[int] = (),
    *,
    target: Iterable[Sequence[str]] | None = None,
    alpha: float = ALPHA,
    classes: OovClasses | None = None,
    background: Mapping[str, float] | None = None,
    tokens: Collection[str] = (),
) -> NgramModel:
    """`count_ngrams`, then `kneser_ney`, and with `classes`, `with_hierarchy`.

    `background` has the probabilities of more words, which the model takes in beneath its unigrams.
    It keeps the `tokens` of classes that lists fill, whatever the vocabulary.
    """
    counts = count_ngrams(
        sentences,
        order,
        vocabulary_size,
        vocabulary,
        target=target,
        alpha=alpha,
        always=[*(classes.tokens if classes else ()), *(background or ()), *tokens],
        stand_in=classes.token if classes else lambda word: UNK,
    )
    prior = None
    if background:
        least = min(background.values())
        prior = np.array([background.get(word, least) for word in counts.words])
        prior /= prior.sum() - prior[BOS_ID]
    model = kneser_ney(counts, min_counts, prior)
    return with_hierarchy(model, counts, classes) if classes else model
