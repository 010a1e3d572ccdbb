"""`qharbor report`."""

from pathlib import Path

import qharbor


def report(runs: list[Path], /, *, out: Path | None = None) -> None:
    """Write one HTML page on one run, or a comparison of several.

    Args:
        runs: Run folders, or folders that hold them.
        out: The page. Default: in the run folder for one run, and report.html for several.
    """
    print(qharbor.report.report(runs, out))
