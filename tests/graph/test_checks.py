from dataclasses import replace

import numpy as np
import pytest

from asr import lm
from asr.acoustic.checkpoint import TokenLexicon
from asr.acoustic.tokens import TokenTopology
from asr.errors import InputError
from asr.graph.building import build_graph
from asr.graph.decoding import DecodingGraph
from asr.lm.respelling import UnitModels


@pytest.mark.parametrize("packed", [b"{", b"\xff", b"[]", b"{}", b'{"^": {"a ": "x"}, "$": {}}'])
def test_sub_word_costs_that_were_written_wrong_are_refused_at_load(tmp_path, packed):
    topology = TokenTopology(("<pad>", "a", "b", "|"), 0)
    graph = build_graph(topology, TokenLexicon(topology), lm.estimate([["a", "ab"]], 2))
    models = UnitModels(np.frombuffer(packed, np.uint8), graph.first_model)
    replace(graph, unit_models={"<oov>": models}).save(tmp_path / "graph")
    with pytest.raises(InputError, match="units0_first is not a table of costs"):
        DecodingGraph.load(tmp_path / "graph")
