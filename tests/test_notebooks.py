"""Each notebook runs, at a small size."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
SMALL = "EPOCHS = PAPER_EPOCHS = OWN_EPOCHS = RUNS = SEEDS = 2; NODES = 8; COUNT = 16"


def cells_of(path, parameters):
    cells = nbformat.read(path, as_version=4).cells
    for cell in cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += f"\n{parameters}"
    return cells


def execute(cells, folder):
    """In a new kernel. Gives the outputs."""
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_it_runs_offline_and_shows_a_picture(path, tmp_path):
    outputs = execute(cells_of(path, SMALL), tmp_path)
    assert any("image/png" in output.get("data", ()) for output in outputs)


def test_the_launch_notebook_finds_its_cloud_job_after_a_restart(cloud, tmp_path):
    cloud.deploy()
    cloud.braket.hold_jobs = True
    cells = cells_of(FOLDER / "5-launch-on-braket.ipynb", f"{SMALL}; ON = 'braket'")
    assert "after-restart" in cells[-1].metadata.tags
    assert execute(cells[:-1], tmp_path)[-1].data["text/plain"] == "'queued'"
    cloud.braket.hold_jobs = False
    assert any("'status': 'completed'" in output.get("text", "") for output in execute(cells[-1:], tmp_path))
    assert len(cloud.braket.jobs) == 1
