import numpy as np
import torch

from asr.acoustic.tree import LEFT, PHONE
from asr.train.clustering import STATE, ContextStatistics, grow_tree

PHONES = ["<sil>", "A0", "A1", "M", "N", "S", "Z"]


def planted_statistics():
    """M and N sound alike, and so do S and Z. A's first state changes after M or N alone."""
    random = np.random.RandomState(0)
    contexts = random.randint([7, 7, 4, 7, 3], size=(30000, 5))
    after_nasal = np.isin(contexts[:, LEFT], [3, 4]) & np.isin(contexts[:, PHONE], [1, 2])
    features = random.randn(len(contexts), 2)
    features[:, 0] += np.array([0, 5, 5, 10, 10.5, 15, 15.5])[contexts[:, PHONE]]
    features[:, 1] += 4 * (after_nasal & (contexts[:, STATE] == 0))
    seen = ~((contexts[:, LEFT] == 4) & (contexts[:, PHONE] == 2))
    statistics = ContextStatistics(len(PHONES), 2)
    for part in np.array_split(np.flatnonzero(seen), 3):
        statistics.add(contexts[part], torch.from_numpy(features[part]))
    return statistics


def test_the_first_split_is_the_planted_one_and_covers_an_unseen_triphone():
    tree = grow_tree(planted_statistics(), PHONES, leaves=6 * 3 + 1)
    columns = tree.columns(np.array([[left, 2, 0, 0] for left in range(7)]))
    assert (columns[:, 0] != columns[0, 0]).tolist() == [name in "MN" for name in PHONES]
    assert (columns[:, 1:] == columns[0, 1:]).all()


def test_growth_stops_when_the_frames_run_out_and_every_leaf_has_enough():
    statistics = planted_statistics()
    tree, contexts = grow_tree(statistics, PHONES, leaves=5000), statistics.contexts
    columns = tree.columns(contexts)[np.arange(len(contexts)), contexts[:, STATE]]
    frames = np.bincount(columns, statistics.sums[:, -1], tree.size)
    assert 300 < tree.size < 600 and frames.min() >= 50
    assert len(set(columns[contexts[:, PHONE] == 0])) == 3  # silence takes no context
