"""Waiting for a run and printing its result, and `resume`."""

from typing import Any

import qharbor
from qharbor.cli.flags import with_flags
from qharbor.cli.output import Json, print_fields, print_json
from qharbor.errors import InputError, QharborError, Stopped
from qharbor.launch.handle import RunHandle
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify
from qharbor.runtime.folder import REPORT, USAGE_KEYS
from qharbor.runtime.registry import is_follower


def finish(run: RunHandle, *, as_json: bool) -> int:
    """Wait for a run, print its result, and give the exit status."""
    if is_follower(run.folder.job):
        run.wait(quiet=True)
        return 0
    try:
        run.wait()
    except QharborError as error:
        if as_json and not isinstance(error, InputError) and run.folder.status == "failed":
            print_json(run.folder.result())
        raise
    result = run.folder.result()
    print_fields(result if as_json else _summary(run, result), as_json=as_json)
    if result["status"] == "stopped":
        notify(f"{result['reason']} Continue with `qharbor resume {run.path}`, and --max-cost to raise a cap.")
        return Stopped.exit_status
    return 0


def _summary(run: RunHandle, result: dict[str, Any]) -> dict[str, Any]:
    keys = ("status", *run.folder.manifest.headline, *USAGE_KEYS)
    places = {"results": run.path, "figures": run.path / "figures", "report": run.path / REPORT}
    figures = {key: result[key] for key in keys if result.get(key) is not None}
    return figures | {name: path for name, path in places.items() if path.exists()}


@with_flags(Launch=LaunchOptions)
def resume(run: str, /, *, json: Json = False, **given: Any) -> int:
    """Continue a killed, stopped or failed run from its last checkpoint.

    Args:
        run: A run folder, or a cloud job's ARN.
    """
    return finish(qharbor.resume(run, **given), as_json=json)
