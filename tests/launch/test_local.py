"""The local launcher and the entry scripts, with the faults that a laptop meets."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import command, json_command, spawn, until, without_timing, write_graph

import qharbor
from qharbor.errors import InputError, JobError
from qharbor.runtime.folder import is_locked

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def graph(tmp_path):
    return write_graph(tmp_path / "mes données" / "g r a p h.txt", 40)


@pytest.fixture
def quick(graph):
    return qharbor.MaxCut(data=graph, rounds=5, controls=False)


def test_a_run_leaves_a_whole_folder_that_can_be_moved(quick):
    run = qharbor.run(quick).wait()
    assert run.path.parent == Path("runs").absolute()
    assert {"run_dir", "status", "seconds", "circuits", "tasks", "shots", "cost", "cut"} <= run.result().keys()
    assert run.result()["circuits"] == qharbor.estimate(quick)["circuits"]
    moved = qharbor.open_run(shutil.move(run.path, "élsewhere"))
    assert moved.result()["run_dir"] == str(Path("élsewhere").absolute())
    assert moved.metrics()[-1]["cut"] == moved.result()["cut"]
    assert moved.folder.manifest.versions and moved.folder.manifest.data
    assert "data:image/png" in moved.report().read_text()
    assert "<iframe" in moved._repr_html_()


def test_flags_lie_over_the_config_and_the_config_over_defaults(capsys, graph):
    config = graph.with_name("job.toml")
    lines = [f'Data = "{graph.name}"', "rounds = 3", "sample-size = 5", "[maxcut]", "seed = 4", "[qugan]", "epochs = 1"]
    config.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    json_command(capsys, "run", "maxcut", "--config", config, "--rounds", 2, "--no-controls", "--out", "run")
    settings = qharbor.open_run("run").folder.settings
    assert [settings[name] for name in ("rounds", "sample_size", "seed", "layers", "controls")] == [2, 5, 4, 1, False]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--layers", "0"], "--layers 0"),
        (["--layers", "two"], "--layers two"),
        (["--solver", "best"], "'qaoa'"),
        (["--device", "tn1"], "retired"),
        (["--noise", "0.1"], "braket-dm"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--config", "typo.toml"], "Did you mean 'layers'"),
        (["--config", "comma.toml"], "line 1"),
        (["--dry-run", "--on", "local"], "--on braket"),
        (["--spot"], "--on sagemaker"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(capsys, graph, flags, message):
    Path("typo.toml").write_text("layer = 2")
    Path("comma.toml").write_text("noise = 0,1")
    status, out, err = command(capsys, "run", "maxcut", "--data", graph, "--out", "run", *flags)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert not Path("run").exists()


def test_a_dry_run_above_the_cap_is_refused_and_leaves_nothing(capsys, graph):
    flags = ["--data", graph, "--out", "run", "--dry-run", "--max-cost", "0.001"]
    status, out, err = command(capsys, "run", "maxcut", *flags)
    assert (status, out, err.count("Error"), "Traceback" in err) == (2, "", 1, False)
    assert "above the cap" in err
    assert not Path("run").exists()


@pytest.mark.parametrize("device", ["fast", "lightning.qubit"])
def test_a_state_that_will_not_fit_is_refused_before_the_job_starts(quick, monkeypatch, device):
    monkeypatch.setattr("qharbor.sim.memory.available_bytes", lambda: 2**28)
    monkeypatch.setattr("qharbor.sim.memory.free_gpu_bytes", lambda: 0)
    with pytest.raises(InputError, match="28 qubits"):
        qharbor.run(quick.changed(device=device, sample_size=28), out="run")
    assert not Path("run").exists()


def test_a_folder_that_holds_anything_is_refused(quick):
    Path("mine").mkdir()
    Path("mine/notes").write_text("keep")
    with pytest.raises(InputError, match="already holds"):
        qharbor.run(quick, out="mine")
    assert os.listdir("mine") == ["notes"]  # noqa: PTH208


def test_a_refused_run_leaves_the_working_folder_in_place(capsys, tmp_path):
    status, _, err = command(capsys, "run", "maxcut", "--data", "missing", "--out", ".")
    assert (status, "does not exist" in err, Path.cwd(), list(tmp_path.iterdir())) == (2, True, tmp_path, [])


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "Upgrade qharbor"), ('{"id": 1}', "not qharbor's")])
def test_a_newer_or_foreign_format_is_refused(capsys, text, message):
    Path("run").mkdir()
    Path("run/run.json").write_text(text)
    for arguments in (("report", "run"), ("resume", "run")):
        status, _, err = command(capsys, *arguments)
        assert (status, message in err) == (2, True)


def test_a_running_job_is_locked_has_no_credentials_and_ends_with_its_parent(graph):
    parent = spawn("run", "maxcut", "--data", graph, "--rounds", 5_000_000, "--out", "run")
    until(Path("run/checkpoints/latest.safetensors").exists)
    [child] = psutil.Process(parent.pid).children()
    assert "AWS_ACCESS_KEY_ID" not in child.environ()
    assert child.environ()["AMZN_BRAKET_DEVICE_ARN"] == "local:qharbor/fast"
    assert qharbor.open_run("run").status() == "running"
    parent.kill()
    parent.communicate()
    until(lambda: not is_locked(Path("run")), seconds=30)
    assert qharbor.open_run("run").status() == "unfinished"


def test_a_time_limit_stops_a_run_and_resume_ends_where_an_unbroken_one_does(capsys, graph, quick):
    flags = ("--data", graph, "--rounds", 5, "--no-controls", "--out", "run", "--time-limit", 1e-6)
    assert json_command(capsys, "run", "maxcut", *flags, status=3)["status"] == "stopped"
    clean = graph.read_text()
    write_graph(graph, 40, seed=1)
    assert command(capsys, "resume", "run")[0] == 2
    assert qharbor.open_run("run").status() == "stopped"
    graph.write_text(clean)
    assert without_timing(json_command(capsys, "resume", "run")) == without_timing(qharbor.run(quick).result())
    assert "already complete" in command(capsys, "resume", "run")[2]


def test_a_run_that_is_killed_while_it_is_staged_can_be_resumed(graph, quick):
    script = f"""import os, qharbor, qharbor.workloads.maxcut.estimate as module
