"""The network's training loop, with its checkpoint."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from asr.acoustic.network import Network
from asr.errors import InputError
from asr.progress import track
from asr.saving import remove_temporaries, replacing
from asr.threads import Workers, start_workers
from asr.train.config import Hybrid
from asr.train.neural.chunks import Chunks
from asr.train.neural.objective import Objective, gradient_of
from asr.train.neural.optimiser import Optimiser, rate_at
from asr.train.neural.ranks import Ranks

logger = logging.getLogger(__name__)
MOST_UNSAVED = 1000  # steps
FEWEST_CHUNKS = 4  # for a thread


@dataclass(frozen=True)
class Course:
    """All that a process needs to take part."""

    chunks: Chunks
    config: Hybrid
    checkpoint: Path
    start: Network | None = None

    @property
    def epoch_steps(self) -> int:
        return math.ceil(self.chunks.per_epoch / self.config.batch)

    @property
    def steps(self) -> int:
        return self.config.epochs * self.epoch_steps

    def run(self, ranks: Ranks) -> tuple[Network, list[float]]:
        """Take the steps after the checkpoint. Returns the network, and each epoch's MMI."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            network = (self.start or Network(self.chunks.shape)).to(ranks.device)
        optimiser = Optimiser.start(network)
        losses = torch.zeros(self.steps, 2)  # of the sequence, and of the frames
        state = {**optimiser.parameters, **optimiser.state, "losses": losses}
        state["done"] = done = torch.zeros((), dtype=torch.int64)
        self.restore(state)
        pairs, shift = self.chunks.counts["pairs"], self.chunks.frame_shift
        objective = Objective(pairs, shift, ranks.device)
        steps = range(int(done), self.steps)
        with start_workers(ranks.threads, 2) as workers:
            sums = self.gradients(steps, network, objective, ranks, workers)
            for step, own in zip(track(steps, "Network", len(steps)), sums, strict=True):
                losses[step] = own[-2:]
                if not losses[step].isfinite().all():
                    raise InputError("the network diverged; lower network.learning_rate")
                self.update(
                    optimiser, own[:-2], step, workers if ranks.device == "cpu" else Workers()
                )
                done += 1
                if not ranks.rank:
                    self.record(state, losses[: step + 1])
        curve = losses[:, 0].view(self.config.epochs, -1).mean(1)
        return network.cpu(), [round(own, 4) for own in curve.tolist()]

    def gradients(
        self, steps: range, network: Network, objective: Objective, ranks: Ranks, workers: Workers
    ) -> Iterator[torch.Tensor]:
        """For each step, in one vector: the gradient of the whole batch, then its two losses."""
        size, is_cpu = self.config.batch, ranks.device == "cpu"
        own = np.arange(ranks.rank, size, ranks.count)
        parts = np.array_split(own, max(1, min(ranks.threads, len(own) // FEWEST_CHUNKS) * is_cpu))
        batches = workers.map(self.chunks.batch, (step * size + p for step in steps for p in parts))
        work = partial(gradient_of, network, objective, size)
        for _ in steps:
            found = (workers if is_cpu else Workers()).map(work, list(islice(batches, len(parts))))
            ranks.add_up(total := reduce(torch.Tensor.add_, found))
            yield total

    def update(
        self, optimiser: Optimiser, gradient: torch.Tensor, step: int, workers: Workers
    ) -> None:
        rate, parameters = (
            rate_at(step, self.steps, self.config.learning_rate),
            optimiser.parameters,
        )
        sizes = [own.numel() for own in parameters.values()]
        parts = dict(zip(parameters, gradient.split(sizes), strict=True))

        def one(name: str) -> None:
            optimiser.update(name, parts[name].view(parameters[name].shape), step, rate)

        list(workers._replace(ahead=len(parts)).map(one, parts))

    def record(self, state: dict[str, torch.Tensor], losses: torch.Tensor) -> None:
        epoch, within = divmod(len(losses), self.epoch_steps)
        if not within % MOST_UNSAVED:
            with replacing(self.checkpoint) as temporary:
                save_file({name: own.cpu().contiguous() for name, own in state.items()}, temporary)
            remove_temporaries(self.checkpoint.parent)
        if not within:
            means = losses[-self.epoch_steps :].mean(0).tolist()
            title = f"Network, epoch {epoch}/{self.config.epochs}"
            logger.info("%s: MMI %.3f, cross-entropy %.3f a frame", title, *means)

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        if self.checkpoint.exists():
            try:
                stored = load_file(self.checkpoint)
            except SafetensorError:
                raise InputError(f"{self.checkpoint}: damaged; delete it to start again") from None
            for name, own in state.items():
                own.copy_(stored[name])
