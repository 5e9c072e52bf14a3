import pytest
import torch
from awkward import assert_same, assert_valid, awkward_lattice, timed_words

from asr.errors import InputError
from asr.lattice.fsa import from_fsa, to_fsa
from asr.lattice.posteriors import posteriors

k2 = pytest.importorskip("k2")


@pytest.mark.parametrize("seed", range(8))
def test_k2_finds_the_same_total_posteriors_and_best_path(seed):
    lattice = awkward_lattice(seed)
    fsa = to_fsa(lattice)
    fsas = k2.create_fsa_vec([fsa])
    assert -fsas.get_tot_scores(True, True).item() == pytest.approx(lattice.total_cost(), abs=1e-4)
    assert fsas.get_arc_post(True, True).exp().numpy() == pytest.approx(
        posteriors(lattice), abs=1e-4
    )
    best = k2.shortest_path(fsas, True)[0]
    words = [fsa.labels_sym[label] for label in best.labels.tolist() if label > 0]
    assert [word.removeprefix("<author>") for word in words] == [
        word.text for word in lattice.best_words()
    ]
    assert timed_words(from_fsa(best)) == timed_words(lattice)
    assert_same(from_fsa(k2.arc_sort(fsa)), lattice)


@pytest.mark.parametrize("ragged", [False, True])
def test_a_lattice_from_a_k2_search_takes_a_frame_an_arc(ragged):
    graph = k2.ctc_topo(2)
    if ragged:
        graph.aux_labels = k2.RaggedTensor([[own] * own for own in graph.aux_labels.tolist()])
    log_probs = (3.0 * torch.eye(3)[[0, 1, 1, 0, 2]]).log_softmax(1)
    scores = k2.DenseFsaVec(log_probs[None], torch.tensor([[0, 0, 5]], dtype=torch.int32))
    fsas = k2.intersect_dense(k2.arc_sort(k2.create_fsa_vec([graph])), scores, 100.0)
    lattice = from_fsa(fsas[0], {1: "a", 2: "b"}, 0.04)
    assert_valid(lattice)
    starts = [word[:2] for word in timed_words(lattice)]
    assert starts == [("a", 0.04), ("b", 0.16), *[("b", 0.16)] * ragged]
    assert lattice.total_cost() == pytest.approx(0, abs=1e-5)  # CTC's paths sum to one
    with pytest.raises(InputError, match="expected one automaton"):
        from_fsa(fsas)
    with pytest.raises(InputError, match="no aux_labels_sym"):
        from_fsa(fsas[0])