module.estimate = lambda _: os.kill(os.getpid(), 9)
qharbor.run(qharbor.MaxCut(data={graph.name!r}, rounds=5, controls=False), out="../run")"""
    assert subprocess.run([sys.executable, "-c", script], cwd=graph.parent).returncode == -9
    assert without_timing(qharbor.resume("run").result()) == without_timing(qharbor.run(quick).result())


def plant(monkeypatch, tmp_path, statement):
    """Make the job's process run `statement` when it writes its cut."""
    guard = Path(os.environ["PYTHONPATH"], "sitecustomize.py").read_text()
    hook = f"import qharbor.tables\ndef fault(*_):\n    {statement}\nqharbor.tables.write_csv = fault\n"
    (tmp_path / "planted").mkdir()
    (tmp_path / "planted" / "sitecustomize.py").write_text(guard + hook)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "planted"))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise KeyError('x')", "KeyError: 'x'"),
        ("raise OSError(28, 'No space left on device')", "disk is full"),
        ("import os; os.kill(os.getpid(), 9)", "killed by signal 9"),
    ],
)
def test_a_failure_says_why_with_no_traceback_and_can_be_resumed(
    capsys, graph, monkeypatch, tmp_path, statement, message
):
    with monkeypatch.context() as patch:
        plant(patch, tmp_path, statement)
        status, _, err = command(
            capsys, "run", "maxcut", "--data", graph, "--rounds", 2, "--no-controls", "--out", "run"
        )
    assert (status, message in err, "Traceback" in err) == (1, True, False)
    with pytest.raises(JobError):
        qharbor.open_run("run").wait()
    assert json_command(capsys, "resume", "run")["status"] == "completed"


def run_script(tmp_path, graph, hyperparameters, device="local:none/none"):
    shutil.copytree(graph.parent, tmp_path / "channels" / "input", dirs_exist_ok=True)
    (tmp_path / "hp.json").write_text(json.dumps(hyperparameters))
    contract = {"HP_FILE": "hp.json", "INPUT_DIR": "channels", "JOB_RESULTS_DIR": "model", "DEVICE_ARN": device}
    env = os.environ | {f"AMZN_BRAKET_{name}": value for name, value in contract.items()}
    subprocess.run([sys.executable, JOBS / "maxcut.py"], env=env, capture_output=True)
    return qharbor.open_run("model").folder


def test_a_job_launched_with_hyperparameters_alone_works(tmp_path, graph):
    folder = run_script(tmp_path, graph, {"rounds": "3", "controls": "False", "form": "None"})
    assert (folder.result()["rounds"], folder.settings["controls"]) == (3, False)


def test_such_a_job_spends_nothing_without_a_cap(tmp_path, graph):
    folder = run_script(tmp_path, graph, {}, device="arn:aws:braket:::device/quantum-simulator/amazon/sv1")
    assert "max_cost" in folder.result()["reason"]


def test_an_old_plugin_is_refused(monkeypatch):
    from qharbor.runtime import versions

    real = versions.version
    monkeypatch.setattr(versions, "version", lambda name: "1.35.1" if "plugin" in name else real(name))
    with pytest.raises(JobError, match=r"plugin>=1\.35\.2 is needed, and 1\.35\.1"):
        versions.check_requirements()
