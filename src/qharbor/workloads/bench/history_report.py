"""A history as a page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from qharbor.bench.records import Record
from qharbor.bench.trends import by_series, latest_regressions, trend_rows
from qharbor.runtime.pages.page import Page, literal


def draw_history(records: Sequence[Record], page: Page) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    page.heading("The latest runs")
    for sentence in latest_regressions(records) or ["Nothing has got worse."]:
        page.text(sentence)
    page.table(
        "trends", trend_rows(records), "Quality is the median over seeds, and seconds those of the fastest seed."
    )
    page.heading("Trends")
    for index, (series, metrics) in enumerate(by_series(records).items()):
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
