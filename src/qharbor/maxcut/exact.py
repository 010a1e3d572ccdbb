"""The largest cut of small graphs, by enumerating every cut as a matrix product in float64."""

import numpy as np

_BLOCK = 2**17  # cuts evaluated at a time, which stay in the cache


def spins_of(cuts: np.ndarray, nodes: int) -> np.ndarray:
    """(..., nodes) spins of +1 and -1, from cuts whose bit u is the side of node u."""
    return 1.0 - 2 * (cuts[..., None] >> np.arange(nodes) & 1)


def enumerate_cuts(weights: np.ndarray) -> np.ndarray:
    """The best cut of each of (graphs, nodes, nodes), with the last node on side 0.

    The largest cut has the least E = sum over u < v of w_uv s_u s_v. With the nodes in a low and a high part,
    E = E_low + E_high + s_high W s_low = (s_high W, E_high, 1) . (s_low, 1, E_low).
    """
    nodes = weights.shape[1]
    split = min(nodes // 2, 13)
    low = spins_of(np.arange(1 << split), split)
    high = spins_of(np.arange(1 << nodes - split - 1), nodes - split)
    columns = np.ones((split + 2, len(low)))
    rows = np.ones((len(high), split + 2))
    columns[:split] = low.T
    step = _BLOCK >> split
    cuts = np.empty(len(weights), np.int64)
    for graph, matrix in enumerate(weights):
        columns[-1] = np.vecdot(low @ matrix[:split, :split], low) / 2
        fields = high @ matrix[split:]
        rows[:, :split] = fields[:, :split]
        rows[:, split] = np.vecdot(fields[:, split:], high) / 2
        least = np.inf
        for start in range(0, len(rows), step):
            energies = (rows[start : start + step] @ columns).ravel()
            at = energies.argmin()
            if energies[at] < least:
                least = energies[at]
                cuts[graph] = (start << split) + at
    return cuts
