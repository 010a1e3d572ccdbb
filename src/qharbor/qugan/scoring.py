"""The scores of a QuGAN's result, for anyone's graphs."""

from typing import Any

import numpy as np

from qharbor.errors import InputError
from qharbor.options import check_seed
from qharbor.qugan import metrics
from qharbor.qugan.trainer import Stream
from qharbor.routes.datasets import draw_graphs, open_ports
from qharbor.routes.edges import as_graphs, port_count, relabelled
from qharbor.routes.options import HELD_OUT_GRAPHS, TRAINING_GRAPHS, RouteOptions

_FEWEST_GRAPHS = 4


def score(
    graphs: Any, real: Any = None, *, training: Any = None, relabel: bool = True, seed: int = 0
) -> dict[str, float]:
    """Compare generated graphs with real ones, as a run's result does.

    Args:
        graphs: An array or a tensor (count, edges), with each graph's upper triangle row by row, in any unit. Each
            graph is scaled to sum to 1. A run's result rests on 20,000.
        real: Real graphs that the generator never saw. Default: 20,000 new draws of the world's ports.
        training: The graphs that it was trained on. Where neither this nor `real` is given, they are taken to be
            `routes.sample(ports, 50_000)`, which a default run trains on.
        relabel: Whether the order of the ports means nothing. If so, each graph's ports are put in a random order.
        seed: The seed of the new draws and of those orders.

    Returns:
        `valid`, the share of graphs with positive edges that obey the triangle inequality. `std` and `real_std`, the
        standard deviation of the pooled edges. `w1` and `js`, the Wasserstein and Jensen-Shannon distances between the
        pooled edges. `c2st`, a classifier's accuracy at telling the two sets apart, where 0.5 is perfect. `collapsed`,
        whether the graphs hardly vary. With training graphs, also `nearest` and `real_nearest`, the median distance to
        the nearest of those: far below the real graphs' own, it means memorising.

    Example:
        >>> scores = score(qharbor.routes.sample(ports=4, count=2000, seed=1))
        >>> scores["valid"], scores["c2st"] < 0.55
        (1.0, True)
    """
    rng = np.random.default_rng([check_seed(seed), Stream.SCORING])
    generated = as_graphs(graphs, "graphs", fewest=_FEWEST_GRAPHS)
    if real is None:
        pool = open_ports(RouteOptions(ports=port_count(generated)))
        real = draw_graphs(pool, HELD_OUT_GRAPHS, rng)
        if training is None:
            training = draw_graphs(pool, TRAINING_GRAPHS, np.random.default_rng(0))
    held_out = _like(generated, real, "real")
    known = None if training is None else _like(generated, training, "training")
    # Some scores read the first rows alone, and a caller's rows may be sorted.
    generated, held_out = rng.permutation(generated), rng.permutation(held_out)
    if relabel:
        generated = relabelled(generated, rng)
        held_out = relabelled(held_out, rng)
    reference = metrics.real_scores(held_out, known, relabel)
    return metrics.scores(generated, held_out, known, relabel) | metrics.as_reference(reference)


def _like(generated: np.ndarray, others: Any, name: str) -> np.ndarray:
    checked = as_graphs(others, name, fewest=_FEWEST_GRAPHS)
    if checked.shape[1] != generated.shape[1]:
        raise InputError(f"`graphs` has {generated.shape[1]} edges in each graph, and `{name}` has {checked.shape[1]}.")
    return checked
