"""Where torch computes. On a CPU each thread decodes and encodes images of its own, with no threads inside torch."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor, nn

Item = TypeVar("Item")
Result = TypeVar("Result")

ON_GPU = torch.cuda.is_available()
CHUNK = 128 if ON_GPU else 8
"""Tiles that are encoded together: on a CPU, few enough to stay in its cache."""


def compute_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def mixed_precision() -> torch.autocast:
    """For views, on a GPU. bfloat16 has float32's range, so the loss needs no scaling and cannot overflow to NaN."""
    return torch.autocast(compute_device().type, torch.bfloat16, enabled=torch.cuda.is_available())


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, with no gradients, and only a few items ahead of the reader."""
    threads = torch.get_num_threads()
    workers = min(os.cpu_count() or 1, 8) if ON_GPU else threads
    pending: deque[Future[Result]] = deque()
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in items:
                pending.append(pool.submit(torch.no_grad()(work), item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(threads)


def encode(encoder: nn.Module, tiles: Tensor) -> Tensor:
    """Features on the CPU. Every chunk is filled to one size, so a tile's do not depend on the tiles beside it."""
    device = next(encoder.parameters()).device
    features = []
    for chunk in tiles.split(CHUNK):
        full = chunk if len(chunk) == CHUNK else torch.cat([chunk, chunk[:1].expand(CHUNK - len(chunk), -1, -1, -1)])
        features.append(encoder(full.to(device, memory_format=torch.channels_last))[: len(chunk)].cpu())
    return torch.cat(features)
