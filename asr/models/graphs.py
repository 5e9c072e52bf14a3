"""The graph that a model decodes with: its own, the user's, or one made from a language model."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from asr.errors import InputError
from asr.files import PathLike, file_digest
from asr.graph.decoding import VERSION, DecodingGraph
from asr.models.cache import cached
from asr.models.trained import TrainedModel

if TYPE_CHECKING:
    from asr.lm import NgramModel
    from asr.models import Model

logger = logging.getLogger(__name__)
BUILD_VERSION = 1  # raise it when a graph would come out otherwise
TEXT_ORDER = 2


@dataclass(frozen=True)
class GraphSources:
    """With neither `lm` nor `text`: a trained model's own language model, or the English one."""

    lm: PathLike | None = None  # an ARPA file
    text: PathLike | None = None
    lexicon: PathLike | None = None

    def __post_init__(self) -> None:
        if self.lm and self.text:
            raise InputError("give --lm or --text, not both")

    def digests(self, model: "Model") -> dict[str, str]:
        paths = asdict(self)
        if isinstance(model, TrainedModel):
            paths["lexicon"] = self.lexicon or model.lexicon
            paths["lm"] = self.lm or (None if self.text else model.language_model)
        return {name: file_digest(path) for name, path in paths.items() if path}

    def build(self, model: "Model") -> DecodingGraph:
        from asr.graph.building import build_graph

        digests, lexicon = self.digests(model), model.load_lexicon(self.lexicon)
        return build_graph(model.topology, lexicon, self.language_model(model), digests)

    def language_model(self, model: "Model") -> "NgramModel":
        """For a pretrained model it is always open: the encoder can spell, so it is let."""
        from asr import lm
        from asr.lm.english import english_model, english_words
        from asr.text.nouns import english_nouns

        trained = isinstance(model, TrainedModel)
        if self.text:
            classes, background = (
                lm.OovClasses(english_nouns()),
                None if trained else english_words()[0],
            )
            sentences = lm.read_sentences(self.text)
            return lm.estimate(sentences, TEXT_ORDER, classes=classes, background=background)
        if isinstance(model, TrainedModel):
            return lm.read_arpa(self.lm or model.language_model)
        return lm.opened(lm.read_arpa(self.lm), english_nouns()) if self.lm else english_model()

    def folder(self, model: "Model") -> Path:
        """Built the first time, and then found in the cache."""
        if isinstance(model, TrainedModel) and self == GraphSources():
            return model.graph

        def make(folder: Path) -> None:
            logger.info("Building the graph, once")
            self.build(model).save(folder)

        inputs = [VERSION, BUILD_VERSION, model.identity, self.digests(model)]
        return cached("graph", inputs, make)
