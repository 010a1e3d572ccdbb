import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from qaoa_oracles import all_cuts, cut_value, signed_graph

from qharbor import JobContext, MaxCut
from qharbor.cli.app import execute
from qharbor.devices import open_device
from qharbor.errors import Stopped
from qharbor.maxcut import solve
from qharbor.maxcut.search import Search
from qharbor.workloads.maxcut import JOB
from qharbor.workloads.maxcut.estimate import estimate


def saved(tmp_path, weights):
    np.savetxt(tmp_path / "graph.csv", weights, delimiter=",")
    return tmp_path / "graph.csv"


def run_job(folder, **values):
    settings = MaxCut(**values)
    context = JobContext(folder, open_device(settings.device))
    return JOB.run(settings, context), context, context.device


def read_cut(folder):
    with (folder / "cut.csv").open() as file:
        return {row["node"]: int(row["side"]) for row in csv.DictReader(file)}


@pytest.mark.parametrize("device_name", ["fast", "braket"])
def test_a_run_leaves_its_cut_and_uses_what_was_estimated(tmp_path, device_name):
    weights = signed_graph(12, 0)
    values = {"data": saved(tmp_path, weights), "device": device_name, "sample_size": 6, "shots": 100}
    result, run, device = run_job(tmp_path / "run", **values)
    assert result["cut"] == pytest.approx(cut_value(weights, list(read_cut(run.dir).values())))
    assert result["anneal_cut"] == pytest.approx(all_cuts(weights).max())
    assert min(result["cut"], result["random_cut"]) > all_cuts(weights).mean()
    assert device.usage == estimate(MaxCut(**values)).usage(device.spec)
    assert run.metrics[-1]["cut"] == result["cut"]


def test_the_job_and_its_control_equal_solve(tmp_path):
    weights = signed_graph(50, 0)
    result, *_ = run_job(tmp_path / "run", data=saved(tmp_path, weights), rounds=7, shots=10, seed=3)
    expected = [solve(weights, solver, rounds=7, shots=10, seed=3).value for solver in ("qaoa", "random")]
    assert [result["cut"], result["random_cut"]] == expected


@pytest.mark.parametrize("stop_at", [0, 20])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_cut(tmp_path, monkeypatch, stop_at):
    values = {"data": saved(tmp_path, signed_graph(60, 0)), "rounds": 120, "shots": 10, "controls": False}
    whole, unbroken, _ = run_job(tmp_path / "whole", **values)
    step = Search.step

    def failing(self, index):
        metrics = step(self, index)
        if index == stop_at:
            raise Stopped("the cap")
        return metrics

    with monkeypatch.context() as patch:
        patch.setattr("qharbor.runtime.context.CHECKPOINT_SECONDS", 0)
        patch.setattr(Search, "step", failing)
        partial, stopped, _ = run_job(tmp_path / "broken", **values)
    assert stopped.stopped
    assert partial["cut"] == pytest.approx(cut_value(signed_graph(60, 0), list(read_cut(stopped.dir).values())))
    resumed, run, _ = run_job(tmp_path / "broken", **values)
    assert (resumed, run.metrics, read_cut(run.dir)) == (whole, unbroken.metrics, read_cut(unbroken.dir))


@pytest.mark.parametrize(("nodes", "claim"), [(10, "none is larger"), (40, "A larger cut may exist")])
def test_the_page_claims_an_optimum_only_after_a_whole_enumeration(tmp_path, nodes, claim):
    result, run, _ = run_job(tmp_path / "run", data=saved(tmp_path, signed_graph(nodes, 0)), solver="exact", rounds=2)
    assert result["optimal"] == (nodes == 10)
    assert claim in run.page.blocks[1]["text"]


@pytest.mark.parametrize("text", ["0 0\n", "1 0\n", "50 0\n"])
def test_graphs_without_edges(tmp_path, text):
    (tmp_path / "graph").write_text(text)
    result, run, _ = run_job(tmp_path / "run", data=tmp_path / "graph", rounds=2)
    assert (result["cut"], len(read_cut(run.dir))) == (0, int(text.split()[0]))


def test_names_stay_text_through_the_command(tmp_path, capsys):
    (tmp_path / "graph.csv").write_text("source,target,weight\n=1+1,<b>$x^$</b>,2\n<b>$x^$</b>,-3,1\n")
    assert (
        execute(["run", "maxcut", "--data", str(tmp_path / "graph.csv"), "--out", str(tmp_path / "run"), "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["cut"] == 3
    assert read_cut(tmp_path / "run") == {"'=1+1": 0, "<b>$x^$</b>": 1, "-3": 0}
    assert "<b>$x" not in (tmp_path / "run" / "report.html").read_text()


def test_imports_stay_light():
    script = """
import sys
import qharbor.workloads.maxcut.estimate
assert not {"numba", "scipy", "matplotlib"} & set(sys.modules)
import qharbor.workloads.maxcut.run
qharbor.maxcut.solve([[0, 1], [1, 0]])
assert not {"torch", "pennylane", "braket", "networkx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
