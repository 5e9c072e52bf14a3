"""A recogniser's lists: the one for every request, and each request's own."""

import os
from collections.abc import Callable
from functools import lru_cache, partial

from asr.acoustic.model import AnyTopology
from asr.graph.decoding import DecodingGraph
from asr.important.targets import Targets, form_chains, prepare
from asr.text.important import Entries, Important, as_entries, read_important
from asr.text.lexicon import Lexicon
from asr.threads import once

REMEMBERED = 16  # prepared lists, as a dialogue goes back and forth between its states
SPARE_FORMS = 20_000  # whose states are remembered, beside two for each standing entry


class Lists:
    def __init__(
        self,
        topology: AnyTopology,
        graph: DecodingGraph,
        lexicon: Callable[[], Lexicon],
        standing: Entries = (),
        weight: float | None = None,
        source: Important | None = None,
        state: str | None = None,
    ) -> None:
        """`lexicon` is called once, and only if a list needs it.

        The `standing` entries are those of `source` in that `state`.
        """
        self.topology, self.graph, self.lexicon = topology, graph, once(lexicon)
        self.standing, self.weight, self.source = standing, weight, source
        self.state = state
        self.remembered = lru_cache(REMEMBERED)(self.prepare)
        chains = partial(form_chains, topology, self.lexicon)
        self.chains = lru_cache(SPARE_FORMS + 2 * len(standing))(chains)

    def in_state(self, own: Important | None, state: str | None) -> tuple[Entries, Entries | None]:
        """A request's entries, and the standing ones if its `state` changes them."""
        if state is None or not isinstance(self.source, str | os.PathLike):
            return as_entries(own, state), None
        if own and isinstance(own, str | os.PathLike):
            common = as_entries(read_important(self.source)) if self.state else None
            return as_entries(own, state), common
        return as_entries(own), as_entries(read_important(self.source, state))

    def targets(
        self, own: Entries, weight: float | None, standing: Entries | None = None
    ) -> Targets | None:
        return self.remembered(own, weight, standing)

    def prepare(
        self, own: Entries, weight: float | None, standing: Entries | None = None
    ) -> Targets | None:
        """A request's entries come first, and so win over standing ones that sound the same."""
        if not (entries := own + (self.standing if standing is None else standing)):
            return None
        return self.alone(entries, self.weight if weight is None else weight)

    def alone(self, entries: Entries, weight: float | None = None) -> Targets:
        return prepare(entries, weight, self.topology, self.graph, self.chains)
