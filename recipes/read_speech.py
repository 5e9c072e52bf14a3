"""Train configs on LibriSpeech, by default the plain GMM and both papers', and print results."""

import argparse
from pathlib import Path

from asr.train.config import load_config
from asr.train.recipe import run_recipe
from recipes.experiment import run

CONFIGS = Path(__file__).parents[1] / "configs"
NAMES = ("default", "important-words", "hierarchical-oov")
PARTS = {"train": "train-clean-5", "dev": "dev-clean-2", "test": "test-clean"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=NAMES, help="names in configs/")
    parser.add_argument("--librispeech", type=Path, help="the parts' folder; default: download")
    parser.add_argument("--text", required=True, help="text for the language model")
    parser.add_argument("--out", type=Path, default=Path("exp"))
    arguments = parser.parse_args()

    prefix = f"{arguments.librispeech}/" if arguments.librispeech else "librispeech:"
    changes = [(f"corpora.{role}", prefix + part) for role, part in PARTS.items()]
    changes.append(("language_model.text", arguments.text))
    for name in arguments.configs:
        results = run_recipe(load_config(CONFIGS / f"{name}.yaml", changes), arguments.out / name)
        print(name, results, sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    run(main)
