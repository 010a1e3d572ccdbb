"""The memory that a simulation takes, and whether this machine has it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qharbor.errors import InputError

GPU_FROM_QUBITS = 24
"""Below this the CPU's kernels finish before torch is imported."""

_ALWAYS_FITS_BYTES = 2**25
_USABLE_SHARE = 0.9  # Sampling adds a sixteenth.
_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class StateMemory:
    """What a simulator holds for a state of `qubits`: 2^qubits amplitudes, or 4^qubits in a density matrix."""

    qubits: int
    bytes_per_amplitude: int
    density_matrix: bool = False
    gpu_bytes_per_amplitude: int | None = None
    """For a simulator that moves to a CUDA device where one has room."""

    @property
    def bytes(self) -> int:
        return self.bytes_per_amplitude << (self._bits_per_qubit * self.qubits)

    @property
    def _bits_per_qubit(self) -> int:
        return 2 if self.density_matrix else 1

    def goes_to_gpu(self) -> bool:
        if self.gpu_bytes_per_amplitude is None or self.qubits < GPU_FROM_QUBITS:
            return False
        return self.gpu_bytes_per_amplitude << self.qubits <= free_gpu_bytes()

    def check(self, remedy: str = "Use fewer.") -> None:
        """Refuse a state that will not fit, before anything is allocated."""
        if self.bytes <= _ALWAYS_FITS_BYTES or self.goes_to_gpu():
            return
        free = int(_USABLE_SHARE * available_bytes())
        if self.bytes > free:
            most_qubits = ((free // self.bytes_per_amplitude).bit_length() - 1) // self._bits_per_qubit
            raise InputError(
                f"Simulating {self.qubits:,} qubits takes 2^{self.bytes.bit_length() - 1} bytes, and "
                f"{free / 1e9:.1f} GB can be had: enough for {most_qubits} qubits. {remedy}"
            )


def available_bytes() -> int:
    """The least of the machine's free memory, a container's limit and the process's own (`ulimit -v`)."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    for text in (path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()):
        if text.isdecimal():
            limits.append(int(text) - used.rss)
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(address_space - used.vms)
    return min(limits)


@cache
def free_gpu_bytes() -> int:
    """The free memory of the CUDA device, or 0. Torch takes seconds to import, so the driver is looked for first."""
    from ctypes.util import find_library

    if not (find_library("cuda") or find_library("nvcuda")):
        return 0
    import torch

    return torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else 0
