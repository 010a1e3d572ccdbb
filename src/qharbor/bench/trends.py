"""A history as rows for the terminal, and as a page."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from qharbor.bench.verdict import Record, Series, regressions, summarise
from qharbor.runs.page import Page, literal

BARS = "▁▂▃▄▅▆▇█"


def latest_regressions(records: Sequence[Record]) -> list[str]:
    """What is wrong in the newest run of each suite on each instance."""
    newest = {(record["suite"], record["instance"]): record for record in records}
    return [sentence for record in newest.values() for sentence in regressions(record, records)]


def _by_series(records: Sequence[Record]) -> dict[Series, dict[str, list[tuple[Record, float]]]]:
    found: dict[Series, dict[str, list[tuple[Record, float]]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        for series, values in summarise(record).items():
            for metric, value in values.items():
                found[series][metric].append((record, value))
    return found


def trend_rows(records: Sequence[Record]) -> list[dict[str, Any]]:
    rows = []
    for series, metrics in _by_series(records).items():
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


def draw_history(records: Sequence[Record], page: Page) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    page.heading("The latest runs")
    for sentence in latest_regressions(records) or ["Nothing has got worse."]:
        page.text(sentence)
    page.table(
        "trends", trend_rows(records), "Quality is the median over seeds, and seconds those of the fastest seed."
    )
    page.heading("Trends")
    for index, (series, metrics) in enumerate(_by_series(records).items()):
        caption = f"{series.name} on {series.device}, {series.instance}. Dotted lines mark changes of version."
        with page.figure(f"series-{index}", caption, (min(10, 3.2 * len(metrics)), 2.3)) as figure:
            for position, (metric, points) in enumerate(metrics.items(), 1):
                axes = figure.add_subplot(1, len(metrics), position, title=literal(metric))
                times: Any = [datetime.fromisoformat(record["time"]) for record, _ in points]
                axes.plot(times, [value for _, value in points], marker=".")
                for time, (record, _), (before, _) in zip(times[1:], points[1:], points, strict=False):
                    if record["versions"] != before["versions"]:
                        axes.axvline(time, color="grey", linestyle=":")
                if metric == "seconds":
                    axes.set_ylim(0, 1.15 * max(value for _, value in points))
                axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
                axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
