import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import command, json_command, write_graph
from standin.model import Refusal

import qharbor
from qharbor.devices.ledger import Ledger, Usage
from qharbor.errors import InputError
from qharbor.files import read_json, write_json
from qharbor.launch.grid import grid_plan
from qharbor.runtime.folder import RunFolder


def test_a_sweep_runs_its_grid_continues_and_leaves_stopped_runs_out(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = write_graph(Path("<b>&.txt"), 24)
    flags = (
        "sweep",
        "maxcut",
        "--data",
        graph,
        "--no-controls",
        "--grid",
        "solver=qaoa,random",
        "--seeds",
        2,
        "--out",
        "s",
    )
    first = json_command(capsys, *flags, "--rounds", 2)["runs"]
    assert list(first) == [f"solver-{solver}_seed-{seed}" for solver in ("qaoa", "random") for seed in (0, 1)]

    shutil.rmtree("s/solver-random_seed-1")
    second = json_command(capsys, *flags, "--rounds", 2)["runs"]
    assert [second[name]["seconds"] == first[name]["seconds"] for name in first] == [True, True, True, False]
    assert "other settings" in command(capsys, *flags, "--rounds", 3)[2]

    results = read_json(path := Path("s/solver-qaoa_seed-1/results.json"))
    results["dataDictionary"] |= {"status": "stopped", "reason": "<script>", "cut": -1e6}
    write_json(path, results)
    assert command(capsys, "report", "s", "--out", "all.html")[0] == 0
    with Path("all-files/tables/maxcut-groups.csv").open() as file:
        qaoa, random = csv.DictReader(file)
    assert (qaoa["group"], qaoa["runs"], random["runs"]) == ("solver=qaoa", "1", "2")
    assert float(qaoa["cut"]) == first["solver-qaoa_seed-0"]["cut"]
    assert "solver-qaoa_seed-1 (stopped)" in Path("all.html").read_text()
    page = Path(command(capsys, "report", path.parent)[1].strip()).read_text()
    assert "<script>" not in page
    assert "&lt;b&gt;&amp;.txt" in page


def test_defaults_follow_each_point_of_the_grid():
    plan = grid_plan(qharbor.MaxCut, qharbor.MaxCut(data="a").given(), {"device": ["fast", "braket-dm"]}, 1)
    assert [settings.sample_size for settings in plan.values()] == [16, 8]


def test_values_that_look_alike_as_names_get_folders_of_their_own():
    assert len(grid_plan(qharbor.MaxCut, {}, {"data": ["a/b", "a-b", "A-b", "../a-b"]}, 1)) == 4


@pytest.mark.parametrize(
    ("grid", "seeds", "message"), [({"layer": [1]}, 1, "layers"), ({}, 10**6, "2,000"), ({}, 0, "1 to")]
)
def test_a_bad_grid_is_refused(grid, seeds, message):
    with pytest.raises(InputError, match=message):
        grid_plan(qharbor.MaxCut, {"data": "a"}, grid, seeds)


def test_a_cloud_run_that_has_used_its_share_does_not_hold_up_the_others(cloud, capsys):
    cloud.deploy()
    settings = qharbor.MaxCut(data=write_graph(Path("graph.txt"), 6), controls=False, figures=False)
    cloud.faults["CreateJob"] = [Refusal("ServiceQuotaExceededException", "The quota for ml.m5.large is 0", 402)]
    with pytest.raises(qharbor.JobError, match="Service Quotas"):
        qharbor.sweep(settings, seeds=2, out="sweep", on="braket", max_cost=0.1)
    folder = RunFolder("sweep/seed-0")
    folder.save(replace(folder.manifest, cloud=None))
    Ledger(Path("sweep/seed-0/checkpoints/ledger.jsonl")).record(Usage(cost=0.05))
    done = qharbor.sweep(settings, seeds=2, out="sweep", on="braket", max_cost=0.1)
    assert [run.status for run in done.runs.values()] == ["unfinished", "completed"]
    assert "Raise `max_cost`" in capsys.readouterr().err
