"""A recogniser's lists: the one for every request, and each request's own."""

from collections.abc import Callable
from functools import cache, lru_cache

from asr.acoustic.model import AnyTopology
from asr.graph.decoding import DecodingGraph
from asr.important.targets import Targets, prepare
from asr.text.important import Entry
from asr.text.lexicon import Lexicon

REMEMBERED = 16  # prepared lists, as a dialogue goes back and forth between its states


class Lists:
    def __init__(
        self,
        topology: AnyTopology,
        graph: DecodingGraph,
        lexicon: Callable[[], Lexicon],
        standing: tuple[Entry, ...] = (),
        weight: float | None = None,
    ) -> None:
        """`lexicon` is called once, and only if a list needs it."""
        self.topology, self.graph, self.lexicon = topology, graph, cache(lexicon)
        self.standing, self.weight = standing, weight
        self.targets = lru_cache(REMEMBERED)(self.prepare)

    def prepare(self, own: tuple[Entry, ...], weight: float | None) -> Targets | None:
        """A request's entries come first, and so win over standing ones that sound the same."""
        if not (entries := own + self.standing):
            return None
        weight = self.weight if weight is None else weight
        return prepare(entries, weight, self.topology, self.graph, self.lexicon)
