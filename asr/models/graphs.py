"""The graph that a model decodes with: its own, the user's, or one made from a language model."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asr.errors import InputError
from asr.files import PathLike, file_digest
from asr.graph.decoding import VERSION, DecodingGraph
from asr.models.cache import cached

if TYPE_CHECKING:
    from asr.lm import NgramModel
    from asr.models import Model

logger = logging.getLogger(__name__)
BUILD_VERSION = 2  # raise it when a graph would come out otherwise
TEXT_ORDERS = (2, 3)  # of the two passes


@dataclass(frozen=True)
class GraphSources:
    """With neither `lm` nor `text`: a trained model's own language models, or the English one."""

    lm: PathLike | None = None  # an ARPA file
    text: PathLike | None = None
    lexicon: PathLike | None = None
    rescore_lm: PathLike | None = None  # an ARPA file for the second pass
    classes: PathLike | None = None
    important: PathLike | None = None  # words to reweight in both passes
    weight: float | None = None

    def __post_init__(self) -> None:
        if self.lm and self.text:
            raise InputError("give --lm or --text, not both")
        if bool(self.important) != bool(self.weight):
            raise InputError("a reweighted graph needs both --important and --weight")

    def completed(self, model: "Model") -> "GraphSources":
        """With a trained model's own files. Its second pass would undo another first one."""
        names = {"lexicon"} if self.lm or self.text else {"lexicon", "lm", "rescore_lm"}
        own: dict[str, Any] = model.graph_sources
        return replace(self, **{name: vars(self)[name] or own.get(name) for name in names})

    def digests(self, model: "Model") -> dict[str, str]:
        given = ((name, own) for name, own in vars(self.completed(model)).items() if own)
        return {name: str(own) if name == "weight" else file_digest(own) for name, own in given}

    def build(self, model: "Model") -> DecodingGraph:
        from asr import lm
        from asr.graph.building import build_graph
        from asr.lm.reweighting import read_weights, with_weights

        digests = self.digests(model)
        lexicon = model.load_lexicon(self.lexicon) if self.lexicon else model.lookup_lexicon()
        classes = lm.read_classes(self.classes) if self.classes else {}
        models = self.completed(model).language_models(model, [f"<{name}>" for name in classes])
        if self.important and self.weight:
            weights = read_weights(self.important, self.weight, models[0].words)
            models = [with_weights(own, weights) for own in models]
        second = models[1] if len(models) > 1 else None
        return build_graph(
            model.topology, lexicon, models[0], digests, classes=classes, rescoring=second
        )

    def language_models(self, model: "Model", tokens: list[str]) -> list["NgramModel"]:
        """Of each pass. A pretrained model's are open: the encoder can spell, so it is let."""
        from asr import lm
        from asr.lm.english import english_model, english_words
        from asr.text.nouns import english_nouns

        models = [lm.read_arpa(path) for path in (self.lm, self.rescore_lm) if path]
        models = models if model.has_phones else [lm.opened(own, english_nouns()) for own in models]
        if not self.text:
            return models if self.lm else [english_model(), *models]
        classes = lm.OovClasses(english_nouns())
        background = None if model.has_phones else english_words()[0]
        sentences = partial(lm.read_sentences, self.text, tokens=tokens)
        estimate = partial(lm.estimate, classes=classes, background=background)
        return [estimate(sentences(), order) for order in TEXT_ORDERS[: 2 - len(models)]] + models

    def folder(self, model: "Model") -> Path:
        """Built the first time, and then found in the cache."""
        if model.graph and self == GraphSources():
            return model.graph

        def make(folder: Path) -> None:
            logger.info("Building the graph, once")
            self.build(model).save(folder)

        inputs = [VERSION, BUILD_VERSION, model.identity, self.digests(model)]
        return cached("graph", inputs, make)
