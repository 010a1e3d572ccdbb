from pathlib import Path

import pytest
from helpers import command, json_command, write_graph

import qharbor
from qharbor.errors import InputError

SUITE = """
seeds = 2
[cases.own-graph]
job = "maxcut"
data = "graph.txt"
devices = ["fast", "lightning.qubit"]
[cases.diverges]
job = "swav"
synthetic_images = 16
encoder = "small"
epochs = 3
rate = 1e30
seeds = 1
[cases.after]
job = "maxcut"
random_graph = 8
solver = "exact"
"""


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_graph(Path("suites/graph.txt"), 6)


def test_a_failing_case_loses_no_other_and_the_run_enters_the_history(capsys):
    Path("suites/mine.toml").write_text(SUITE)
    result = json_command(capsys, "run", "bench", "--suite", "suites/mine.toml", "--out", "run")
    rows = result["record"]["cases"]
    assert [row["status"] for row in rows] == ["completed"] * 4 + ["failed"] + ["completed"] * 2
    best = qharbor.maxcut.solve(qharbor.maxcut.read_graph(Path("suites/graph.txt")).graph, solver="exact").value
    assert {(row["quality"]["cut"], row["circuits"], row["controls"]["anneal_cut"]) for row in rows[:4]} == {
        (best, 1, best)
    }
    assert result["circuits"] == sum(row["circuits"] for row in rows)

    qharbor.open_run("run").wait()
    assert len(list(Path("history").iterdir())) == 1
    status, out, _ = command(capsys, "bench", "history")
    assert (status, "own-graph" in out, "Regression: diverges on fast failed" in out) == (0, True, True)


@pytest.mark.parametrize("suite", ["smoke", "nightly"])
def test_the_built_in_suites_are_valid_and_free(suite):
    figures = qharbor.estimate(qharbor.Bench(suite=suite))
    assert (figures["circuits"] > 0, figures["cost"]) == (True, 0)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ('job = "maxcut"\nrandom_graph = 5\nlayer = 2', "case a: There is no setting 'layer'"),
        ('job = "maxcut"\ndata = "missing"', "does not exist"),
        ('job = "maxcut"\nrandom_graph = 5\ndevices = ["garnet"]', "the run's own"),
        ("random_graph = 5", "job"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_runs(case, message):
    Path("bad.toml").write_text(f"[cases.a]\n{case}")
    with pytest.raises(InputError, match=message):
        qharbor.run(qharbor.Bench(suite="bad.toml"))
