"""Several processes that share each batch. The leader (rank 0) alone makes the assignments."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from qharbor.errors import Stopped
from qharbor.swav.compute import compute_device


@dataclass(frozen=True)
class ProcessGroup:
    """With one process, every exchange does nothing."""

    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    @property
    def shard(self) -> slice:
        """This process's share of a batch."""
        return slice(self.rank, None, self.size)

    def barrier(self) -> None:
        self.all_reduce([torch.zeros(1, device=compute_device())])

    def all_reduce(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor with its sum over the processes, in one exchange."""
        if self.size > 1:
            tensors = list(tensors)
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, summed in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(summed.view(tensor.shape))

    def broadcast(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor with the leader's."""
        if self.size > 1:
            for tensor in tensors:
                shared = tensor.to(compute_device()).contiguous()
                distributed.broadcast(shared, 0)
                tensor.copy_(shared)

    def broadcast_number(self, number: int = 0) -> int:
        """The leader's `number`."""
        message = torch.tensor([number])
        self.broadcast([message])
        return int(message)

    def compute_on_leader(self, compute: Callable[[], Tensor], result: Tensor) -> Tensor:
        """Fill `result` with what the leader computes. If a cap or deadline stops it, all of them stop."""
        if self.is_leader:
            try:
                result.copy_(compute())
            except Stopped:
                self.broadcast_number(False)
                raise
        if not self.broadcast_number(True):
            raise Stopped("The leader stopped.")
        self.broadcast([result])
        return result


@contextmanager
def process_group(processes: int) -> Iterator[ProcessGroup]:
    """Join the other processes, if there are any, at the address that torchrun's variables give."""
    if processes == 1:
        yield ProcessGroup()
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
