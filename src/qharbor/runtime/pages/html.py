"""Lays out pages as self-contained HTML."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from qharbor.files import read_json, write_text
from qharbor.outputs import start_of
from qharbor.runtime.folder import REPORT, USAGE_KEYS, RunFolder
from qharbor.runtime.pages.page import PAGE, show


def page_blocks(folder: Path) -> list[dict[str, Any]]:
    """A folder's page, with its figures as data. A page from elsewhere cannot pull in files outside its folder."""
    blocks = read_json(folder / PAGE) if (folder / PAGE).exists() else []
    for block in blocks:
        if block["kind"] == "figure":
            file = folder / "figures" / Path(block["file"]).name
            block["data"] = base64.b64encode(file.read_bytes()).decode() if file.is_file() else None
    return blocks


def render(title: str, blocks: Sequence[Mapping[str, Any]], run: Mapping[str, Any] | None = None) -> str:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    templates.filters["show"] = show
    return templates.get_template("page.html").render(title=title, blocks=blocks, run=run)


def is_report(path: Path) -> bool:
    """Every page of every release opens with the template's lines before its title."""
    opening = (Path(__file__).parent / "page.html").read_text(encoding="utf-8").partition("<title>")[0]
    return start_of(path).startswith(opening)


def run_html(folder: RunFolder) -> str:
    manifest = folder.manifest
    result = {} if folder.status == "unfinished" else folder.result()
    result.pop("run_dir", None)
    run = {
        "status": folder.status,
        "reason": result.get("reason"),
        "headline": {key: result[key] for key in (*manifest.headline, *USAGE_KEYS) if result.get(key) is not None},
        "details": {
            "Result": result,
            "Settings": folder.settings,
            "Versions and data": {**manifest.versions, "data": manifest.data},
        },
    }
    return render(f"{folder.job}: {manifest.name or folder.path.name}", page_blocks(folder.path), run)


def write_report(folder: RunFolder, out: Path | None = None) -> Path:
    out = out or folder.path / REPORT
    write_text(out, run_html(folder))
    return out


def write_page(title: str, folder: Path, out: Path | None = None) -> Path:
    """Lay out the page that was saved in `folder`."""
    out = out or folder / REPORT
    write_text(out, render(title, page_blocks(folder)))
    return out
