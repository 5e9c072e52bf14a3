"""Where work runs: threads and devices. Numba kernels and torch release the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from asr.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def torch_on_one_core() -> Iterator[None]:
    """Our tensors are too small to split. Sums also come out the same on any number of cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def in_threads(
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    """`map` in order, reading only a few items ahead, so memory does not grow with the job."""
    import torch

    threads = threads or core_count()
    pending: deque[Future[R]] = deque()
    with torch_on_one_core():
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 4 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def check_device(device: str) -> None:
    """Refuse a torch device that this machine lacks."""
    import torch

    kind, _, number = device.partition(":")
    if device != "cpu" and (kind != "cuda" or not (number or "0").isdecimal()):
        raise InputError(f'device "{device}" is not one of cpu, cuda and cuda:N')
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {device}: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs; "
            "it needs an NVIDIA driver and a CUDA build of torch"
        )
