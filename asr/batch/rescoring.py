"""The rescoring stage by itself: saved lattices in, and lattices and their words out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from asr import lm
from asr.errors import InputError
from asr.files import PathLike, as_id
from asr.graph.decoding import DecodingGraph
from asr.lattice.confusion import minimum_risk_words
from asr.lattice.interchange import Named, distinct
from asr.lattice.lattice import Lattice, Word
from asr.lattice.reranking import rerank
from asr.lattice.rescoring import rescore, respell
from asr.lattice.storage import encode_lattice, lattice_archive
from asr.lm.automaton import WordModel
from asr.lm.reweighting import read_weights, with_weights
from asr.models.hub import locate
from asr.output.transcripts import kaldi_line, text_of
from asr.progress import track
from asr.saving import replacing, write_lines
from asr.text.speller import Speller
from asr.threads import check_device, in_threads


@dataclass(frozen=True)
class Rescorer:
    model: WordModel | None = None
    graph: DecodingGraph | None = field(default=None, repr=False)  # spells, and has sub-word models
    sentence_costs: Callable[[Sequence[str]], np.ndarray] | None = None
    minimum_risk: bool = False
    lm_weight: float | None = None

    @classmethod
    def load(
        cls,
        graph: PathLike | None = None,
        arpa: PathLike | None = None,
        important: PathLike | None = None,
        weight: float | None = None,
        causal: PathLike | None = None,
        device: str = "cpu",
    ) -> "Rescorer":
        check_device(device)
        own = DecodingGraph.load(graph) if graph else None
        model, costs = own.rescoring if own else None, None
        if arpa:
            ngrams = lm.read_arpa(arpa)
            weights = read_weights(important, weight, ngrams.words) if important and weight else {}
            model = WordModel.from_model(with_weights(ngrams, weights))
        if causal:
            if not find_spec("transformers"):
                raise InputError("reranking needs transformers, and so Python 3.11 or later")
            from asr.lm.causal import CausalModel

            costs = CausalModel(locate(causal, has_text_model), device).costs
        return cls(model, own, costs)

    def spell(self, units: Sequence[str]) -> tuple[str, bool]:
        return self.graph.spell(units) if self.graph else (Speller().spell(units), False)

    def __call__(self, lattice: Lattice) -> tuple[Lattice, list[Word]]:
        if self.lm_weight:
            lattice = replace(lattice, weights=replace(lattice.weights, lm_weight=self.lm_weight))
        lattice = rescore(lattice, self.model) if self.model else lattice
        lattice = respell(lattice, self.graph.unit_models) if self.graph else lattice
        if self.sentence_costs:
            lattice = rerank(lattice, self.sentence_costs, self.spell)
        if self.minimum_risk:
            return lattice, minimum_risk_words(lattice, self.spell)
        return lattice, lattice.best_words(spell=self.spell)


def has_text_model(folder: Path) -> bool:
    names = ("config.json", "tokenizer.json", "model.safetensors")
    return all((folder / name).exists() for name in names)


def rescore_all(
    rescorer: Rescorer, lattices: Iterable[Named], out: PathLike, threads: int | None = None
) -> int:
    """Write the folder `out` whole, with `text` and `lattices/`. Returns how many there were."""

    def work(named: Named) -> tuple[str, bytes, str]:
        lattice, words = rescorer(named[1])
        return named[0], encode_lattice(lattice), text_of(words)

    lines = []
    with replacing(out) as folder, lattice_archive(folder / "lattices" / "all.zip") as add:
        for name, content, text in track(
            in_threads(work, distinct(lattices), threads), "Rescoring"
        ):
            add(name, content)
            lines.append(kaldi_line(as_id(name), text))
        write_lines(folder / "text", sorted(lines))
    return len(lines)
