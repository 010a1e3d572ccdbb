"""One report on any number of runs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from qharbor.bench.trends import draw_history
from qharbor.bench.verdict import Record
from qharbor.errors import InputError
from qharbor.report.compare import compare
from qharbor.report.html import write_page, write_report
from qharbor.runs.folder import MANIFEST, RunFolder
from qharbor.runs.page import Page


def report(runs: Sequence[Path | str], out: Path | str | None = None) -> Path:
    """Write one HTML page on run folders, or on folders that hold them, and give its path.

    One run's page goes into its folder unless `out` is given. Figures and tables go into `<out's stem>-files`.
    """
    folders = [folder for path in dict.fromkeys(map(Path, runs)) for folder in _run_folders(path)]
    if not folders:
        raise InputError("Name at least one run folder.")
    if len(folders) == 1 and out is None:
        return write_report(folders[0])
    target, beside = _places(out or "report.html")
    if len(folders) == 1:
        for kind in ("figures", "tables"):
            if (folders[0].path / kind).exists():
                shutil.copytree(folders[0].path / kind, beside / kind, dirs_exist_ok=True)
        return write_report(folders[0], target)
    page = Page(beside)
    compare(folders, page)
    page.save()
    return write_page(f"{len(folders)} runs compared", beside, target)


def report_history(records: Sequence[Record], out: Path | str) -> Path:
    """Write one HTML page on benchmark records."""
    target, beside = _places(out)
    page = Page(beside)
    draw_history(records, page)
    page.save()
    return write_page("Benchmark history", beside, target)


def _places(out: Path | str) -> tuple[Path, Path]:
    """The page, and the folder for its figures and tables."""
    target = Path(out)
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is one HTML file, so --out must end in .html, and {target} does not.")
    return target, target.with_name(f"{target.stem}-files")


def _run_folders(path: Path) -> list[RunFolder]:
    inside = [] if (path / MANIFEST).exists() else sorted(path.glob(f"*/{MANIFEST}"))
    return [RunFolder(manifest.parent) for manifest in inside] or [RunFolder(path)]
