"""A run's state: what reading it says, and that reading changes nothing."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import json_command, until, write_graph

import qharbor
from qharbor.errors import InputError
from qharbor.launch.options import LaunchOptions
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.manifest import LocalProcess, Manifest, Request
from qharbor.runtime.registry import is_follower

TORCHRUN = {"RANK": "1", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1"}


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return qharbor.MaxCut(data=write_graph(Path("graph.txt"), 20), rounds=3, controls=False, figures=False)


def test_a_second_handle_waits_for_a_job_that_has_only_just_been_started(quick):
    first = qharbor.run(quick, time_limit=1e-6)
    second = qharbor.open_run(first)
    assert second.status() == "running"
    with pytest.raises(InputError, match="in use"):
        qharbor.resume(first)
    assert second.result()["status"] == "stopped"
    assert qharbor.open_run(qharbor.resume(first)).result()["status"] == "completed"


def test_a_job_that_died_before_it_took_the_lock_is_not_running(tmp_path):
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as process:
        starting = LocalProcess.with_pid(process.pid)
        folder = RunFolder.create(tmp_path, Manifest("maxcut").after_local_start(starting))
        assert folder.is_running()
        assert not LocalProcess(process.pid, starting.created - 60).is_alive()
        process.kill()
        until(lambda: not folder.is_running(), seconds=30)


@pytest.mark.parametrize("variables", [{"RANK": "1"}, TORCHRUN], ids=["rank", "torchrun"])
def test_a_job_that_is_not_distributed_keeps_its_output_whatever_its_rank(quick, capsys, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = json_command(capsys, "run", "maxcut", "--data", quick.data, "--rounds", 1, "--no-figures", "--out", "run")
    assert (result["run_dir"], Path("run/cut.csv").exists()) == (str(Path("run").absolute()), True)


def test_a_follower_resumes_its_copy_while_its_leaders_job_is_starting(quick, monkeypatch):
    run = qharbor.run(quick, time_limit=1e-6).wait()
    run.folder.save(run.folder.manifest.after_local_start(LocalProcess.with_pid(os.getpid())))
    monkeypatch.setattr("qharbor.launch.api.is_follower", lambda _: True)
    copy = qharbor.resume(run)
    assert (copy.result()["status"], copy.path != run.path) == ("completed", True)


def test_a_run_that_the_cap_refuses_stays_refused(cloud):
    cloud.deploy("eu-north-1")
    request = Request({"device": "garnet"}, LaunchOptions(max_cost=50).model_dump())
    Path("killed/inputs").mkdir(parents=True)
    RunFolder.create(Path("killed"), Manifest("qugan", requested=request))
    for _ in range(2):
        with pytest.raises(InputError, match="above the cap"):
            qharbor.resume("killed")


def test_data_that_was_refused_is_not_recorded_as_the_runs(quick):
    run = qharbor.run(quick, time_limit=1e-6).wait()
    own, text = run.folder.manifest.data, quick.data.read_text()
    (run.path / "results.json").unlink()  # As a kill leaves it.
    run.folder.save(replace(run.folder.manifest, data=None))
    write_graph(quick.data, 21)
    with pytest.raises(InputError, match="data has changed"):
        qharbor.resume(run).wait()
    quick.data.write_text(text)
    assert qharbor.resume(run).wait().folder.manifest.data == own


def test_a_sweep_keeps_the_defaults_of_a_subclass(quick):
    class Short(qharbor.MaxCut):
        rounds: int | None = 2

    [run] = qharbor.sweep(Short(data=quick.data, controls=False, figures=False), out="sweep").runs.values()
    assert run.result()["rounds"] == 2


@pytest.mark.parametrize("missing", [None, *TORCHRUN])
def test_only_all_of_torchruns_variables_make_a_follower(monkeypatch, missing):
    for name, value in TORCHRUN.items():
        monkeypatch.setenv(name, "" if name == missing else value)
    assert is_follower("swav") == (missing is None)


@pytest.mark.parametrize(("time_limit", "status"), [(None, "completed"), (1e-6, "stopped")])
def test_looking_at_a_cloud_run_downloads_and_publishes_nothing(cloud, capsys, time_limit, status):
    cloud.deploy()
    Path("suite.toml").write_text('seeds = 1\n[cases.a]\njob = "maxcut"\nrandom_graph = 4\nsolver = "exact"')
    run = qharbor.run(qharbor.Bench(suite="suite.toml"), on="braket", max_cost=1, time_limit=time_limit)
    until(lambda: run.status() not in ("queued", "running"))
    files, calls = set(Path().rglob("*")), len(cloud.calls)
    assert "not yet fetched" in repr(qharbor.open_run(run)) + run._repr_html_()
    assert len(cloud.calls) == calls
    assert run.status() == json_command(capsys, "jobs", "status", run.path)["status"] == status
    assert set(Path().rglob("*")) == files
    assert run.result()["status"] == run.status() == status
    assert (status in repr(run), Path("history").exists()) == (True, status == "completed")


# What becomes of an interrupt inside Numba's dispatcher, and inside a callback of LLVM's.
INTERRUPTS = {
    "wrapped": "except KeyboardInterrupt as interrupt:\n        raise SystemError from interrupt",
    "dropped": "except KeyboardInterrupt:\n        pass\n    raise RuntimeError('no compiled object yet')",
}


@pytest.mark.parametrize(("job", "fate"), [("maxcut", "wrapped"), ("maxcut", "dropped"), ("bench", "wrapped")])
def test_an_interrupt_inside_compiled_code_fails_neither_a_run_nor_a_case(quick, tmp_path, monkeypatch, job, fate):
    hook = f"""
import signal, qharbor.files
def interrupted(*_):
    try:
        signal.raise_signal(signal.SIGTERM)
    {INTERRUPTS[fate]}
qharbor.files.fingerprint = interrupted
"""
    Path("planted").mkdir()
    Path("planted/sitecustomize.py").write_text(Path(os.environ["PYTHONPATH"], "sitecustomize.py").read_text() + hook)
    Path("suite.toml").write_text('seeds = 1\n[cases.a]\njob = "maxcut"\nrandom_graph = 4')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "planted"))
    run = qharbor.run(quick if job == "maxcut" else qharbor.Bench(suite="suite.toml"))
    with pytest.raises(qharbor.JobError, match="ended before it finished"):
        run.wait()
    assert run.status() == "unfinished"


def test_ctrl_c_inside_a_real_kernel_is_an_interrupt():
    """The kernel raises the signal itself, and Numba then runs Python code to build the tuple that it returns."""
    script = """
import ctypes, sys, numba, numpy as np, qharbor.cli.devices
from qharbor.cli.app import execute
send = getattr(ctypes.CDLL(None), "raise")
send.argtypes, send.restype = [ctypes.c_int], ctypes.c_int
@numba.njit
def kernel():
    send(2)
    return np.zeros(2), 1.0
qharbor.cli.devices.print_rows = lambda *_, **__: kernel()
sys.exit(execute(["devices", "--offline"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)
