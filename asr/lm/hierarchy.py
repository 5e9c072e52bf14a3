"""The upper layer of the hierarchical model: a word n-gram with a token for each OOV class."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from asr.errors import InputError
from asr.files import PathLike
from asr.lm.assembly import Section, assemble, join
from asr.lm.counts import NgramCounts
from asr.lm.ngram import (
    LOG_ZERO,
    MARKERS,
    OOV,
    OTHER,
    UNK,
    Example,
    NgramModel,
    NgramTable,
    Units,
    class_name,
    class_token,
    unpack,
)
from asr.lm.reweighting import expectations, renormalised
from asr.text.nouns import load_nouns

logger = logging.getLogger(__name__)
RARE = 200  # a known noun seen less often teaches the sub-word model too
NOUN_SHARE = 0.25
UNCOUNTED_LAMBDA = 0.05  # for a model that comes without its text


@dataclass(frozen=True)
class OovClasses:
    """`nouns` gives each noun's kind. Those in `names` get a class; all else shares "other"."""

    nouns: Mapping[str, str] = field(repr=False)
    names: Sequence[str] = ()
    units: Units = "syllables"
    noun_share: float = NOUN_SHARE  # of p(class | h); the rest is counted from the text's own OOVs

    def __post_init__(self) -> None:
        kinds = {OTHER, *self.nouns.values()}
        for name in set(self.names) - kinds:
            raise InputError(f'OOV class "{name}" is not one of {", ".join(sorted(kinds))}')
        if not 0 <= self.noun_share <= 1:
            raise InputError(f"the noun share must lie between 0 and 1, not {self.noun_share}")

    @classmethod
    def load(
        cls,
        nouns: PathLike | None = None,
        names: Sequence[str] = (),
        units: Units | None = None,
        noun_share: float | None = None,
    ) -> "OovClasses":
        """With the user's table of nouns, or the English ones."""
        share = NOUN_SHARE if noun_share is None else noun_share
        return cls(load_nouns(nouns, "place" in names), names, units or cls.units, share)

    @property
    def tokens(self) -> list[str]:
        return sorted({OOV, *map(class_token, self.names)})

    def name(self, word: str) -> str:
        return kind if (kind := self.nouns.get(word.lower(), OTHER)) in self.names else OTHER

    def token(self, word: str) -> str:
        return class_token(self.name(word))

    def members(self, words: Sequence[str], token: str) -> np.ndarray:
        """bool[words]: the class's nouns."""
        return np.array([w.lower() in self.nouns and self.token(w) == token for w in words])


def with_hierarchy(model: NgramModel, counts: NgramCounts, classes: OovClasses) -> NgramModel:
    """The class n-gram, with the rare words for the sub-word models to learn from.

    `model` is that of `counts`, a text with each OOV replaced by its class. It gives p(w | class).
    """
    model = with_classes(
        model, {own: class_weights(counts, classes, own) for own in classes.tokens}
    )
    known = zip(counts.words, counts.merged(0).tolist(), counts.counts[0].tolist(), strict=True)
    rare = {w: n for w, n, seen in known if 0 < seen < RARE and w.lower() in classes.nouns}
    listed = sorted({**rare, **counts.unknown}.items(), key=lambda item: (-item[1], item[0]))
    examples = [Example(word, classes.name(word), count) for word, count in listed]
    return replace(model, examples=examples, units=classes.units)


def class_weights(counts: NgramCounts, classes: OovClasses, token: str) -> np.ndarray:
    """float[words]: λ for the class's nouns, and for its token the share that is counted.

    λ is OOV tokens per known noun token. Each token is held out in turn, so a word that is seen
    once counts as an OOV too.
    """
    frequencies, own = counts.merged(0), counts.words.index(token)
    nouns = classes.members(counts.words, token)
    if not frequencies[nouns].any():
        logger.info("the text has no known noun of class %s; using all words", class_name(token))
        nouns = np.array([word not in MARKERS and not class_name(word) for word in counts.words])
    once = [i for i in np.flatnonzero(counts.counts[0] == 1).tolist() if i >= len(MARKERS)]
    unseen = sum(frequencies[i] for i in once if classes.token(counts.words[i]) == token)
    oovs = classes.noun_share * frequencies[own] + max(unseen, 0.5)
    weights = nouns * oovs / frequencies[nouns].sum()
    weights[own] = 1 - classes.noun_share
    return weights


def opened(model: NgramModel, kinds: Mapping[str, str]) -> NgramModel:
    """Another toolkit's model with one OOV class, which takes over from `<unk>`."""
    if any(map(class_name, model.words)):
        return model
    words, (unigrams, *higher) = [OOV if w == UNK else w for w in model.words], model.tables
    if OOV not in words:
        words.append(OOV)
        log_probs = np.append(unigrams.log_probs, np.float32(LOG_ZERO))
        log_backoffs = np.append(unigrams.log_backoffs, np.float32(0))
        unigrams = NgramTable(np.arange(len(words)), log_probs, log_backoffs)
    nouns = OovClasses(kinds).members(words, OOV)
    weights = UNCOUNTED_LAMBDA * (nouns if nouns.any() else np.ones(len(words)))
    weights[words.index(OOV)] = 1
    return with_classes(NgramModel(words, [unigrams, *higher]), {OOV: weights})


def with_classes(model: NgramModel, weights: Mapping[str, np.ndarray]) -> NgramModel:
    """p(class | h) = Σ weights[class][x] p(x | h), and each history is then renormalised.

    With λ for the nouns and 0 elsewhere, that is the paper's p(class | w) = λ Σ p(noun | w).
    Histories are cut at a class, so that a graph needs one copy of its sub-word model.
    """
    ids = [model.words.index(token) for token in weights]
    sums = [expectations(model, own) for own in weights.values()]
    sections = []
    for order, table in enumerate(model.tables, 1):
        ngrams, (histories, words) = model.ngrams(order), unpack(table.keys)
        kept = ~np.isin(words, ids)
        parts = [listing(ngrams[kept], table.log_probs[kept], table.log_backoffs[kept])]
        for number, own, totals in zip(ids, weights.values(), sums, strict=True):
            listed = np.flatnonzero((own[words] > 0) | (words == number))
            chosen, first = np.unique(histories[listed], return_index=True)
            added = ngrams[listed[first]]
            added[:, -1] = number
            backoff = table.log_backoffs[number] if order == 1 else 0
            log_probs = np.log(np.maximum(totals[order - 1][chosen], 1e-99))
            parts.append(listing(added, log_probs, np.full(len(added), backoff)))
        section = join(parts)
        uncut = ~np.isin(section.ngrams[:, 1:-1], ids).any(axis=1)
        sections.append(Section(*(column[uncut] for column in section)))
    return renormalised(assemble("the model", list(model.words), sections))


def listing(ngrams: np.ndarray, log_probs: np.ndarray, log_backoffs: np.ndarray) -> Section:
    lines = np.zeros(len(ngrams), np.int32)
    return Section(ngrams, log_probs.astype(np.float32), log_backoffs.astype(np.float32), lines)
