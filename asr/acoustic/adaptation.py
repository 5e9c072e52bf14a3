"""fMLLR (Gales 1998): the affine map of a speaker's features under which they are likeliest.

With W = [A b] and z = (x, 1), it maximises  n log|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢ Gᵢ wᵢᵀ),  where
kᵢ = Σ γ μᵢ/σᵢ² z  and  Gᵢ = Σ γ/σᵢ² z zᵀ  are sums over the frames and their Gaussians.
"""

from dataclasses import dataclass

import numpy as np
import torch

from asr.acoustic.mixtures import Mixtures, products
from asr.compiling import njit

SWEEPS = 20  # over the rows
BLOCK = 1024  # frames


@dataclass(frozen=True)
class Statistics:
    count: float
    linear: torch.Tensor  # float64[size, width]: k
    square: torch.Tensor  # float64[size, width, width]: G

    def __add__(self, other: "Statistics") -> "Statistics":
        sums = (self.linear + other.linear, self.square + other.square)
        return Statistics(self.count + other.count, *sums)

    @classmethod
    def gather(
        cls, points: torch.Tensor, means: torch.Tensor, precisions: torch.Tensor, count: float
    ) -> "Statistics":
        """Of float32[frames, width] points z. The precisions have been multiplied by γ."""
        square = points.new_zeros(means.shape[1], points.shape[1] ** 2, dtype=torch.float64)
        for part, weights in zip(points.split(BLOCK), precisions.split(BLOCK), strict=True):
            across = part.T.contiguous()
            outer = (across[:, None] * across).flatten(0, 1)
            square += products(weights.T.contiguous(), outer) if len(part) else 0
        linear = ((means * precisions).T @ points).double()
        return cls(count, linear.cpu(), square.view(*linear.shape, -1).cpu())

    def solve(self) -> torch.Tensor:
        """float32[size, width], from the identity."""
        inverses = torch.linalg.inv(self.square).contiguous().numpy()
        return torch.from_numpy(update_rows(self.count, self.linear.numpy(), inverses)).float()


@njit(cache=True, nogil=True)
def update_rows(count: float, linear: np.ndarray, inverses: np.ndarray) -> np.ndarray:
    """Each row in turn becomes (α p + k) G⁻¹, where p is its column of A⁻¹ and α solves
    α² p G⁻¹ pᵀ + α p G⁻¹ kᵀ = n. The positive root keeps A from flipping a dimension."""
    size, width = linear.shape
    rows, inverse = np.eye(size, width), np.eye(size)
    for turn in range(SWEEPS * size):
        row = turn % size
        cofactors = inverse[:, row].copy()
        pulled, aim = np.zeros(width), np.zeros(width)
        for at in range(width):
            for other in range(width):
                aim[other] += linear[row, at] * inverses[row, at, other]
                pulled[other] += (cofactors[at] if at < size else 0.0) * inverses[row, at, other]
        first, second = (pulled[:size] * cofactors).sum(), (pulled * linear[row]).sum()
        new = aim + pulled * (np.sqrt(second**2 + 4 * first * count) - second) / (2 * first)
        change = np.zeros(size)  # of A⁻¹, by Sherman and Morrison's formula
        for at in range(size):
            for other in range(size):
                change[other] += (new[at] - rows[row, at]) * inverse[at, other]
        change /= 1 + change[row]
        for at in range(size):
            for other in range(size):
                inverse[at, other] -= cofactors[at] * change[other]
        rows[row] = new
    return rows


def extended(features: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(features, (0, 1), value=1.0)


def transformed(features: torch.Tensor, transform: torch.Tensor | None) -> torch.Tensor:
    return features if transform is None else extended(features) @ transform.T.to(features)


def own_statistics(mixtures: Mixtures, frames: float) -> Statistics:
    """Of so many frames drawn from the mixtures themselves. Their solution is the identity, so
    added to a speaker's, they keep the transform of a few words from going astray."""
    used = mixtures.weights > 0
    shares = mixtures.weights[used, None] * frames / len(used)
    means, variances = mixtures.means[used], mixtures.variances[used]
    found = Statistics.gather(extended(means), means, shares / variances, frames)
    spread = torch.nn.functional.pad((shares / variances).T @ variances, (0, 1))
    return Statistics(frames, found.linear, found.square + spread.cpu().diag_embed())


def fit_transform(
    mixtures: Mixtures,
    prior: Statistics,
    features: torch.Tensor,
    columns: torch.Tensor,
    weights: torch.Tensor,
    rounds: int,
) -> torch.Tensor | None:
    """Each round gives every frame the best Gaussian of its column, under the last transform."""
    transform, points = None, extended(features)
    for _ in range(rounds):
        best = mixtures.best_components(transformed(features, transform), columns)[1]
        precisions = weights[:, None] / mixtures.variances[columns, best]
        means = mixtures.means[columns, best]
        own = Statistics.gather(points, means, precisions, float(weights.sum()))
        transform = (own + prior).solve()
    return transform
