"""The `bench` job: run each case in turn, and leave one record of them all."""

import json
import tempfile
import time
import traceback
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from qharbor.bench.history import FORMAT
from qharbor.bench.settings import Bench
from qharbor.bench.suite import Case, read_cases
from qharbor.bench.verdict import QUALITY, summarise
from qharbor.catalog import JOBS
from qharbor.devices.device import Device, open_device
from qharbor.errors import Stopped
from qharbor.files import plain
from qharbor.runs.folder import RunFolder
from qharbor.runs.run import Run
from qharbor.runs.settings import JobSettings


class Cases:
    """A step is a case, so that a killed suite goes on from the case that it was in."""

    def __init__(self, settings: Bench, run: Run) -> None:
        self.cases, self.run = list(read_cases(settings.cases)), run
        self.rows: list[dict[str, Any]] = []

    def step(self, index: int) -> Mapping[str, float]:
        case, settings = self.cases[index]
        row = plain(measure(case, settings, self.run))
        self.run.say(f"{case.name} on {row['device']}, seed {settings.seed}: {row.get('reason') or row['status']}")
        self.rows.append(row)
        return {}

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"rows": np.frombuffer(json.dumps(self.rows).encode(), np.uint8)}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        self.rows = json.loads(state["rows"].tobytes())


def measure(case: Case, settings: JobSettings, outer: Run) -> dict[str, Any]:
    """Run a case in a scratch folder, on the suite's ledger. Its failure is a result like any other."""
    device, before = open_device(settings.device, noise=settings.noise, ledger=outer.ledger), outer.ledger.total
    row = {
        "name": case.name,
        "job": case.job,
        "definition": case.definition,
        "device": device.spec.name,
        "seed": settings.seed,
    }
    with tempfile.TemporaryDirectory() as scratch:
        inner, started = Run(Path(scratch), ledger=outer.ledger), time.monotonic()
        try:
            result = JOBS[case.job].load("job:run")(settings, inner, device)
        except Stopped:
            raise
        except Exception as error:
            traceback.print_exception(error)
            row |= {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
        else:
            if inner.stopped:
                raise Stopped(inner.stopped)
            controls = result.get("controls", {}) | {
                key: value for key, value in result.items() if key.endswith("_cut")
            }
            quality = {name: result[name] for name in QUALITY[case.job] if result.get(name) is not None}
            row |= {"status": "completed", "data": inner.data, "quality": quality, "controls": controls}
    return row | {"seconds": time.monotonic() - started} | asdict(outer.ledger.total + before * -1)


def run(settings: Bench, run: Run, device: Device) -> dict[str, Any]:
    cases = Cases(settings, run)
    run.train(cases, len(cases.cases), "Cases")
    manifest, now = RunFolder(run.dir).manifest, datetime.now(UTC)
    record = {
        "format": FORMAT,
        "id": f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}",
        "time": now.isoformat(timespec="seconds"),
        "run": manifest["name"],
        "suite": Path(settings.suite).stem,
        "instance": manifest["instance"],
        "versions": manifest["versions"],
        "cases": cases.rows,
    }
    failed = [row for row in cases.rows if row["status"] == "failed"]
    for row in failed:
        run.page.text(f"{row['name']} failed on {row['device']}, seed {row['seed']}. {row['reason']}")
    summaries = [
        {"case": series.name, "device": series.device, **values} for series, values in summarise(record).items()
    ]
    run.page.table("cases", summaries, "Quality is the median over seeds, and seconds those of the fastest seed.")
    run.page.table("seeds", [_flat(row) for row in cases.rows], "Each seed, with its controls.")
    return {"cases": len(cases.rows), "failed_cases": len(failed), "record": record}


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    keys = ("name", "device", "seed", "status", "quality", "controls", "seconds", "circuits", "cost")
    return {key: row.get(key) for key in keys}
