"""What the network minimises: lattice-free MMI (Povey et al. 2016), and frame cross-entropy.

MMI is ln Σ p(all column sequences) − ln Σ p(the transcript's, at about the GMM's times). A sequence
weighs its frames' scores, and a bigram wherever its column changes. The gradient is the difference
of two posteriors, so it needs no autograd.
"""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch

from asr.acoustic.network import Network, has_bfloat16
from asr.compiling import njit
from asr.train.neural.chunks import Batch, Chunk

LEAK = 0.01  # the unigram's share of the bigram
TOLERANCE = 0.05  # seconds by which a phone may stray from the GMM's times
STRAYING = 10.0  # the cost of a frame, for each frame that it lies beyond
FRAME_SHARE = 0.1  # the weight of cross-entropy. It has its own outputs, or it would blunt MMI's
FLOOR = -30.0  # of a score, below its frame's best


class Objective:
    def __init__(self, pairs: np.ndarray, frame_shift: float, device: str) -> None:
        """`pairs` counts the columns of neighbouring frames."""
        self.tolerance = TOLERANCE / frame_shift
        changes = pairs - np.diag(pairs.diagonal())
        unigram = (changes.sum(0) + 1) / (changes.sum() + len(pairs))
        bigram = (1 - LEAK) * changes / changes.sum(1, keepdims=True).clip(1)
        self.log_unigram, self.log_bigram = np.log(unigram), np.log(bigram + LEAK * unigram)
        self.unigram, steps = (
            torch.tensor(own, dtype=torch.float32, device=device)
            for own in (unigram[:, None], bigram + np.eye(len(pairs)))
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that sparse rows are in beta
            self.onward, self.back = steps.T.contiguous().to_sparse_csr(), steps.to_sparse_csr()

    def __call__(
        self, outputs: torch.Tensor, chunks: Sequence[Chunk]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """[chunks, frames, columns] → the sum of MMI, and its gradient."""
        scores = (outputs.float() - outputs.amax(2, keepdim=True)).clamp_(min=FLOOR)
        everything, posteriors = self.denominator(scores.permute(1, 2, 0).contiguous().exp_())
        transcripts, columns, own = self.numerator(scores, chunks)
        gradient = posteriors.permute(2, 0, 1).contiguous().scatter_add_(2, columns, -own)
        return everything - transcripts, gradient

    def denominator(self, likelihoods: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """[frames, columns, chunks] → the log total, and posteriors of that shape."""
        posteriors, leak = torch.empty_like(likelihoods), LEAK * self.unigram
        totals, reached = (
            likelihoods.new_empty(len(likelihoods), likelihoods.shape[2]),
            self.unigram,
        )
        for own, forward, total in zip(likelihoods, posteriors, totals, strict=True):
            torch.sum(torch.mul(own, reached, out=forward), 0, out=total)
            reached = torch.addmm(leak, self.onward, forward.div_(total))
        backward = torch.ones_like(reached)
        for frame in range(len(likelihoods) - 1, 0, -1):
            ahead = backward.mul_(likelihoods[frame]).div_(totals[frame])
            backward = torch.addmm((leak * ahead).sum(0), self.back, ahead)
            posteriors[frame - 1] *= backward
        return totals.log().sum(), posteriors

    def numerator(
        self, scores: torch.Tensor, chunks: Sequence[Chunk]
    ) -> tuple[float, torch.Tensor, torch.Tensor]:
        """The log total; and each phone's column and posterior, as [chunks, frames, phones]."""
        padded = np.zeros((len(chunks), 1, max(len(own.columns) for own in chunks)), np.int64)
        for row, own in zip(padded, chunks, strict=True):
            row[0, : len(own.columns)] = own.columns
        columns = torch.from_numpy(padded).to(scores.device).expand(-1, scores.shape[1], -1)
        gathered = scores.gather(2, columns).cpu().numpy()
        total, posteriors = 0.0, np.zeros_like(gathered)
        for own, heard, found in zip(chunks, gathered, posteriors, strict=True):
            first, steps = (
                self.log_unigram[own.columns],
                self.log_bigram[own.columns[:-1], own.columns[1:]],
            )
            total += through_phones(heard, own.ends, first, steps, self.tolerance, found)
        return total, columns, torch.from_numpy(posteriors).to(scores.device)


def cross_entropy(outputs: torch.Tensor, chunks: Sequence[Chunk]) -> torch.Tensor:
    """Its sum, against the column of each frame's middle."""
    middles = np.arange(outputs.shape[1]) + 0.5
    said = [own.columns.take(own.ends.searchsorted(middles), mode="clip") for own in chunks]
    targets = torch.from_numpy(np.concatenate(said)).to(outputs.device)
    return torch.nn.functional.cross_entropy(
        outputs.flatten(0, 1).float(), targets, reduction="sum"
    )


def gradient_of(network: Network, objective: Objective, whole: int, batch: Batch) -> torch.Tensor:
    """This part's share of the means over `whole` chunks: the gradient, then the two losses."""
    device = network.last.weight.device
    with torch.autocast(device.type, torch.bfloat16) if has_bfloat16(device) else nullcontext():
        hidden = network.hidden(batch.inputs.to(device), batch.masks.to(device))
        outputs, aside = network.last(hidden), network.last_aside(hidden)
    sequence, gradient = objective(outputs.detach(), batch.chunks)
    frames = cross_entropy(aside, batch.chunks)
    weights = (gradient.to(outputs), torch.full_like(frames, FRAME_SHARE))
    found = torch.autograd.grad((outputs, frames), list(network.parameters()), weights)
    losses = torch.stack([sequence, frames.detach()])
    return torch.cat([*map(torch.flatten, found), losses]).div_(whole * outputs.shape[1])


@njit(cache=True, nogil=True)
def through_phones(
    scores: np.ndarray,
    ends: np.ndarray,
    first: np.ndarray,
    steps: np.ndarray,
    tolerance: float,
    posteriors: np.ndarray,
) -> float:
    """The log total of the ways through the phones in order, from any and to any. It fills in
    `posteriors`. Straying is dear and not forbidden, so that even the fastest speech has a way."""
    frames, phones = len(scores), len(ends)
    own, forward = np.empty((frames, phones)), np.empty((frames, phones))
    for frame in range(frames):
        for phone in range(phones):
            beyond = max((ends[phone - 1] if phone else 0) - frame - 0.5, frame + 0.5 - ends[phone])
            own[frame, phone] = scores[frame, phone] - STRAYING * max(0, beyond - tolerance)
            reached = forward[frame - 1, phone] if frame else first[phone]
            if frame and phone:
                reached = add_logs(reached, forward[frame - 1, phone - 1] + steps[phone - 1])
            forward[frame, phone] = reached + own[frame, phone]
    top = forward[-1].max()
    total, backward = top + np.log(np.exp(forward[-1] - top).sum()), np.zeros(phones)
    for frame in range(frames - 1, -1, -1):
        for phone in range(phones):
            log_prob = forward[frame, phone] + backward[phone] - total
            posteriors[frame, phone] = np.exp(log_prob) if log_prob > FLOOR else 0
            backward[phone] += own[frame, phone]
            if phone:
                backward[phone - 1] = add_logs(
                    backward[phone - 1], backward[phone] + steps[phone - 1]
                )
    return total


@njit(cache=True, nogil=True)
def add_logs(one: float, other: float) -> float:
    gap = -abs(one - other)
    return max(one, other) + (np.log1p(np.exp(gap)) if gap > FLOOR else 0)
