"""Each job through the whole cloud path, on the stand-in."""

import os
from pathlib import Path

import pytest
from helpers import command, write_graph

import qharbor

QUGAN = {"epochs": 2, "epoch_steps": 1, "batch_size": 2, "graphs": 50, "eval_graphs": 20, "figures": False}


@pytest.fixture
def jobs(tmp_path, synthetic_swav):
    write_graph(tmp_path / "graph.txt", 20)
    (tmp_path / "suite.toml").write_text('seeds = 1\n[cases.a]\njob = "maxcut"\ndata = "graph.txt"\nrounds = 2')
    return {
        "qugan": qharbor.QuGAN(**QUGAN),
        "swav": synthetic_swav,
        "maxcut": qharbor.MaxCut(data=tmp_path / "graph.txt", rounds=2),
        "bench": qharbor.Bench(suite=str(tmp_path / "suite.toml")),
    }


def steady(value):
    """Without what differs from one run to the next."""
    if isinstance(value, list):
        return [steady(item) for item in value]
    if isinstance(value, dict):
        varying = ("run_dir", "cost", "id", "time", "run", "instance", "versions")
        return {key: steady(item) for key, item in value.items() if key not in varying and "seconds" not in key}
    return value


@pytest.mark.parametrize("job", ["qugan", "swav", "maxcut", "bench"])
def test_a_fetched_run_equals_the_local_one_and_can_be_used(cloud, capsys, jobs, job):
    cloud.deploy()
    remote = qharbor.run(jobs[job], on="braket", max_cost=1).wait()
    assert f"imported from {cloud.folder}" in remote.logs()
    assert command(capsys, "report", remote.path)[0] == 0
    if job in ("qugan", "swav"):
        use = ("generate", remote.path) if job == "qugan" else ("predict", remote.path, jobs[job].data)
        assert command(capsys, *use, "--out", "out.csv")[0] == 0
        assert len(Path("out.csv").read_text().splitlines()) == {"qugan": 1001, "swav": 25}[job]
    if "QHARBOR_IMAGE_PYTHON" not in os.environ:  # Other versions of torch and NumPy round differently.
        local = qharbor.run(jobs[job]).wait()
        assert steady(remote.result()) == steady(local.result())
        assert steady(remote.metrics()) == steady(local.metrics())


@pytest.mark.parametrize(
    ("job", "changes"),
    [
        ("qugan", {"gradient": "simulator"}),
        ("qugan", {"gradient": "spsa"}),
        ("qugan", {"gradient": "shift", "epochs": 1, "batch_size": 1}),
        ("swav", {"sample_size": 4, "epochs": 1, "batches": 1}),
        ("maxcut", {"sample_size": 6}),
        ("maxcut", {"sample_size": 2, "angles": "adagrad", "merge": "average", "rounds": 0, "data": "pair.txt"}),
    ],
)
def test_a_qpu_gets_exactly_the_estimated_tasks_and_shots(cloud, jobs, job, changes):
    cloud.deploy("eu-north-1")
    write_graph(Path("pair.txt"), 2)
    settings = jobs[job].changed(device="garnet", shots=10, **changes)
    estimate = qharbor.estimate(settings, on="braket")
    result = qharbor.run(settings, on="braket", max_cost=estimate["cost"]).wait().result()
    tasks = cloud.braket.tasks.values()
    sent = {"tasks": len(tasks), **{key: sum(task[key] for task in tasks) for key in ("shots", "circuits")}}
    assert result["status"] == "completed"
    assert sent == {key: estimate[key] for key in sent} == {key: result[key] for key in sent}
    assert cloud.braket.bill == pytest.approx(estimate["device_cost"])
    assert all("jobToken" in task for task in tasks)


def test_a_batch_of_256_images_takes_three_tasks_for_each_view(tmp_path):
    images = qharbor.swav.write_synthetic(tmp_path, sound=128, cracked=128, size=32)
    settings = qharbor.SwAV(
        data=images, encoder="small", holdout=0, epochs=1, batch_size=256, sample_size=16, device="garnet"
    )
    assert qharbor.estimate(settings)["tasks"] == 2 * 3


def test_generate_on_a_qpu_needs_a_cap_and_keeps_to_it(cloud, capsys, jobs):
    cloud.deploy("eu-north-1")
    flags = ("generate", qharbor.run(jobs["qugan"]).wait().path, "--device", "garnet", "--count", 3, "--out", "out.csv")
    assert [command(capsys, *flags, *cap)[0] for cap in ((), ("--max-cost", 0.1))] == [2, 2]
    assert not cloud.braket.tasks
    assert command(capsys, *flags, "--max-cost", 10)[0] == 0
    assert [task["circuits"] for task in cloud.braket.tasks.values()] == [3]
