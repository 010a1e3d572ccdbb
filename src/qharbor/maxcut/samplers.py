"""Solvers of small dense subproblems, all of one shape: (graphs, nodes, nodes) weights in, a cut for each out.

A cut is an int64 whose bit u is the side of node u.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from qharbor.devices.device import Device
from qharbor.errors import InputError
from qharbor.maxcut import blog_post
from qharbor.maxcut.exact import enumerate_cuts
from qharbor.maxcut.method import Method
from qharbor.sim.lanes import WIDTH, load, splat, store
from qharbor.sim.qaoa.angles import best_angles
from qharbor.sim.qaoa.simulator import largest_weight
from qharbor.sim.threads import spread

CutSampler = Callable[[np.ndarray, int, np.random.Generator], Any]
"""A user's sampler: (weights, shots, rng) -> sides of 0 and 1, of shape (subproblems, samples, nodes)."""

SubproblemSolver = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""(weights, rng) -> one cut for each subproblem."""

_SAMPLES_AT_ONCE = 2**18  # It bounds the memory, where splitting a batch costs no extra task.


def subproblem_solver(method: Method, device: Device, sampler: CutSampler | None = None) -> SubproblemSolver:
    """Enumeration; or samples, from the user's `sampler` or else the method's own, of which one is picked."""
    if method.solver == "exact":
        return lambda weights, _: enumerate_cuts(weights)
    if sampler:
        draw = partial(_users_samples, sampler, method.shots)
    elif method.solver == "random":
        draw = partial(_random_samples, method.shots)
    else:
        draw = partial(_qaoa_samples, method, device)
    may_split = sampler is None and (device.spec.fast or method.solver == "random")

    def solve_batch(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        samples = draw(weights, rng)
        if method.pick == "best":
            return best_sample(weights, samples)
        return blog_post.most_frequent(samples, weights.shape[1])

    def solve_in_batches(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scaled = weights / largest_weight(weights)
        size = max(1, _SAMPLES_AT_ONCE // method.shots) if may_split else len(scaled)
        return np.concatenate([solve_batch(scaled[start : start + size], rng) for start in range(0, len(scaled), size)])

    return solve_in_batches


def _qaoa_samples(method: Method, device: Device, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if method.angles == "adagrad":
        gammas, betas = blog_post.adagrad_angles(weights, method, device, rng)
    else:
        gammas, betas = best_angles(weights, method.layers)
    return device.sample_qaoa(weights, gammas, betas, method.shots, rng)


def _random_samples(shots: int, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(1 << weights.shape[1], size=(len(weights), shots))


def _users_samples(sampler: CutSampler, shots: int, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    subproblems, nodes = weights.shape[:2]
    sides = np.asarray(sampler(weights.copy(), shots, rng))
    if sides.ndim != 3 or sides.shape[::2] != (subproblems, nodes) or not sides.size:
        raise InputError(f"`sampler` must give sides of shape ({subproblems}, samples, {nodes}), not {sides.shape}.")
    if not ((sides == 0) | (sides == 1)).all():
        raise InputError("`sampler` must give sides of 0 and 1. For spins of +1 and -1, give (spins < 0).")
    return sides.astype(np.int64) @ (1 << np.arange(nodes))


def best_sample(weights: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The largest cut in each row of `samples`."""
    cuts = np.empty(len(samples), np.int64)
    spread(_best_sample, len(samples), 5e-9 * samples.size, weights.astype(np.float32), samples, cuts)
    return cuts


@njit(cache=True, nogil=True)
def _best_sample(first: int, last: int, weights: np.ndarray, samples: np.ndarray, cuts: np.ndarray) -> None:
    """The largest cut has the least sum of w_uv s_u s_v. Each lane holds one sample; `spins` is (nodes, samples)."""
    nodes = weights.shape[1]
    shots = samples.shape[1]
    block = 16 * WIDTH
    spins = np.zeros((nodes, block), np.float32)
    energies = np.empty(block, np.float32)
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
