"""A history as trends, one for each figure of each case."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from qharbor.bench.records import Record
from qharbor.bench.verdict import Series, regressions, summarise

BARS = "▁▂▃▄▅▆▇█"


def latest_regressions(records: Sequence[Record]) -> list[str]:
    """Give a sentence for each thing that failed or got worse in the newest run of each suite on each instance.

    Args:
        records: What `read_history` gives.

    Example:
        >>> latest_regressions([])
        []
    """
    newest = {(record["suite"], record["instance"]): record for record in records}
    return [sentence for record in newest.values() for sentence in regressions(record, records)]


def by_series(records: Sequence[Record]) -> dict[Series, dict[str, list[tuple[Record, float]]]]:
    """Each series' figures, with the record that each value is from."""
    found: dict[Series, dict[str, list[tuple[Record, float]]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        for series, values in summarise(record).items():
            for metric, value in values.items():
                found[series][metric].append((record, value))
    return found


def trend_rows(records: Sequence[Record]) -> list[dict[str, Any]]:
    """Give a row for each figure of each case, with its `first` and `latest` values and its `trend` as small bars.

    Args:
        records: What `read_history` gives.

    Example:
        >>> trend_rows(read_history("history"))[0]["latest"]  # doctest: +SKIP
    """
    rows = []
    for series, metrics in by_series(records).items():
        for metric, points in metrics.items():
            values = [value for _, value in points]
            where = {"case": series.name, "device": series.device, "instance": series.instance, "metric": metric}
            rows.append(
                where | {"runs": len(values), "first": values[0], "latest": values[-1], "trend": _spark(values[-24:])}
            )
    return rows


def _spark(values: Sequence[float]) -> str:
    """Bars over at least a fifth of the largest value, so that small noise looks small."""
    high = max(values)
    span = max(high - min(values), 0.2 * abs(high)) or 1.0
    return "".join(BARS[round((len(BARS) - 1) * (1 - (high - value) / span))] for value in values)
