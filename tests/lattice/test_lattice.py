import numpy as np
import pytest
from exhaustive import as_graph, lattice_paths, random_network, random_scores
from rapidfuzz.distance import Levenshtein

from asr.errors import InputError
from asr.lattice import Lattice, Weights, Word, building, load_lattice, read_lattices, save_lattice
from asr.lattice.lattice import join_lattices
from asr.lattice.storage import encode_lattice, lattice_archive
from asr.search import SearchOptions, make_engine


def random_lattice(seed, frames=6, beam=3.0):
    graph = as_graph(random_network(seed, epsilons=True))
    engine = make_engine("native", graph, SearchOptions(50, 1000, beam, Weights(2.0)))
    return engine.decode(random_scores(seed, frames))


@pytest.mark.parametrize("seed", range(6))
def test_oracle_errors_are_those_of_the_nearest_path(seed):
    lattice = random_lattice(seed)
    sentences = {tuple(w for w, _ in pieces if w) for pieces, _ in lattice_paths(lattice)}
    for reference in ([], ["z"], list("cab"), list("bzbbaccab")):
        nearest = min(Levenshtein.distance(list(sentence), reference) for sentence in sentences)
        assert lattice.oracle_errors(reference) == nearest


@pytest.mark.parametrize("weights", [Weights(0.5, 0), Weights(9, -2), Weights(2, 3)])
def test_other_weights_choose_the_path_that_is_cheapest_under_them(weights):
    lattice = random_lattice(1)

    def cost(indices):
        arcs = lattice.arcs[indices]
        words = weights.word_cost * (arcs["word"] >= 0)
        return (
            arcs["acoustic"] / weights.lm_weight + arcs["language"] + arcs["other"] + words
        ).sum()

    cheapest = min(cost(arcs) for _, arcs in lattice_paths(lattice))
    assert cost(lattice.best_path(weights)) == pytest.approx(cheapest, abs=1e-4)


def test_joined_lattices_keep_their_words_costs_and_times():
    first, second = random_lattice(1), random_lattice(2, frames=9)
    joined = join_lattices([first, second], [0, 6])
    later = [
        Word(w.text, round(w.start + 0.06, 3), round(w.end + 0.06, 3)) for w in second.best_words()
    ]
    assert later and joined.best_words() == first.best_words() + later
    assert joined.total_cost() == pytest.approx(first.total_cost() + second.total_cost())


def test_a_lattice_that_blows_up_is_narrowed_and_keeps_its_best_path(monkeypatch):
    whole = random_lattice(1, frames=200, beam=8.0)
    monkeypatch.setattr(building, "MAX_ARCS_PER_FRAME", 1)
    narrowed = random_lattice(1, frames=200, beam=8.0)
    assert len(narrowed.arcs) <= 1200 < len(whole.arcs)
    assert narrowed.best_words() == whole.best_words()


def test_lattices_come_back_from_files_and_archives(tmp_path):
    lattices = {"a/b:1": random_lattice(1), "zoë": random_lattice(2)}
    with lattice_archive(tmp_path / "0.zip") as add:
        for name, lattice in lattices.items():
            add(name, encode_lattice(lattice))
    save_lattice(lattices["zoë"], tmp_path / "one.lattice")
    for name, read in [*read_lattices(tmp_path), ("zoë", load_lattice(tmp_path / "one.lattice"))]:
        assert np.array_equal(read.arcs, lattices[name].arcs)
        assert (read.best_words(), read.weights) == (lattices[name].best_words(), Weights(2.0))
    assert [name for name, _ in read_lattices(tmp_path / "0.zip")] == list(lattices)


def test_damaged_lattices_are_refused(tmp_path):
    whole, path = random_lattice(1), tmp_path / "bad.lattice"
    too_few_nodes = Lattice(whole.arcs, whole.frames[:2], whole.words, 0.01)
    for content in (b"", encode_lattice(whole)[:-9], encode_lattice(too_few_nodes)):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"bad\.lattice: (not a|damaged)"):
            load_lattice(path)
