"""A pretrained encoder's accuracy and OOV detection, beside greedy decoding with a dictionary."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from asr import Recognizer
from asr.corpora import load_corpus
from asr.models import DEFAULT_MODEL, PretrainedModel, open_model
from asr.scoring.oovs import count_oovs
from asr.threads import in_threads
from recipes.experiment import greedy, remembering, run, scored, transcribe, write_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--lm", action="append", default=[], help="an ARPA file to try as well")
    parser.add_argument("--text", action="append", default=[], help="or text")
    parser.add_argument("--out", type=Path, default=Path("exp/pretrained.md"))
    given = parser.parse_args()
    files = open_model(given.model)
    if not isinstance(files, PretrainedModel):
        parser.error("--model must be a pretrained one")
    model, rows = remembering(files.load("cpu")), []
    choices = [{}, *({"lm": path} for path in given.lm), *({"text": path} for path in given.text)]
    for corpus in given.corpora:
        utterances = load_corpus(corpus)
        plain = list(in_threads(partial(greedy, model), utterances))
        for choice in choices:
            recognizer = replace(Recognizer.load(given.model, **choice), model=model)
            results, known = transcribe(recognizer, utterances), recognizer.engine.graph.numbers
            looked_up = [[word not in known for word in text.split()] for text in plain]
            marked = [[word.units is not None for word in own.words] for own in results]
            for decoder, texts, marks in (
                ("greedy", plain, looked_up),
                ("asr", [own.text for own in results], marked),
            ):
                report = scored(utterances, texts)
                oovs = count_oovs(report, dict(zip(report.alignments, marks, strict=True)), known)
                rows.append(
                    {
                        "Set": Path(corpus).name,
                        "Vocabulary": Path(next(iter(choice.values()), "English")).name,
                        "Decoder": decoder,
                        "WER": report.wer,
                        "OOVs": oovs.oovs,
                        "Recall": oovs.recall,
                        "Precision": oovs.precision,
                    }
                )
    write_table(given.out, rows)


if __name__ == "__main__":
    run(main)
