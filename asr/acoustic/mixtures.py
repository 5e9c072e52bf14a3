"""Diagonal Gaussian mixtures, one for each score column."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from asr.acoustic.terms import Terms, lay_out_coefficients, lay_out_frames

ABSENT = -1e10  # the log weight of an unused component; finite, so that products stay defined
CPU_BLOCK = 1 << 19  # Gaussians × frames evaluated at once, to stay in a core's cache
GPU_BLOCK = 1 << 26
FRAME_BLOCK = 256


def products(rows: torch.Tensor, frames: torch.Tensor) -> torch.Tensor:
    """rows @ frames.T. On AMD's processors oneDNN takes half the time of torch's usual MKL."""
    if rows.is_cuda or not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return rows @ frames.T
    return torch.ops.mkldnn._linear_pointwise(rows, frames, None, "none", [], "")


def expand(features: torch.Tensor) -> torch.Tensor:
    """[..., size] → [..., 2·size + 1]: (x, x², 1), in which a log density is linear."""
    return torch.cat([features, features * features, torch.ones_like(features[..., :1])], dim=-1)


@dataclass(frozen=True)
class Mixtures:
    """Every column has room for as many components. One with too little data leaves some at 0."""

    weights: torch.Tensor  # float32[columns, components]
    means: torch.Tensor  # float32[columns, components, size]
    variances: torch.Tensor  # float32[columns, components, size]

    def to(self, device: torch.device | str) -> "Mixtures":
        return Mixtures(self.weights.to(device), self.means.to(device), self.variances.to(device))

    @cached_property
    def coefficients(self) -> torch.Tensor:
        """float32[columns, components, 2·size + 1], c with c · expand(x) = log(w N(x; μ, σ²))."""
        precisions = 1 / self.variances
        spread = torch.log(2 * math.pi * self.variances) + self.means**2 * precisions
        constants = self.weights.log().clamp(min=ABSENT) - spread.sum(-1) / 2
        return torch.cat([self.means * precisions, -precisions / 2, constants[..., None]], dim=-1)

    @cached_property
    def laid_out(self) -> np.ndarray:
        return lay_out_coefficients(self.coefficients.cpu().numpy())

    def terms(
        self, features: torch.Tensor, step: int, columns: torch.Tensor | None = None
    ) -> Terms:
        """For a search on the CPU. The top scores are over all columns, or the given ones."""
        tops = [self.log_probs(own, columns).amax(1) for own in features[::step].split(FRAME_BLOCK)]
        frames = lay_out_frames(expand(features).cpu().numpy())
        return Terms(frames, self.laid_out, step, torch.cat(tops).cpu().numpy())

    def best_components(
        self, features: torch.Tensor, columns: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each frame's log-likelihood in its own column, and the component that gives it."""
        blocks = zip(expand(features).split(FRAME_BLOCK), columns.split(FRAME_BLOCK), strict=True)
        terms = torch.cat([(self.coefficients[c] * x[:, None]).sum(-1) for x, c in blocks])
        log_probs, components = terms.max(1)
        return log_probs, components

    def log_probs(
        self, features: torch.Tensor, columns: torch.Tensor | None = None
    ) -> torch.Tensor:
        """float32[frames, size] → float32[frames, columns], for all columns or the given ones.

        A mixture scores as its best component does. The sum over all takes 60% longer, and is
        worth about 0.1 in word error rate.
        """
        coefficients = self.coefficients
        if columns is not None:
            coefficients = coefficients.index_select(0, columns.to(coefficients.device))
        count, components, width = coefficients.shape
        frames = expand(features.to(coefficients.device))
        result = frames.new_empty(len(frames), count)
        block = GPU_BLOCK if frames.is_cuda else CPU_BLOCK
        frame_step = 1 << 15 if frames.is_cuda else 256
        column_step = max(1, block // (components * min(frame_step, len(frames))))
        for start in range(0, len(frames), frame_step):
            part = frames[start : start + frame_step]
            for first in range(0, count, column_step):
                rows = coefficients[first : first + column_step].view(-1, width)
                best = products(rows, part).view(-1, components, len(part)).amax(1)
                result[start : start + frame_step, first : first + column_step] = best.T
        return result
