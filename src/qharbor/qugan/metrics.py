"""How close generated graphs are to real ones. All graphs are normalised, of shape (rows, edges)."""

import numpy as np
from threadpoolctl import threadpool_limits

from qharbor.routes.edges import is_valid, normalised

C2ST_GRAPHS = 5_000
_NEAREST_QUERIES = 2_000
_BINS = 50
# A generator whose graphs differ from one another by less than this share of what real ones do has collapsed.
# The paper's circuits have about 0.25 before training, where every graph is valid, and some seeds fall back to that.
COLLAPSED_BELOW = 0.4


def wasserstein(graphs: np.ndarray, real: np.ndarray) -> float:
    """W1 between the pooled edges: the area between their quantile functions."""
    if graphs.size == real.size:  # After every epoch, where SciPy's general method would take a tenth of the run.
        return float(np.abs(np.sort(graphs, axis=None) - np.sort(real, axis=None)).mean(dtype=float))
    from scipy.stats import wasserstein_distance

    return float(wasserstein_distance(graphs.ravel(), real.ravel()))


def jensen_shannon(graphs: np.ndarray, real: np.ndarray) -> float:
    """The distance (base 2, so at most 1) between histograms of the pooled edges."""
    from scipy.spatial.distance import jensenshannon

    bounds = float(min(0, graphs.min(), real.min())), float(max(graphs.max(), real.max()))
    return float(jensenshannon(*(np.histogram(edges, _BINS, bounds)[0] for edges in (graphs, real)), base=2))


def c2st(graphs: np.ndarray, real: np.ndarray) -> float:
    """The two-fold accuracy of gradient-boosted trees at telling the two sets apart. 0.5 is perfect."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    count = min(len(graphs), len(real), C2ST_GRAPHS)
    # With the default leaf size, a small set could not be split at all, and would score a perfect 0.5.
    classifier = HistGradientBoostingClassifier(min_samples_leaf=min(20, max(1, count // 5)), random_state=0)
    both = np.concatenate([graphs[:count], real[:count]])
    is_real = np.repeat([0, 1], count)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    with threadpool_limits(1):  # trees this small gain nothing from threads, which crawl on a busy machine
        return float(cross_val_score(classifier, both, is_real, cv=folds).mean())


def nearest_training(graphs: np.ndarray, training: np.ndarray, relabel: bool) -> float:
    """The median Euclidean distance to the nearest training graph. With `relabel`, edges are sorted first.

    Sorting keeps a copy from hiding behind another order of its ports.
    """
    from sklearn.neighbors import NearestNeighbors

    queries = graphs[:_NEAREST_QUERIES]
    if relabel:
        queries, training = np.sort(queries, axis=1), np.sort(training, axis=1)
    distances, _ = NearestNeighbors(n_neighbors=1).fit(training).kneighbors(queries)
    return float(np.median(distances))


def variety(graphs: np.ndarray) -> float:
    """How much graphs differ from one another, whatever the order of their ports. `std` is high for a constant too."""
    return float(np.sort(graphs, axis=1).std(axis=0, dtype=float).mean())


def quick_scores(graphs: np.ndarray, real: np.ndarray) -> dict[str, float]:
    return {"valid": float(is_valid(graphs).mean()), "std": float(graphs.std()), "w1": wasserstein(graphs, real)}


def scores(graphs: np.ndarray, held_out: np.ndarray, training: np.ndarray | None, relabel: bool) -> dict[str, float]:
    return {
        **quick_scores(graphs, held_out),
        "js": jensen_shannon(graphs, held_out),
        "c2st": c2st(graphs, held_out),
        **_memorising(graphs, training, relabel),
        "collapsed": variety(graphs) < COLLAPSED_BELOW * variety(held_out),
    }


def real_scores(held_out: np.ndarray, training: np.ndarray | None, relabel: bool) -> dict[str, float]:
    """What a perfect generator would score."""
    own = {"valid": float(is_valid(held_out).mean()), "std": float(held_out.std())}
    return own | _memorising(held_out, training, relabel)


def as_reference(real: dict[str, float]) -> dict[str, float]:
    """The keys under which a result holds `real_scores`."""
    return {f"real_{name}": real[name] for name in ("std", "nearest") if name in real}


def _memorising(graphs: np.ndarray, training: np.ndarray | None, relabel: bool) -> dict[str, float]:
    return {} if training is None else {"nearest": nearest_training(graphs, training, relabel)}


def kde_baseline(training: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The paper's baseline: each edge drawn by itself from a Gaussian KDE of the pooled edges, with Scott's width."""
    shape = (count, training.shape[1])
    width = training.std() * training.size**-0.2
    return normalised(np.abs(rng.choice(training.ravel(), shape) + rng.normal(0, width, shape)))
