"""An English vocabulary and unigram model that need no corpus, from wordfreq's frequencies."""

import re

import numpy as np

from asr.lm.ngram import BOS, EOS, LOG_ZERO, OOV, OTHER, Example, NgramModel, NgramTable
from asr.text.lexicon import Lexicon
from asr.text.normalise import TITLES

COMMON = 50_000  # past these, the list has many slips, and only words of CMUdict are taken
SENTENCE_WORDS = 15
PLAIN = re.compile(r"[a-z]+(?:'[a-z]+)?")


def english_words() -> tuple[dict[str, float], list[Example]]:
    """The probability of each known word and of the OOV class, and the words that it stands for."""
    import wordfreq

    listed = Lexicon.load().pronunciations
    known, rare = {OOV: 0.0}, []
    frequencies = wordfreq.get_frequency_dict("en", "large")
    for rank, written in enumerate(filter(PLAIN.fullmatch, frequencies)):
        word = TITLES.get(written, written)
        if rank >= COMMON and word not in listed:
            rare.append(Example(word, OTHER, 1.0))
            word = OOV
        known[word] = known.get(word, 0) + frequencies[written]
    return known, rare


def english_model() -> NgramModel:
    probabilities, rare = english_words()
    shares = np.array([*probabilities.values(), sum(probabilities.values()) / SENTENCE_WORDS])
    log_probs = np.append(np.log(shares / shares.sum()), LOG_ZERO).astype(np.float32)
    table = NgramTable(np.arange(len(log_probs)), log_probs, np.zeros_like(log_probs))
    return NgramModel([*probabilities, EOS, BOS], [table], rare)
