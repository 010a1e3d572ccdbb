"""Slow, plain references for QAOA and MaxCut, which share no code with the package."""

import numpy as np


def signed_graph(nodes, seed, density=0.7):
    """Random signed weights, so that no symmetry hides a wrong bit order or sign."""
    rng = np.random.default_rng([nodes, seed])
    upper = np.triu(rng.normal(size=(nodes, nodes)) * (rng.random((nodes, nodes)) < density), 1)
    return upper + upper.T


def cut_value(weights, sides):
    sides = np.asarray(sides)
    return (weights * (sides[:, None] != sides)).sum() / 2


def all_cuts(weights):
    """The value of every cut x, where bit u of x is the side of node u."""
    sides = np.arange(2 ** len(weights))[:, None] >> np.arange(len(weights)) & 1
    return ((sides @ weights) * (1 - sides)).sum(axis=1)


def probabilities(weights, gammas, betas):
    cuts = all_cuts(weights)
    state = np.full(len(cuts), len(cuts) ** -0.5, complex)
    for gamma, beta in zip(gammas, betas, strict=True):
        state *= np.exp(-1j * gamma * cuts)
        for qubit in range(len(weights)):
            state = np.cos(beta) * state - 1j * np.sin(beta) * state[np.arange(len(cuts)) ^ 1 << qubit]
    return abs(state) ** 2


def distance_to(expected, samples):
    """The total variation distance of sampled cuts from a distribution, with a cut and its complement as one."""
    seen = np.bincount(samples, minlength=len(expected)) / len(samples)
    return abs((seen + seen[::-1]) / 2 - expected).sum() / 2


def one_layer_energy(weights, gamma, beta):
    """The closed form of Ozaeta, van Dam and McMahon, in float64."""
    total = 0.0
    for u, v in np.argwhere(np.triu(weights)):
        of_u, of_v = gamma * np.delete(weights[[u, v]], [u, v], axis=1)
        single = np.sin(4 * beta) * np.sin(gamma * weights[u, v]) * (np.cos(of_u).prod() + np.cos(of_v).prod())
        double = np.sin(2 * beta) ** 2 * (np.cos(of_u + of_v).prod() - np.cos(of_u - of_v).prod())
        total += weights[u, v] * (2 + single + double) / 4
    return total
