"""Expectation and maximisation for the mixtures, given each frame's column; and their splitting.

Statistics are sums of `expand(x)` = (x, x², 1), so their last entry is the count.
"""

import torch
from torch.nn.functional import pad

from asr.acoustic.mixtures import Mixtures, expand

RUN = 16  # frames of one column that are multiplied together
CPU_RUNS = 128  # at once, to stay in a core's cache
MIN_COUNT = 5.0  # a component with fewer frames is dropped
FRAMES_PER_COMPONENT = 30.0  # a column gets no more components than its frames can feed
VARIANCE_PRIOR = 50.0  # in frames
VARIANCE_FLOOR = 0.01  # of the variance of all frames
SPLIT_STEP = 0.2  # in standard deviations


def accumulate(
    mixtures: Mixtures,
    features: torch.Tensor,
    columns: torch.Tensor,
    weights: torch.Tensor | None = None,
) -> tuple[torch.Tensor, float]:
    """float32[frames, size], int64[frames] → float32[columns, components, 2·size + 1] statistics,
    in which frames count by their `weights`; and the frames' total log-likelihood.

    Frames are sorted by column into zero-padded runs, so that all the work is two batched products.
    """
    device = mixtures.weights.device
    columns, order = torch.sort(columns.to(device), stable=True)
    counts = torch.bincount(columns, minlength=len(mixtures.weights))
    runs = torch.div(counts + RUN - 1, RUN, rounding_mode="floor")
    padding = runs * RUN - counts
    slots = torch.arange(len(columns), device=device) + (padding.cumsum(0) - padding)[columns]
    run_columns = torch.repeat_interleave(runs)
    rows = torch.full((len(run_columns) * RUN,), len(order), device=device)  # the padding's
    rows = rows.index_put_((slots,), order).view(-1, RUN)
    padded = pad(features.to(device), (0, 0, 0, 1))
    shares = None if weights is None else pad(weights.to(device), (0, 1))

    statistics, log_likelihood = (
        torch.zeros_like(mixtures.coefficients),
        torch.zeros((), device=device),
    )
    block = len(rows) if padded.is_cuda else CPU_RUNS
    for own, own_columns in zip(rows.split(block), run_columns.split(block), strict=True):
        frames = expand(padded.index_select(0, own.flatten())).view(len(own), RUN, -1)
        frames[..., -1] = own < len(order)
        terms = mixtures.coefficients.index_select(0, own_columns) @ frames.transpose(1, 2)
        totals = terms.logsumexp(1, keepdim=True)
        posteriors = (terms - totals).clamp_(min=-30).exp_()
        if shares is not None:
            posteriors *= shares[own][:, None]
        statistics.index_add_(0, own_columns, posteriors @ frames)
        log_likelihood += (totals[:, 0] * frames[..., -1]).sum()
    return statistics, float(log_likelihood)


def moments(statistics: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """[..., 2·size + 1] → counts [..., 1], means and variances [..., size]."""
    counts = statistics[..., -1:]
    means, squares = (statistics[..., :-1] / counts.clamp(min=1e-10)).chunk(2, dim=-1)
    return counts, means, (squares - means**2).clamp(min=0)


def maximise(statistics: torch.Tensor) -> Mixtures:
    """The mixtures that fit float64[columns, components, 2·size + 1] statistics.

    Each variance is drawn towards the mean variance within its column, as if it had seen
    VARIANCE_PRIOR such frames. A column with no data gets the Gaussian of all frames.
    """
    everything = statistics.sum((0, 1))
    floor = VARIANCE_FLOOR * moments(everything)[2].clamp(min=1e-6)
    statistics = statistics.clone()
    starved = statistics[..., -1].amax(1) < MIN_COUNT
    statistics[starved, 0] = statistics[starved].sum(1) + MIN_COUNT * everything / everything[-1]
    statistics[starved, 1:] = 0
    counts, means, variances = moments(statistics)
    kept = counts * (counts >= MIN_COUNT * (1 - 1e-6))
    weights = kept / kept.sum(1, keepdim=True)
    pooled = (weights * variances).sum(1, keepdim=True)
    variances = (counts * variances + VARIANCE_PRIOR * pooled) / (counts + VARIANCE_PRIOR)
    return Mixtures(weights[..., 0].float(), means.float(), variances.maximum(floor).float())


def split(mixtures: Mixtures, counts: torch.Tensor, components: int) -> Mixtures:
    """Split each column's heaviest component in two until it has `components`, or too few frames.

    `counts` is float[columns]: the frames of each column.
    """
    extra = max(0, components - mixtures.weights.shape[1])
    weights = pad(mixtures.weights, (0, extra))
    means = pad(mixtures.means, (0, 0, 0, extra))
    variances = pad(mixtures.variances, (0, 0, 0, extra), value=1.0)
    wanted = (counts / FRAMES_PER_COMPONENT).floor().clamp(1, components)
    generator = torch.Generator().manual_seed(components)
    while len(rows := torch.nonzero((weights > 0).sum(1) < wanted)[:, 0]):
        parent, child = weights[rows].argmax(1), weights[rows].argmin(1)
        noise = torch.randn(len(rows), means.shape[-1], generator=generator).to(means)
        step = SPLIT_STEP * variances[rows, parent].sqrt() * noise
        weights[rows, parent] = weights[rows, child] = weights[rows, parent] / 2
        variances[rows, child] = variances[rows, parent]
        means[rows, child] = means[rows, parent] + step
        means[rows, parent] -= step
    return Mixtures(weights, means, variances)
