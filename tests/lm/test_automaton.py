import itertools
import subprocess
import sys

import numpy as np
import pytest
from lm.slow import arpa_text, random_entries, random_text, sentence_log_prob

from asr.lm import BOS, EOS, estimate, read_arpa
from asr.lm.automaton import BackoffAutomaton, advance


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(12))
def test_sentence_costs_are_exact_in_a_model_with_gaps(tmp_path, seed, order):
    entries = random_entries(seed, order)
    (tmp_path / "lm").write_text(arpa_text(entries, order))
    model = read_arpa(tmp_path / "lm")
    automaton = BackoffAutomaton.from_model(model)
    for sentence in (s for n in range(6) for s in itertools.product("abc", repeat=n)):
        state, total = automaton.start, 0.0
        for word in sentence:
            cost, state = advance(automaton, state, model.words.index(word))
            total += cost
        total += automaton.final_costs[state]
        assert total == pytest.approx(-sentence_log_prob(entries, order, sentence), abs=1e-4)


def test_only_continued_histories_are_states_and_arcs_are_sorted():
    model = estimate(random_text(0), 3, min_counts=[2])
    automaton = BackoffAutomaton.from_model(model)
    histories = {tuple(row[:-1]) for n in (1, 2, 3) for row in model.ngrams(n)}
    assert len(automaton.final_costs) == len(automaton.offsets) - 1 == len(histories)
    assert np.flatnonzero(automaton.backoff_states < 0).tolist() == [0]
    assert not {BOS, EOS} & {model.words[word] for word in automaton.words}
    for words in np.split(automaton.words, automaton.offsets[1:-1]):
        assert (np.diff(words) > 0).all()
    types = " ".join(array.dtype.name for array in automaton[1:])
    assert types == "int32 int32 float32 int32 int32 float32 float32"


def test_a_word_without_an_arc_costs_infinity():
    model = estimate([["a", "b"]], 2)
    automaton = BackoffAutomaton.from_model(model)
    for word in (-1, model.words.index(EOS), len(model.words)):
        assert advance(automaton, automaton.start, word) == (np.inf, 0)


def test_import_leaves_the_heavy_libraries_alone():
    code = "import sys, asr.lm.automaton; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "lhotse", "kaldifst"}.intersection(modules)
