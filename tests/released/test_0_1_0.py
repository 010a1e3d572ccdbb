"""Run folders and history that release 0.1.0 wrote give what that release gave."""

import json
import tarfile
from pathlib import Path

import pytest
from helpers import command, json_command
from write_0_1_0 import use

import qharbor
from qharbor.runtime.manifest import Manifest

ARCHIVE = Path(__file__).with_name("0.1.0.tar.gz")
with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("./expected.json"))


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text().replace("@ROOT@", str(tmp_path)))
    monkeypatch.chdir(tmp_path)


def leaves(value, path=""):
    """Every value by its path, without those that differ from one run to the next."""
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    steady = ((key, item) for key, item in items if key not in ("run_dir", "resumed") and "seconds" not in str(key))
    return {name: leaf for key, item in steady for name, leaf in leaves(item, f"{path}/{key}").items()}


def assert_alike(found, expected, *, relative, absolute):
    near = {
        key: pytest.approx(value, relative, absolute) if isinstance(value, float) else value
        for key, value in leaves(expected).items()
    }
    assert leaves(found) == near


@pytest.mark.parametrize("name", sorted(EXPECTED["runs"]))
def test_a_run_opens_whole_and_gives_the_same_values(capsys, name):
    path = Path("runs", name)
    stored = json.loads((path / "run.json").read_text())
    kept = leaves(Manifest.from_json(stored).to_json())
    assert {key: value for key, value in leaves(stored).items() if value is not None}.items() <= kept.items()
    assert_alike(use(path), EXPECTED["runs"][name], relative=1e-4, absolute=1e-5)
    assert command(capsys, "report", path)[0] == 0


@pytest.mark.parametrize("job", ["qugan", "swav", "maxcut"])
def test_a_stopped_run_resumes_to_the_same_values(job):
    run = qharbor.resume(f"runs/{job}-stopped").wait(quiet=True)
    assert "Resuming after step 1." in run.logs()
    # Another processor rounds differently, and training carries that on.
    assert_alike(use(run.path), EXPECTED["runs"][run.path.name]["resumed"], relative=1e-2, absolute=1e-3)


def test_a_stopped_model_says_so_when_it_is_used(capsys):
    qharbor.qugan.generate("runs/qugan-stopped", 1)
    qharbor.swav.predict("runs/swav-stopped", "today")
    assert capsys.readouterr().err.count("was stopped before its end") == 2


def test_a_model_starts_a_new_run():
    small = {"epochs": 1, "epoch_steps": 1, "graphs": 200, "eval_graphs": 20, "figures": False}
    result = qharbor.run(qharbor.QuGAN(init="runs/qugan-own", **small)).result()
    assert result["parameters"] == EXPECTED["runs"]["qugan-own"]["result"]["parameters"]


def test_a_sweep_continues_with_new_points_and_repeats_no_run(capsys):
    before = qharbor.open_run("sweep/solver-qaoa_seed-0").result()
    flags = ("--data", "graph.txt", "--sample-size", 6, "--rounds", 8, "--shots", 10, "--no-figures", "--out", "sweep")
    runs = json_command(capsys, "sweep", "maxcut", *flags, "--grid", "solver=qaoa,random,exact")["runs"]
    assert (len(runs), runs["solver-qaoa_seed-0"]) == (3, before)


def test_history_keeps_its_trends_and_its_verdicts_and_a_resumed_suite_joins_it():
    records = qharbor.bench.read_history("history")
    assert qharbor.bench.trend_rows(records) == EXPECTED["trends"]
    for case in records[-1]["cases"]:
        case["quality"]["cut"] *= 0.9
    assert any("cut is" in sentence for sentence in qharbor.bench.latest_regressions(records))

    new = qharbor.resume("runs/bench-stopped").wait(quiet=True).result()["record"]
    assert qharbor.bench.read_history("history")[-1] == new
    keys = ("definition", "data", "quality")
    assert [[case[key] for key in keys] for case in new["cases"]] == [
        [case[key] for key in keys] for case in records[0]["cases"]
    ]
