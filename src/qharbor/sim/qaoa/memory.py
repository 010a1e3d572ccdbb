"""The memory that simulated QAOA takes. Estimates read this, so it imports no kernel."""

from qharbor.sim.memory import StateMemory

# An amplitude takes 8 bytes, and only half of them are kept, since a cut equals its complement.
_STATE_BYTES = 4
# The states' worth of memory that a gradient takes in torch.
_GPU_STATES = 6


def qaoa_memory(nodes: int, *, gradient: bool = False) -> StateMemory:
    """The adjoint gradient keeps a second state."""
    states = 2 if gradient else 1
    return StateMemory(nodes, states * _STATE_BYTES, gpu_bytes_per_amplitude=_GPU_STATES * _STATE_BYTES)
