"""A model from half an hour of LibriSpeech, tested by k2 where that is installed."""

from importlib.util import find_spec

ENGINE = "k2" if find_spec("k2") else "native"
CONFIG = f"""
stages:
  - {{mixtures: 4, iterations: 14, realignments: 10}}
  - {{states: 500, mixtures: 4, iterations: 8, realignments: 2}}
decoding: {{engine: {ENGINE}}}
"""


def every(part, step):
    """(audio path, text) of every so many utterances."""
    rows = [
        (listing.with_name(f"{name}.flac"), text)
        for listing in sorted(part.glob("*/*/*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in listing.read_text().splitlines())
    ]
    return rows[::step]


def train(asr, data, folder):
    """Its language model has read the dev transcripts, so that it gets most words right."""
    corpus = data / "LibriSpeech"
    for name, part, step in [("train", "train-clean-5", 10), ("test", "dev-clean-2", 50)]:
        rows = (f"{path}\t{text}\n" for path, text in every(corpus / part, step))
        (folder / f"{name}.tsv").write_text("audio\ttext\n" + "".join(rows))
    (folder / "text").write_text(
        "".join(f"{text}\n" for _, text in every(corpus / "dev-clean-2", 1))
    )
    (folder / "config.yaml").write_text(CONFIG)
    asr(
        *("train", folder / "config.yaml", "--out", folder / "model", "--text", folder / "text"),
        *("--train", folder / "train.tsv", "--test", folder / "test.tsv"),
        *("--set", "language_model.min_counts=[1]"),
    )
    return folder / "model"
