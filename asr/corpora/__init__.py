"""Speech corpora: each kind becomes one Lhotse cuts manifest, which is read as utterances."""

from asr.corpora.manifest import read_utterances
from asr.corpora.preparation import corpus_digest, load_corpus, prepare_corpus
from asr.corpora.utterance import Utterance

__all__ = ["Utterance", "corpus_digest", "load_corpus", "prepare_corpus", "read_utterances"]
