"""What several reports draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_FEW_POINTS = 30


def plot_median_and_range(axes: Any, x: Sequence[float], samples: Sequence[Sequence[float]], **style: Any) -> Any:
    """Draw the median of the samples at each x as a line, in a band from the lowest to the highest. Gives the line."""
    low, middle, high = np.array([np.percentile(values, (0, 50, 100)) for values in samples]).T
    [line] = axes.plot(x, middle, **{"linewidth": 1.2, "marker": "." if len(x) < _FEW_POINTS else "", **style})
    if len(x) == 1:  # A band needs two points.
        axes.vlines(x, low, high, color=line.get_color(), alpha=0.3, linewidth=4)
    else:
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    return line
