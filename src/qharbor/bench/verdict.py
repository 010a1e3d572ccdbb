"""Whether a run is worse than those before it. Standard library only, since the stack's handlers ship this file."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import median, stdev
from typing import Any, NamedTuple

from qharbor.bench.records import Record, tolerances_of

FEWEST_BASELINE_RUNS, MOST_BASELINE_RUNS = 3, 10
# The newest records that are read for a verdict: enough to hold ten runs of each of several suites.
COMPARED_RECORDS = 200
DEVIATIONS = 4.0
SLOWDOWN = 1.5
# Below this, a difference in seconds is the scheduler's.
LEAST_SECONDS = 0.05


class Series(NamedTuple):
    """Runs are compared only within one of these. Versions are left out on purpose."""

    name: str
    job: str
    definition: str
    data: tuple[tuple[int, str], ...]
    """Each seed, with the fingerprint of its data."""
    device: str
    instance: str


def summarise(record: Record) -> dict[Series, dict[str, float]]:
    """For each case whose seeds all completed: the median of each quality, and the time of the fastest seed.

    The fastest, because the first pays for imports and compilation, and because other load only ever adds time.
    """
    groups = defaultdict(list)
    for row in record["cases"]:
        groups[row["name"], row["device"]].append(row)
    summaries = {}
    for (name, device), rows in groups.items():
        if all(row["status"] == "completed" for row in rows):
            data = tuple((row["seed"], row["data"]) for row in rows)
            series = Series(name, rows[0]["job"], rows[0]["definition"], data, device, record["instance"])
            shared = [key for key in rows[0]["quality"] if all(row["quality"].get(key) is not None for row in rows)]
            values = {key: median(row["quality"][key] for row in rows) for key in shared}
            summaries[series] = values | {"seconds": min(row["seconds"] for row in rows)}
    return summaries


def regressions(record: Record, history: Sequence[Record]) -> list[str]:
    """A sentence for each case that failed, and each figure that is worse than before `record`."""
    failed = {(row["name"], row["device"]): row["reason"] for row in record["cases"] if row["status"] == "failed"}
    sentences = [f"{name} on {device} failed. {reason}" for (name, device), reason in failed.items()]
    earlier = [(old, summarise(old)) for old in sorted(history, key=lambda old: old["id"]) if old["id"] < record["id"]]
    for series, figures in summarise(record).items():
        baseline = [(old, summary[series]) for old, summary in earlier if series in summary][-MOST_BASELINE_RUNS:]
        for metric, value in figures.items():
            before = [(old, old_figures[metric]) for old, old_figures in baseline if metric in old_figures]
            past = [old_value for _, old_value in before]
            is_worse = partial(_is_worse, metric, tolerances_of(record, series.job).get(metric), past)
            if len(past) >= FEWEST_BASELINE_RUNS and is_worse(value):
                # Against the last run that was still good, so that a repeated alert goes on naming the change.
                last_good = next(old for old, old_value in reversed(before) if not is_worse(old_value))
                sentences.append(
                    f"{series.name} on {series.device}: {metric} is {value:.4g}, against a median of "
                    f"{median(past):.4g} in the last {len(past)} runs. "
                    + _changes(last_good["versions"], record["versions"])
                )
    return sentences


def _is_worse(metric: str, tolerance: Mapping[str, Any] | None, past: Sequence[float], value: float) -> bool:
    usual = median(past)
    if metric == "seconds":
        noise = _spread([math.log(seconds) for seconds in past])
        return value > usual * max(SLOWDOWN, math.exp(DEVIATIONS * noise)) and value - usual > LEAST_SECONDS
    if tolerance is None:
        return False
    loss = usual - value if tolerance["higher_is_better"] else value - usual
    return loss > max(DEVIATIONS * _spread(past), tolerance["relative"] * abs(usual), tolerance["absolute"])


def _spread(values: Sequence[float]) -> float:
    """A standard deviation that one or two bad runs do not inflate."""
    middle = median(values)
    return min(stdev(values), 1.4826 * median(abs(value - middle) for value in values))


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    changed = [
        f"{name} {old.get(name)} to {new.get(name)}" for name in sorted({*old, *new}) if old.get(name) != new.get(name)
    ]
    return f"Versions that changed: {', '.join(changed)}." if changed else "No version changed."
