"""The processes that torchrun starts. The first runs the recipe, and all the network."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from asr.errors import InputError
from asr.threads import check_device, core_count

PATIENCE = timedelta(days=14)  # the others wait while the first trains the GMM


@dataclass
class Ranks:
    device: str = "cpu"
    threads: int = 1
    rank: int = 0
    count: int = 1
    group: Any = None  # that adds gradients
    is_told: bool = False

    def tell(self, news: Any = None) -> Any:
        """The first one's `news`, for all. It is told once."""
        box = [news]
        if self.count > 1 and not self.is_told:
            distributed.broadcast_object_list(box)
        self.is_told = True
        return box[0]

    def add_up(self, tensor: torch.Tensor) -> None:
        if self.count > 1:
            distributed.all_reduce(tensor, group=self.group)


@contextmanager
def joined(device: str, threads: int | None) -> Iterator[Ranks]:
    """Each takes its share of the machine's cores, and for `cuda` a GPU of its own."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Ranks(device, threads or core_count())
        return
    threads = threads or max(1, core_count() // int(os.environ["LOCAL_WORLD_SIZE"]))
    if ":" in device and int(os.environ["LOCAL_WORLD_SIZE"]) > 1:
        raise InputError(
            "each process needs its own GPU: use --device cuda and CUDA_VISIBLE_DEVICES"
        )
    device = f"cuda:{os.environ['LOCAL_RANK']}" if device == "cuda" else device
    check_device(device)
    distributed.init_process_group("gloo", timeout=PATIENCE)
    group = None
    if device != "cpu":
        torch.cuda.set_device(device)
        group = distributed.new_group(backend="nccl", timeout=PATIENCE)
    yield Ranks(device, threads, distributed.get_rank(), distributed.get_world_size(), group)
    distributed.barrier()  # torchrun gives a node that has finished only five minutes to wait
    distributed.destroy_process_group()
