"""Where work runs: threads and devices. Numba kernels and torch release the interpreter lock."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import NamedTuple, TypeVar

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


class Workers(NamedTuple):
    """Threads that several stages of a pipeline may share. Without a pool, the caller's own."""

    pool: Executor | None = None
    ahead: int = 0

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """In order, and only so many items `ahead`, so that memory does not grow with the job."""
        if not self.pool:
            yield from map(function, items)
            return
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.pool.submit(function, item))
            if len(pending) > self.ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def start_workers(threads: int | None, ahead_each: int = 4) -> Iterator[Workers]:
    """A job that needs torch has imported it by now, and the others are spared its two seconds."""
    threads, torch = threads or core_count(), sys.modules.get("torch")
    with torch_on_one_core() if torch else nullcontext():
        pool = ThreadPoolExecutor(threads, initializer=lambda: torch and torch.set_num_threads(1))
        try:
            yield Workers(pool, ahead_each * threads)
        finally:
            pool.shutdown(cancel_futures=True)


def in_threads(
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Iterator[R]:
    with start_workers(threads) as workers:
        yield from workers.map(function, items)


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Make it when it is first asked for, by one thread, while the others wait."""
    lock, made = threading.Lock(), cache(make)

    def get() -> T:
        with lock:
            return made()

    return get


def check_device(device: str) -> None:
    """Refuse a torch device that this machine lacks."""
    if device == "cpu":
        return
    import torch

    kind, _, number = device.partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f'device "{device}" is not one of cpu, cuda and cuda:N')
    if int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {device}: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs; "
            "it needs an NVIDIA driver and a CUDA build of torch"
        )
