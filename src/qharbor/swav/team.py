"""The processes that torchrun starts. The leader (rank 0) alone uses the device and writes the run folder."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from qharbor.errors import Stopped
from qharbor.swav.model import compute_device


@dataclass(frozen=True)
class Team:
    """With one process, sharing does nothing."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def part(self) -> slice:
        """This process's share of a batch."""
        return slice(self.rank, None, self.size)

    def add_up(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor with its sum over the processes, in one exchange."""
        if self.size > 1:
            tensors = list(tensors)
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, summed in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(summed.view(tensor.shape))

    def copy_leader(self, tensors: Iterable[Tensor]) -> None:
        if self.size > 1:
            for tensor in tensors:
                shared = tensor.to(compute_device()).contiguous()
                distributed.broadcast(shared, 0)
                tensor.copy_(shared)

    def leader_says(self, number: int = 0) -> int:
        message = torch.tensor([number])
        self.copy_leader([message])
        return int(message)

    def leader_computes(self, compute: Callable[[], Tensor], result: Tensor) -> Tensor:
        """Fill `result` with what the leader computes. If a cap or deadline stops it, all of them stop."""
        if self.leads:
            try:
                result.copy_(compute())
            except Stopped:
                self.leader_says(0)
                raise
        if not self.leader_says(1):
            raise Stopped("The leader stopped.")
        self.copy_leader([result])
        return result


@contextmanager
def joined() -> Iterator[Team]:
    """Join the other processes, if `WORLD_SIZE` says that there are any."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team()
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
