"""Good QAOA angles for a batch of graphs: from a closed form for one layer, and grown from there for more."""

import math
from typing import Any

import numpy as np
from numba import njit

from qharbor.sim.lanes import WIDTH, load, sincos, splat, sqrt, store
from qharbor.sim.qaoa.simulator import energy_and_gradient, largest_weight
from qharbor.sim.threads import spread

# In units of 1 / `_typical_field`. The optimum is near 1 for random signs, lower for dense positive graphs, and
# higher for stars.
_GAMMA_GRID = np.geomspace(0.15, 8, WIDTH).astype(np.float32)
_ITERATIONS = 12


@njit(cache=True, nogil=True)
def _typical_field(weights: np.ndarray) -> float:
    """The root of a node's sum of squared weights, in a mean in which weak and isolated nodes count for little."""
    total = squares = 0.0
    for u in range(len(weights)):
        strength = 0.0
        for v in range(len(weights)):
            strength += weights[u, v] * weights[u, v]
        total = total + strength
        squares = squares + strength * strength
    return math.sqrt(squares / total) if total else 1.0


@njit(cache=True)
def _closed_form(weights: np.ndarray, gammas: Any, trig: np.ndarray, out: np.ndarray) -> None:
    """For 16 gammas: out = (A, B, best gain over beta), where the cut is half the weight + A sin 4b + B sin^2 2b.

    With products over the nodes k other than u and v (Ozaeta, van Dam and McMahon, arXiv:2012.03421), edge uv adds
    (w / 4) sin(g w) [prod cos(g w_uk) + prod cos(g w_vk)] to A, and
    (w / 4) [prod cos(g (w_uk + w_vk)) - prod cos(g (w_uk - w_vk))] to B.
    `trig` is (nodes, nodes, 2, 16): the cosines and the sines of gamma w.
    """
    nodes = len(weights)
    for u in range(nodes):
        for v in range(u):
            sine, cosine = sincos(gammas * weights[u, v])
            for at in (2 * WIDTH * (u * nodes + v), 2 * WIDTH * (v * nodes + u)):
                store(trig, at, cosine)
                store(trig, at + WIDTH, sine)
    a = b = splat(0)
    for u in range(nodes):
        for v in range(u):
            if weights[u, v] == 0:
                continue
            of_u = of_v = of_sum = of_difference = splat(1)
            for k in range(nodes):
                if k != u and k != v:
                    at_u = 2 * WIDTH * (u * nodes + k)
                    at_v = 2 * WIDTH * (v * nodes + k)
                    cos_u, cos_v = load(trig, at_u), load(trig, at_v)
                    cosines = cos_u * cos_v
                    sines = load(trig, at_u + WIDTH) * load(trig, at_v + WIDTH)
                    of_u, of_v = of_u * cos_u, of_v * cos_v
                    of_sum = of_sum * (cosines - sines)
                    of_difference = of_difference * (cosines + sines)
            a += weights[u, v] / 4 * load(trig, 2 * WIDTH * (u * nodes + v) + WIDTH) * (of_u + of_v)
            b += weights[u, v] / 4 * (of_sum - of_difference)
    store(out, 0, a)
    store(out, WIDTH, b)
    store(out, 2 * WIDTH, b / 2 + sqrt(a * a + b * b / 4))


@njit(cache=True, nogil=True)
def _first_optimum(first: int, last: int, weights: np.ndarray, angles: np.ndarray) -> None:
    """angles[:, graph] = (gamma, beta) at the first maximum in gamma: on a wide grid, then on a fine one about it."""
    nodes = weights.shape[1]
    trig = np.empty((nodes, nodes, 2, WIDTH), np.float32)
    grid = np.empty(WIDTH, np.float32)
    terms = np.empty((3, WIDTH), np.float32)
    for graph in range(first, last):
        store(grid, 0, load(_GAMMA_GRID, 0) / _typical_field(weights[graph]))
        for fine in range(2):
            _closed_form(weights[graph], load(grid, 0), trig, terms)
            peak = 0
            while peak + 1 < WIDTH and terms[2, peak + 1] > terms[2, peak]:
                peak += 1
            if fine:
                angles[0, graph] = grid[peak]
                angles[1, graph] = math.atan2(terms[0, peak], -terms[1, peak] / 2) / 4
            else:
                low = grid[peak - 1] if peak else grid[0] / 8
                high = grid[min(peak + 1, WIDTH - 1)]
                for lane in range(WIDTH):
                    grid[lane] = low + (high - low) * lane / (WIDTH - 1)


def _deepen(weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray) -> np.ndarray:
    """(gammas, betas) with one more layer: the schedule stretched (Zhou et al., arXiv:1812.01041), then L-BFGS."""
    from scipy.optimize import minimize

    field, layers = _typical_field(weights), len(gammas)
    size = field * len(weights) / 2  # brings the curvature near 1, which is L-BFGS's first guess

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        energy, by_gamma, by_beta = energy_and_gradient(weights, flat[: layers + 1] / field, flat[layers + 1 :] / 2)
        return (weights.sum() / 4 - energy) / size, -np.concatenate([by_gamma / field, by_beta / 2]) / size

    shares = np.arange(layers + 1) / layers
    start = [shares * np.append(0, old) + (1 - shares) * np.append(old, 0) for old in (gammas * field, betas * 2)]
    options = {"maxiter": _ITERATIONS, "ftol": 1e-4}
    found = minimize(loss, np.concatenate(start), jac=True, method="L-BFGS-B", options=options).x
    return found.reshape(2, -1) / [[field], [2]]


def best_angles(weights: np.ndarray, layers: int) -> tuple[np.ndarray, np.ndarray]:
    """The gammas and the betas, each (graphs, layers), that give a high expected cut on (graphs, nodes, nodes)."""
    graphs, nodes = weights.shape[:2]
    scales = largest_weight(weights)
    units, angles = weights / scales, np.empty((2, graphs))
    spread(_first_optimum, graphs, 1e-9 * graphs * nodes**3, units, angles)
    gammas, betas = angles[..., None]
    for _ in range(1, layers):
        gammas, betas = np.stack([_deepen(*problem) for problem in zip(units, gammas, betas, strict=True)], axis=1)
    return gammas / scales[:, 0], betas
