import numpy as np
import pytest
import torch

from asr.acoustic.adaptation import Statistics, extended, fit_transform, own_statistics, transformed
from asr.acoustic.mixtures import Mixtures
from asr.audio.features import SPLICE_REACH, spliced
from asr.lattice.visits import visits_of


def drawn(frames):
    torch.manual_seed(0)
    model = Mixtures(
        torch.full((20, 2), 0.5), 4 * torch.randn(20, 2, 3), torch.rand(20, 2, 3) + 0.2
    )
    columns, parts = torch.randint(20, (frames,)), torch.randint(2, (frames,))
    means, variances = model.means[columns, parts], model.variances[columns, parts]
    return model, columns, means, variances, torch.normal(means, variances.sqrt())


def test_the_transform_is_where_the_likelihoods_gradient_vanishes():
    _, _, means, variances, frames = drawn(300)
    heard = frames @ (torch.eye(3) + 0.2 * torch.randn(3, 3)) + 1
    found = Statistics.gather(extended(heard), means, 1 / variances, 300).solve().requires_grad_()
    densities = torch.distributions.Normal(means, variances.sqrt())
    (densities.log_prob(transformed(heard, found)).sum(1).mean() + found[:, :3].logdet()).backward()
    assert found.grad.abs().max() < 2e-3


def test_a_distortion_is_undone_and_a_few_frames_move_little():
    model, columns, _, _, frames = drawn(5000)
    heard, prior = (
        frames @ (torch.eye(3) + 0.1 * torch.randn(3, 3)) + 0.5,
        own_statistics(model, 50),
    )
    found = fit_transform(model, prior, heard, columns, torch.ones(5000), 3)
    assert (
        (transformed(heard, found) - frames).abs().mean()
        < 0.05
        < 0.5
        < (heard - frames).abs().mean()
    )
    assert prior.solve() == pytest.approx(torch.eye(3, 4), abs=1e-3)
    few = fit_transform(model, prior, heard[:2], columns[:2], torch.ones(2), 3)
    assert few == pytest.approx(torch.eye(3, 4), abs=0.1)


def test_splicing_repeats_each_utterances_own_edges():
    values, reach = torch.arange(24.0).view(12, 2), range(-SPLICE_REACH, SPLICE_REACH + 1)
    expected = [
        torch.cat([own[min(max(at + step, 0), len(own) - 1)] for step in reach])
        for own in values.split([1, 8, 3])
        for at in range(len(own))
    ]
    assert torch.equal(spliced(values, [1, 8, 3]), torch.stack(expected))


def test_visits_are_the_paths_shares():
    from asr.graph.network import ARC, NONE
    from asr.lattice.segments import StateLattice

    arcs = np.zeros(5, ARC)
    arcs["source"], arcs["target"] = [0, 0, 1, 2, 3], [1, 2, 3, 3, 4]
    arcs["column"], arcs["cost"] = [5, 7, 5, 5, NONE], [0, np.log(1.5), 0, 0, 3]
    log_probs = np.array([0, 0, 0, -2 * np.log(2), 0], np.float32)
    finals = np.array([np.inf] * 4 + [1], np.float32)
    lattice = StateLattice(arcs, log_probs, np.array([0, 1, 1, 2, 2], np.int32), finals, False)
    frames, columns, weights = visits_of(lattice, 0.5)
    assert (frames.tolist(), columns.tolist()) == ([0, 0, 1], [5, 7, 5])
    assert weights == pytest.approx([0.75, 0.25, 1])
