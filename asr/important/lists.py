"""A recogniser's lists: the one for every request, and each request's own."""

from collections.abc import Callable
from functools import lru_cache

from asr.acoustic.model import AnyTopology
from asr.graph.decoding import DecodingGraph
from asr.important.targets import Targets, prepare
from asr.text.important import Entries, Important
from asr.text.lexicon import Lexicon
from asr.threads import once

REMEMBERED = 16  # prepared lists, as a dialogue goes back and forth between its states


class Lists:
    def __init__(
        self,
        topology: AnyTopology,
        graph: DecodingGraph,
        lexicon: Callable[[], Lexicon],
        standing: Entries = (),
        weight: float | None = None,
        source: Important | None = None,
    ) -> None:
        """`lexicon` is called once, and only if a list needs it. `source` has the other states."""
        self.topology, self.graph, self.lexicon = topology, graph, once(lexicon)
        self.standing, self.weight, self.source = standing, weight, source
        self.targets = lru_cache(REMEMBERED)(self.prepare)

    def prepare(self, own: Entries, weight: float | None) -> Targets | None:
        """A request's entries come first, and so win over standing ones that sound the same."""
        if not (entries := own + self.standing):
            return None
        return self.alone(entries, self.weight if weight is None else weight)

    def alone(self, entries: Entries, weight: float | None = None) -> Targets:
        return prepare(entries, weight, self.topology, self.graph, self.lexicon)
