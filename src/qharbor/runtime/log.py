"""The lines that a job prints. Its log is the only channel to whoever watches, here or in the cloud."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import TypeVar

T = TypeVar("T")

NOTE = "Note - "
PROGRESS = re.compile(r"Progress - (?P<label>.*): (?P<done>\d+)/(?P<total>\d+)")
FAILURE = "Failure - "
METRICS = "Metrics - "


def say(text: str) -> None:
    """Tell the user something from inside a job."""
    print(NOTE + " ".join(text.splitlines()), flush=True)


def log_metrics(step: int, metrics: Mapping[str, float]) -> None:
    """Print metrics as Braket's `log_metric` does."""
    values = "".join(f" {name}={value};" for name, value in metrics.items())
    print(f"{METRICS}timestamp={time.time()};{values} iteration_number={step};", flush=True)


def metrics_in(log: Iterable[str]) -> list[dict[str, float]]:
    """The rows of metrics in a log's lines. A step that was repeated after a resume counts once."""
    rows = {}
    for line in log:
        if match := re.fullmatch(rf"{METRICS}timestamp=[^;]+;(.*) iteration_number=(\d+);", line.strip()):
            values = {name: float(value) for name, value in re.findall(r"(\w+)=([^;]+);", match[1])}
            rows[int(match[2])] = {"step": int(match[2]), **values}
    return list(rows.values())


def track(items: Iterable[T], label: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yield `items`, and print the progress a few times a second, in at most about 100 lines."""
    if total is None:
        total = len(items) if isinstance(items, Sized) else 0
    printed_at, printed = time.monotonic(), done
    print(f"Progress - {label}: {done}/{total}", flush=True)
    for item in items:
        yield item
        done += 1
        if done == total or (time.monotonic() - printed_at > 0.2 and 100 * (done - printed) >= total):
            printed_at, printed = time.monotonic(), done
            print(f"Progress - {label}: {done}/{total}", flush=True)
