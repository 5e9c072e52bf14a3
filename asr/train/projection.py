"""LDA, which finds the directions that part the states; and MLLT, which turns them so that
diagonal Gaussians fit."""

from dataclasses import replace

import torch

from asr.acoustic.adaptation import Statistics, extended
from asr.acoustic.gmm import GmmModel
from asr.acoustic.mixtures import Mixtures, products

RIDGE = 1e-6  # of the mean variance; it keeps a dimension that never varies from dividing by zero


def class_sums(
    features: torch.Tensor, columns: torch.Tensor, count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """float64: the sum of (x, 1) in each of `count` columns, and that of x xᵀ over all."""
    sums = torch.zeros(count, features.shape[1] + 1, dtype=torch.float64)
    across = features.T.contiguous()
    return sums.index_add_(0, columns, extended(features).double()), products(
        across, across
    ).double()


def discriminant(sums: torch.Tensor, squares: torch.Tensor, size: int) -> torch.Tensor:
    """float32[size, width]: the v with most vᵀ B v / vᵀ W v, for the covariances between and within
    the columns, scaled so that vᵀ W v = 1."""
    totals, counts = sums[:, :-1], sums[:, -1:]
    mean = totals.sum(0) / counts.sum()
    of_means = totals.T @ (totals / counts.clamp(min=1)) / counts.sum()
    within, between = squares / counts.sum() - of_means, of_means - mean.outer(mean)
    within += RIDGE * within.diag().mean() * torch.eye(len(within))
    whitening = torch.linalg.inv(torch.linalg.cholesky(within))
    directions = torch.linalg.eigh(whitening @ between @ whitening.T)[1].flip(1)[:, :size]
    return (directions.T @ whitening).float().contiguous()


def deviations(mixtures: Mixtures, features: torch.Tensor, columns: torch.Tensor) -> Statistics:
    """MLLT is fMLLR of each frame's distance from its Gaussian's mean, towards a mean of zero."""
    best = mixtures.best_components(features, columns)[1]
    distances, variances = (
        features - mixtures.means[columns, best],
        mixtures.variances[columns, best],
    )
    return Statistics.gather(distances, torch.zeros_like(distances), 1 / variances, len(features))


def rotated(model: GmmModel, statistics: Statistics) -> GmmModel:
    assert model.projection is not None
    ridge = RIDGE * statistics.count * torch.eye(model.size)
    rotation, mixtures = (
        replace(statistics, square=statistics.square + ridge).solve(),
        model.mixtures,
    )
    means = mixtures.means @ rotation.T.to(mixtures.means)
    return replace(
        model, projection=rotation @ model.projection, mixtures=replace(mixtures, means=means)
    )
