"""The manual's commands and programs run, page by page, at a small size. Its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest
from helpers import write_graph
from pages import ROOT, blocks_of, run_commands

import qharbor

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, which check what they give.
WITH_COMMANDS = [page for page in PAGES if "```sh" in page.read_text() and page.stem not in ("extending", "library")]
QUGAN = "--epochs 1 --epoch-steps 2 --graphs 50 --eval-graphs 20 --no-figures"
SMALL = {
    "run qugan": QUGAN,
    "sweep qugan": QUGAN,
    "run swav": "--encoder small --epochs 1 --no-figures",
    "study qugan": "--seeds 1 --epochs 1 --no-controls",
    "study swav": "--encoder small --seeds 1 --epochs 1 --shares 0.5 --arms qaoa --labels 2",
}


def lay_out_files():
    """What the pages take for granted."""
    write_graph(Path("graph.csv"), 6)
    for folder, count in (("photos", 12), ("today", 1)):
        for image in list(qharbor.swav.write_synthetic(folder, sound=count, cracked=count).glob("*/*")):
            image.rename(image.with_stem(str(int(image.stem[-5:]))))


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.stem)
def test_a_pages_commands_and_programs_run(cloud, capsys, page):
    cloud.deploy()
    cloud.create_roles()
    lay_out_files()
    for language, file, text in blocks_of(page):
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            run_commands(text, capsys, SMALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]


def test_the_settings_page_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "settings.py"))["reference"]()
    assert (ROOT / "docs" / "settings.md").read_text() == reference, "Run `make docs`"


def test_the_stacks_example_settings_are_valid(tmp_path):
    [text] = [text for _, file, text in blocks_of("docs/infrastructure.md") if file]
    (tmp_path / "stack.toml").write_text(text)
    read_settings = runpy.run_path(str(ROOT / "infra" / "units" / "settings.py"))["read_settings"]
    assert read_settings(tmp_path / "stack.toml").qpu_limits("eu-north-1")
