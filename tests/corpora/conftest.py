import numpy as np
import pytest
import soundfile

from asr.corpora import prepare_corpus, read_utterances
from asr.errors import Skipped


@pytest.fixture
def write(tmp_path):
    """Write text exactly as given, or else 2 s of audio whose samples tell their time.

    At 8 kHz, the first channel's sample at t seconds is t / 4, and the second's is −t / 4.
    """

    def write(name, text=None, channels=1):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            soundfile.write(path, np.outer(np.arange(16000) / 32000, [1, -1][:channels]), 8000)
        else:
            path.write_bytes(text.encode())
        return path

    return write


class Prepared:
    def __init__(self, source, manifest, **options):
        self.manifest, self.skipped = manifest, Skipped()
        self.lost = prepare_corpus(source, manifest, self.skipped, **options)
        self.utterances = list(read_utterances(manifest, **options))

    def rows(self, *fields):
        return [tuple(getattr(each, field) for field in fields) for each in self.utterances]

    def heard(self):
        """The times of each utterance's first and last samples; negative on the second channel."""
        loaded = (utterance.load(8000) for utterance in self.utterances)
        return [(round(4 * float(x[0]), 2), round(4 * float(x[-1]), 2)) for x in loaded]


@pytest.fixture
def prepare(tmp_path_factory):
    def prepare(source, **options):
        return Prepared(source, tmp_path_factory.mktemp("out") / "cuts.jsonl.gz", **options)

    return prepare
