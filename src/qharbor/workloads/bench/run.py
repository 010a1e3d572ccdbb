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

from qharbor.bench.records import FORMAT
from qharbor.bench.verdict import summarise
from qharbor.devices.device import Device
from qharbor.devices.ledger import Ledger
from qharbor.devices.opening import open_device
from qharbor.errors import Stopped
from qharbor.files import plain
from qharbor.runtime.context import JobContext
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.interrupts import interrupts_restored
from qharbor.runtime.job import Job
from qharbor.runtime.pages.page import Page
from qharbor.runtime.registry import find_job
from qharbor.runtime.settings import JobSettings
from qharbor.workloads.bench.settings import Bench
from qharbor.workloads.bench.suite import Case, read_cases

_SHOWN_KEYS = ("name", "device", "seed", "status", "quality", "controls", "seconds", "circuits", "cost")


class SuiteRunner:
    """A step is a case, so that a killed suite goes on from the case that it was in."""

    def __init__(self, settings: Bench, context: JobContext) -> None:
        self.cases = list(read_cases(settings.cases))
        self.rows: list[dict[str, Any]] = []
        self._context = context

    def step(self, index: int) -> Mapping[str, float]:
        case, settings = self.cases[index]
        row = plain(measure(case, settings, self._context.ledger))
        self._context.say(f"{case.name} on {row['device']}, seed {settings.seed}: {row.get('reason') or row['status']}")
        self.rows.append(row)
        return {}

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"rows": np.frombuffer(json.dumps(self.rows).encode(), np.uint8)}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        self.rows = json.loads(state["rows"].tobytes())


def run(settings: Bench, context: JobContext) -> dict[str, Any]:
    runner = SuiteRunner(settings, context)
    context.train(runner, len(runner.cases), "Cases")
    record = _record(runner.rows, settings, RunFolder(context.dir))
    failed = [row for row in runner.rows if row["status"] == "failed"]
    _write_page(context.page, record, failed)
    return {"cases": len(runner.rows), "failed_cases": len(failed), "record": record}


def measure(case: Case, settings: JobSettings, ledger: Ledger) -> dict[str, Any]:
    """Run a case on the suite's ledger. Its failure is a result like any other."""
    device = open_device(settings.device, noise=settings.noise, ledger=ledger)
    job = find_job(case.job)
    usage_before = ledger.total
    started = time.monotonic()
    try:
        with interrupts_restored():
            outcome = _run_case(job, settings, device)
    except Stopped:
        raise
    except Exception as error:
        traceback.print_exception(error)
        outcome = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
    return {
        "name": case.name,
        "job": case.job,
        "definition": case.definition,
        "device": device.spec.name,
        "seed": settings.seed,
        **outcome,
        "seconds": time.monotonic() - started,
        **asdict(ledger.total - usage_before),
    }


def _run_case(job: Job, settings: JobSettings, device: Device) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        context = JobContext(Path(scratch), device)
        result = job.run(settings, context)
    if context.stopped:
        raise Stopped(context.stopped)
    return {
        "status": "completed",
        "data": context.data,
        "quality": {key: result[key] for key in job.quality if result.get(key) is not None},
        "controls": result.get("controls", {}) | {key: result[key] for key in job.controls if key in result},
    }


def _record(rows: list[dict[str, Any]], settings: Bench, folder: RunFolder) -> dict[str, Any]:
    manifest = folder.manifest
    now = datetime.now(UTC)
    jobs = map(find_job, dict.fromkeys(row["job"] for row in rows))
    return {
        "format": FORMAT,
        "id": f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}",
        "time": now.isoformat(timespec="seconds"),
        "run": manifest.name,
        "suite": Path(settings.suite).stem,
        "instance": manifest.instance,
        "versions": manifest.versions,
        "tolerances": {job.name: {key: asdict(each) for key, each in job.quality.items()} for job in jobs},
        "cases": rows,
    }


def _write_page(page: Page, record: Mapping[str, Any], failed: list[dict[str, Any]]) -> None:
    for row in failed:
        page.text(f"{row['name']} failed on {row['device']}, seed {row['seed']}. {row['reason']}")
    summaries = [
        {"case": series.name, "device": series.device, **values} for series, values in summarise(record).items()
    ]
    page.table("cases", summaries, "Quality is the median over seeds, and seconds those of the fastest seed.")
    seeds = [{key: row.get(key) for key in _SHOWN_KEYS} for row in record["cases"]]
    page.table("seeds", seeds, "Each seed, with its controls.")
