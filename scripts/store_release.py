#!/usr/bin/env python3
"""Write tiny models of made-up numbers, each with its graph, calibration and a lattice, to a zip.

Add one to tests/stored/ for every release that changes a format; all later ones must open them.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from asr import Recognizer, lm
from asr.acoustic.fronts import Filterbank
from asr.acoustic.gmm import GmmModel
from asr.acoustic.hybrid import HybridModel
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.network import Network, Shape
from asr.acoustic.topology import Topology
from asr.acoustic.tree import Tree
from asr.audio.features import FeatureConfig
from asr.audio.speaker import Normaliser
from asr.confidence.calibration import Calibration
from asr.lattice import save_lattice
from asr.models import open_model
from asr.models.graphs import GraphSources
from asr.saving import write_json
from asr.settings import Settings

OPTIONS: dict[str, Any] = {"lattice_beam": 2}  # keeps the lattices small
TEXT = ["a ab", "ab ba a", "ba ab bab", "a a aba"]


def sound() -> np.ndarray:
    seconds = np.arange(16000) / 16000
    chirps = np.sin(2 * np.pi * 900 * seconds + 90 * np.sin(2 * np.pi * 3 * seconds))
    noise = np.random.RandomState(0).randn(len(seconds))
    return (0.2 * chirps * np.sin(2 * np.pi * 2 * seconds) ** 4 + 0.002 * noise).astype(np.float32)


def models() -> Iterator[tuple[str, Any]]:
    torch.manual_seed(0)
    topology = Topology.monophone("AB")

    def mixtures(size: int) -> Mixtures:
        means = torch.randn(topology.size, 1, size)
        return Mixtures(torch.ones(topology.size, 1), means, torch.full_like(means, 9))

    plain = GmmModel(FeatureConfig(), Normaliser(13, np.full(39, 9.0)), topology, mixtures(39))
    yield "gmm", plain
    adapting: dict[str, Any] = {"transforms": True, "genders": {"f": mixtures(4), "m": mixtures(4)}}
    yield (
        "adapted",
        replace(plain, mixtures=mixtures(4), projection=torch.randn(4, 117) / 9, **adapting),
    )
    network = Network(Shape(40, 3, 1, 8, 1, 3))
    for own in network.parameters():  # in a few values, which pack well
        own.data = own.data.sign() * (torch.rand_like(own) < 0.1) / 4 if own.ndim > 2 else own.data
    network.last.weight.data *= 20
    single = Topology(topology.phones, Tree.flat(np.arange(3), 1), np.full(3, 0.5, np.float32))
    yield "hybrid", HybridModel(Filterbank(16000), network, single)


def store(model: Any, folder: Path) -> None:
    model.save(folder / "acoustic")
    (folder / "lexicon.txt").write_text("a A\nab A B\nba B A\n")
    classes = lm.OovClasses({"ab": "other"}, units="phones")
    for order, name in ((2, "lm"), (3, "rescoring")):
        ngrams = lm.estimate(map(str.split, TEXT), order, 3, classes=classes)
        lm.write_arpa(ngrams, folder / f"{name}.arpa.gz")
    write_json(folder / "weights.json", {"lm_weight": 2.0, "word_cost": 0.0})
    graph = GraphSources().build(open_model(folder))
    graph.save(folder / "graph")
    key = Settings(folder, **OPTIONS).calibration_key(open_model(folder), graph)
    Calibration(fitted_for=key).save(folder / "calibration.json")
    result = Recognizer.load(folder, **OPTIONS).transcribe(sound(), 16000)
    save_lattice(result.lattice, folder / "sound.lattice")
    best = [word.text for word in result.lattice.best_words()]
    found = {"words": best, "cost": result.lattice.total_cost(), "options": OPTIONS}
    write_json(folder / "sound.json", found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        for name, model in models():
            store(model, Path(root) / name)
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", root)
