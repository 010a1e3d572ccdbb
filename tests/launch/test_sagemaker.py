"""SageMaker training jobs, through the sagemaker SDK and the stand-in."""

import json

import pytest
from helpers import spawn, until, without_timing, write_graph
from standin.model import check

import qharbor
from qharbor.errors import InputError


@pytest.fixture
def settings(tmp_path):
    return qharbor.MaxCut(data=write_graph(tmp_path / "graph.txt", 40), rounds=4, controls=False)


def test_the_entry_script_runs_under_sagemakers_contract(cloud, settings):
    cloud.deploy()
    run = qharbor.run(settings, on="sagemaker", max_cost=1, tags={"team": "a"})
    [sent] = [call.request for call in cloud.calls if call.operation == "CreateTrainingJob"]
    assert sent == run.folder.manifest.cloud.request
    assert without_timing(run.wait().result()) == without_timing(qharbor.run(settings).result())
    assert qharbor.open_run(run.arn, out="again").result()["cut"] == run.result()["cut"]


def test_checkpoints_survive_a_spot_interruption(cloud, settings):
    cloud.deploy()
    settings = settings.changed(rounds=12_000)
    run = qharbor.run(settings, on="sagemaker", max_cost=1, spot=True)
    [container] = until(lambda: list(cloud.sagemaker.containers.values()))
    until(lambda: "latest.safetensors" in container.synced)
    container.kill()
    assert run.wait().result()["rounds"] == 12_000
    assert "Resuming after step" in run.logs()


def test_a_lost_reply_makes_one_training_job(cloud, settings):
    cloud.deploy()
    cloud.faults["CreateTrainingJob"] = ["drop"]
    run = qharbor.run(settings, on="sagemaker", max_cost=1)
    assert [job["TrainingJobArn"] for job in cloud.sagemaker.jobs.values()] == [run.arn]


def test_the_sdks_log_stays_out_of_json(cloud, settings):
    cloud.deploy()
    flags = ("--data", settings.data, "--on", "sagemaker", "--max-cost", 1, "--detach", "--json")
    assert [json.loads(spawn("run", "maxcut", *flags).communicate()[0])["arn"]] == [
        job["TrainingJobArn"] for job in cloud.sagemaker.jobs.values()
    ]


def test_several_instances_are_requested_and_priced(synthetic_swav):
    request = qharbor.dry_run(synthetic_swav, on="sagemaker", instances=2, spot=True)
    check("sagemaker", "CreateTrainingJob", request)
    assert request["HyperParameters"]["sagemaker_torch_distributed_enabled"] == "true"
    assert request["StoppingCondition"]["MaxWaitTimeInSeconds"] > request["StoppingCondition"]["MaxRuntimeInSeconds"]
    one, two = (qharbor.estimate(synthetic_swav, on="sagemaker", instances=count)["cost"] for count in (1, 2))
    assert two == pytest.approx(2 * one, abs=1e-5)


def test_a_cloud_device_is_refused(settings):
    with pytest.raises(InputError, match="`on='braket'`"):
        qharbor.dry_run(settings.changed(device="sv1"), on="sagemaker")
