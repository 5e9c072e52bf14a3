"""The dictionary that a model's OOVs are looked up in."""

from asr.confidence.dictionary import VERSION, Dictionary
from asr.files import file_digest
from asr.graph.decoding import DecodingGraph
from asr.models import Model
from asr.models.cache import cached
from asr.text.lexicon import Lexicon


def load_dictionary(model: Model, graph: DecodingGraph) -> Dictionary:
    """Of the words that the graph lacks. Built the first time, and then found in the cache."""
    path = model.graph_sources.get("lexicon")

    def build() -> Dictionary:
        return Dictionary.build(model.load_lexicon() if path else Lexicon({})).without(
            graph.numbers
        )

    inputs = [VERSION, path and file_digest(path), dict(graph.sources)]
    return Dictionary.load(cached("dictionary", inputs, lambda folder: build().save(folder)))
