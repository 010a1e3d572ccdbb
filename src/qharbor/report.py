"""The reports that a user can ask for: on runs, and on benchmark history."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from qharbor.bench.records import Record
from qharbor.errors import InputError
from qharbor.outputs import check_output
from qharbor.results import MANIFEST
from qharbor.runtime.folder import REPORT, RunFolder
from qharbor.runtime.pages.compare import compare
from qharbor.runtime.pages.html import is_report, write_page, write_report
from qharbor.runtime.pages.page import PAGE, Page

__all__ = ["report", "report_history"]


def report(runs: Sequence[os.PathLike[str] | str], out: Path | str | None = None) -> Path:
    """Write one HTML page on a run, or a comparison of several, and give its path.

    Args:
        runs: Run folders or handles, or folders that hold run folders.
        out: The page. Its figures and tables go into `<its stem>-files`. Default: in the run's folder for one run, and
            `report.html` for several.

    Example:
        >>> report(["runs/tuned", "runs/classical"], out="comparison.html")  # doctest: +SKIP
    """
    folders = [folder for path in dict.fromkeys(map(Path, runs)) for folder in _run_folders(path)]
    if not folders:
        raise InputError("Name at least one run folder.")
    if len(folders) == 1 and (out is None or Path(out).resolve() == (folders[0].path / REPORT).resolve()):
        return write_report(folders[0])
    page_file, parts_folder = _destinations(out or "report.html")
    if len(folders) == 1:
        for kind in ("figures", "tables"):
            if (folders[0].path / kind).exists():
                shutil.copytree(folders[0].path / kind, parts_folder / kind, dirs_exist_ok=True)
        Page(parts_folder).save()  # It marks the folder as a report's.
        return write_report(folders[0], page_file)
    page = Page(parts_folder)
    compare(folders, page)
    page.save()
    return write_page(f"{len(folders)} runs compared", parts_folder, page_file)


def report_history(records: Sequence[Record], out: Path | str) -> Path:
    """Write one HTML page on benchmark records, with each case's trend, and give its path.

    Args:
        records: What `qharbor.bench.read_history` gives.
        out: The page. Its figures and tables go into `<its stem>-files`.

    Example:
        >>> report_history(qharbor.bench.read_history("history"), "history.html")  # doctest: +SKIP
    """
    from qharbor.workloads.bench.history_report import draw_history

    page_file, parts_folder = _destinations(out)
    page = Page(parts_folder)
    draw_history(records, page)
    page.save()
    return write_page("Benchmark history", parts_folder, page_file)


def _destinations(out: Path | str) -> tuple[Path, Path]:
    """The page, and the folder for its figures and tables."""
    page_file = Path(out)
    if page_file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is one HTML file, so `out` must end in .html, and {page_file} does not.")
    check_output(page_file, "report", is_report)
    parts_folder = page_file.with_name(f"{page_file.stem}-files")
    is_earlier_reports = (parts_folder / PAGE).exists() or (page_file.exists() and is_report(page_file))
    if parts_folder.is_file() or (not is_earlier_reports and any(parts_folder.glob("*"))):
        raise InputError(f"The report's figures would go into {parts_folder}, which holds other files. Change `out`.")
    return page_file, parts_folder


def _run_folders(path: Path) -> list[RunFolder]:
    inside = [] if (path / MANIFEST).exists() else sorted(path.glob(f"*/{MANIFEST}"))
    return [RunFolder(manifest.parent) for manifest in inside] or [RunFolder(path)]
