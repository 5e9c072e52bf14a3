import pytest
import torch

from asr.acoustic.mixtures import Mixtures, expand
from asr.train import em
from asr.train.triphones import unit_gaussians


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_statistics_equal_those_taken_frame_by_frame(device):
    torch.manual_seed(0)
    weights, means, variances = torch.rand(5, 3), torch.randn(5, 3, 2), torch.rand(5, 3, 2) + 0.5
    frames, columns = torch.randn(100, 2), torch.tensor([0, 1, 1, 4])[torch.randint(4, (100,))]
    expected, total = torch.zeros(5, 3, 5), 0.0
    for frame, column in zip(frames, columns, strict=True):
        gaussians = torch.distributions.Normal(means[column], variances[column].sqrt())
        terms = gaussians.log_prob(frame).sum(-1) + weights[column].log()
        expected[column] += terms.softmax(0)[:, None] * expand(frame)
        total += float(terms.logsumexp(0))
    mixtures = Mixtures(weights, means, variances).to(device)
    statistics, log_likelihood = em.accumulate(mixtures, frames, columns)
    assert statistics.cpu() == pytest.approx(expected, abs=1e-3)
    assert log_likelihood == pytest.approx(total, rel=1e-4)


def test_splitting_finds_two_clusters_and_spares_columns_with_few_frames():
    torch.manual_seed(0)
    frames = torch.cat([torch.randn(1500, 2) - 3, torch.randn(500, 2) + 3, torch.randn(20, 2)])
    columns = (torch.arange(2020) >= 2000).long()
    mixtures = unit_gaussians(3, 2)
    for _ in range(30):
        statistics = em.accumulate(mixtures, frames, columns)[0].double()
        mixtures = em.split(em.maximise(statistics), statistics[..., -1].sum(1), 2)
    order = mixtures.weights[0].argsort()
    assert mixtures.weights[0, order].tolist() == pytest.approx([0.25, 0.75], abs=0.01)
    assert mixtures.means[0, order, 0].tolist() == pytest.approx([3, -3], abs=0.15)
    assert mixtures.variances[0].flatten().tolist() == pytest.approx([1] * 4, abs=0.2)
    assert mixtures.weights[1:].tolist() == [[1, 0], [1, 0]]
    assert mixtures.means[2, 0] == pytest.approx(frames.mean(0), abs=1e-3)  # it had no frames
