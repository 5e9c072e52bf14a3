"""N-gram language models: text → counts → model, ARPA files, and perplexity."""

from asr.lm.arpa import read_arpa, write_arpa
from asr.lm.classes import read_classes
from asr.lm.counts import NgramCounts, count_ngrams
from asr.lm.estimation import estimate
from asr.lm.evaluation import Perplexity, perplexity
from asr.lm.hierarchy import OovClasses, opened
from asr.lm.kneser_ney import kneser_ney
from asr.lm.ngram import BOS, EOS, UNK, NgramModel
from asr.lm.reweighting import reweighted
from asr.lm.sentences import read_sentences, read_vocabulary

__all__ = [
    "BOS",
    "EOS",
    "UNK",
    "NgramCounts",
    "NgramModel",
    "OovClasses",
    "Perplexity",
    "count_ngrams",
    "estimate",
    "kneser_ney",
    "opened",
    "perplexity",
    "read_arpa",
    "read_classes",
    "read_sentences",
    "read_vocabulary",
    "reweighted",
    "write_arpa",
]
