"""Solvers of small dense subproblems, all of one shape: (graphs, nodes, nodes) weights in, a cut for each out.

A cut is an int64 whose bit u is the side of node u.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit

from qharbor.devices import qaoa
from qharbor.devices.device import Device
from qharbor.maxcut import post
from qharbor.maxcut.exact import enumerate_cuts
from qharbor.maxcut.settings import Method
from qharbor.sim.lanes import WIDTH, load, splat, store
from qharbor.sim.qaoa import largest
from qharbor.sim.qaoa_angles import best_angles
from qharbor.sim.threads import spread

Sampler = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_SAMPLES_AT_ONCE = 2**18  # bounds the memory, where splitting a batch costs no extra task


def sampler_for(method: Method, device: Device) -> Sampler:
    if method.solver == "exact":
        return lambda weights, _: enumerate_cuts(weights)
    return partial(_sampled_cuts, method, device)


def _sampled_cuts(method: Method, device: Device, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    units = weights / largest(weights)
    most = max(1, _SAMPLES_AT_ONCE // method.shots)
    if len(units) > most and (device.spec.fast or method.solver == "random"):
        parts = (units[start : start + most] for start in range(0, len(units), most))
        return np.concatenate([_sampled_cuts(method, device, part, rng) for part in parts])
    if method.solver == "random":
        samples = rng.integers(1 << weights.shape[1], size=(len(weights), method.shots))
    elif method.angles == "adagrad":
        samples = qaoa.sample(device, units, *post.adagrad_angles(units, method, device, rng), method.shots, rng)
    else:
        samples = qaoa.sample(device, units, *best_angles(units, method.layers), method.shots, rng)
    return best_sample(units, samples) if method.pick == "best" else post.most_frequent(samples, weights.shape[1])


def best_sample(weights: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The largest cut in each row of `samples`."""
    cuts = np.empty(len(samples), np.int64)
    spread(_best_sample, len(samples), 5e-9 * samples.size, weights.astype(np.float32), samples, cuts)
    return cuts


@njit(cache=True, nogil=True)
def _best_sample(first: int, last: int, weights: np.ndarray, samples: np.ndarray, cuts: np.ndarray) -> None:
    """The largest cut has the least sum of w_uv s_u s_v. Each lane holds one sample; `spins` is (nodes, samples)."""
    nodes, shots, block = weights.shape[1], samples.shape[1], 16 * WIDTH
    spins, energies = np.zeros((nodes, block), np.float32), np.empty(block, np.float32)
    for graph in range(first, last):
        least = np.inf
        for start in range(0, shots, block):
            part = samples[graph, start : start + block]
            for u in range(nodes):
                for shot in range(len(part)):
                    spins[u, shot] = -1 if part[shot] >> u & 1 else 1
            for at in range(0, len(part), 2 * WIDTH):
                low = high = splat(0)
                for u in range(1, nodes):
                    low_field = high_field = splat(0)
                    for v in range(u):
                        low_field += weights[graph, u, v] * load(spins, v * block + at)
                        high_field += weights[graph, u, v] * load(spins, v * block + at + WIDTH)
                    low += low_field * load(spins, u * block + at)
                    high += high_field * load(spins, u * block + at + WIDTH)
                store(energies, at, low)
                store(energies, at + WIDTH, high)
            for shot in range(len(part)):
                if energies[shot] < least:
                    least, cuts[graph] = energies[shot], part[shot]
