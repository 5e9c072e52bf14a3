"""Telephone dialogue: each read-speech model on WUW test, before and after learning from WUW train.

A GMM is trained anew at 8 kHz, and a hybrid's network goes on from where it stood. Both sides use
one language model: general text adapted to the training transcripts.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr import InputError, Recognizer, lm
from asr.acoustic.hybrid import HybridModel
from asr.corpora import corpus_digest, load_corpus
from asr.files import digest, file_digest, read_json
from asr.search import make_engine
from asr.train.config import load_config
from asr.train.recipe import run_recipe
from asr.train.tuning import tune_weights
from recipes.experiment import run, scored, transcribe, write_table

CONFIG = Path(__file__).parents[1] / "configs" / "dialogue.yaml"
VOCABULARY = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="folders from `asr train`")
    parser.add_argument("--wuw", required=True, metavar="DIR")
    parser.add_argument("--text", required=True, help="general text for the language model")
    parser.add_argument("--epochs", type=int, default=10, help="of a network")
    parser.add_argument("--out", type=Path, default=Path("exp/dialogue"))
    given = parser.parse_args()
    corpora = {part: f"wuw:{given.wuw}:{part}" for part in ("train", "dev", "test")}
    train, dev, test = ([u for u in load_corpus(c) if u.text is not None] for c in corpora.values())

    outs = {(given.out / own.name).resolve() for own in given.models}
    if len(outs) < len(given.models) or outs & {own.resolve() for own in given.models}:
        raise InputError("the models need different names, and must lie outside --out")
    key = digest(file_digest(given.text), corpus_digest(corpora["train"]))
    arpas = {name: given.out / f"{name}-{key}.arpa.gz" for name in ("lm", "rescore_lm")}
    if not arpas["rescore_lm"].exists():
        text, target = list(lm.read_sentences(given.text)), [(u.text or "").split() for u in train]
        for path, order, cutoffs in zip(arpas.values(), (2, 3), ([2], [1, 2]), strict=True):
            lm.write_arpa(lm.estimate(text, order, VOCABULARY, None, cutoffs, target=target), path)
    sources = {"arpa": str(arpas["lm"]), "rescoring_arpa": str(arpas["rescore_lm"])}

    rows = []
    for model in given.models:
        before = Recognizer.load(model, **arpas)
        options = replace(before.engine.options, weights=tune_weights(before, lambda: dev, None))
        before = replace(before, engine=make_engine("native", before.engine.graph, options))
        wer = scored(test, (own.text for own in transcribe(before, test))).wer
        changes: list[tuple[str, Any]] = [("corpora", corpora), ("language_model", sources)]
        if isinstance(before.model, HybridModel):
            changes.append(("network", {"start": str(model), "epochs": given.epochs}))
        elif not before.model.adapts:
            stages = load_config(CONFIG).stages
            plain = [own.model_dump(exclude={"lda", "adapt"}) for own in (*stages[:2], stages[-1])]
            changes += [("stages", plain), ("pronunciation_probabilities", False)]
        print(run_recipe(load_config(CONFIG, changes), out := given.out / model.name))
        *_, after = read_json(out / "results.json")["sets"].values()
        rows.append({"Model": model.name, "WER before": wer, "WER after": after["wer"]})
    write_table(given.out / "results.md", rows)


if __name__ == "__main__":
    run(main)
