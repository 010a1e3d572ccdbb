"""Launching on the stand-in for Braket."""

import json
import signal
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import command, json_command, spawn, until, without_timing, write_graph
from standin.model import Refusal, check
from standin.server import JOB_ROLE

import qharbor
from qharbor.aws.validation import validate
from qharbor.errors import InputError, JobError
from qharbor.launch.cloud.bundle import write_bundle
from qharbor.launch.progress import ProgressDisplay
from qharbor.runtime.checkpoints import load_checkpoint
from qharbor.runtime.registry import find_job


@pytest.fixture
def graph(tmp_path):
    return write_graph(tmp_path / "in put" / "gräph.txt", 12)


@pytest.fixture
def small(graph):
    return qharbor.MaxCut(data=graph, sample_size=4, rounds=2, shots=20, controls=False)


def test_dry_run_needs_no_credentials_and_no_cap(cloud, capsys, graph, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    arguments = ("run", "maxcut", "--data", graph, "--on", "braket", "--device", "garnet", "--tags", "team=a b")
    request = json_command(capsys, *arguments, "--dry-run")
    check("braket", "CreateJob", request)
    assert ".ecr.eu-north-1." in request["algorithmSpecification"]["containerImage"]["uri"]
    assert request["tags"]["team"] == "a b"
    assert 900 < request["stoppingCondition"]["maxRuntimeInSeconds"] < 3600
    assert not cloud.calls
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"jobName": "a_b"}, "jobName"),
        ({"hyperParameters": {"a": "x" * 2501}}, "hyperParameters.a"),
        ({"hyperParameters": {str(key): "x" for key in range(101)}}, "hyperParameters"),
        ({"instanceConfig": {"instanceType": "ml.p3.2xlarge", "volumeSizeInGb": 30}}, "instanceType"),
        ({"stoppingCondition": {"maxRuntimeInSeconds": 432_001}}, "maxRuntimeInSeconds"),
        ({"vpc": "x"}, "vpc"),
    ],
)
def test_qharbor_and_the_stand_in_refuse_what_botocore_lets_through(small, change, named):
    request = qharbor.dry_run(small, on="braket") | change
    with pytest.raises(InputError, match=named):
        validate("braket", "CreateJob", request)
    with pytest.raises(Refusal):
        check("braket", "CreateJob", request)


def test_the_bundle_is_the_package_one_script_and_the_requirements(tmp_path):
    first, second = (write_bundle(find_job("qugan"), tmp_path / "source.tar.gz").read_bytes() for _ in range(2))
    with tarfile.open(tmp_path / "source.tar.gz") as archive:
        names = archive.getnames()
    assert first == second
    assert all(name.startswith(("qharbor/", "qharbor-")) and "__pycache__" not in name for name in names)
    assert [name.rpartition("/")[2] for name in names if "/jobs/" in name] == [
        "__init__.py",
        "qugan.py",
        "requirements.txt",
    ]


@pytest.mark.parametrize(("options", "message"), [({}, "needs a cap"), ({"max_cost": 0.001}, "above the cap")])
def test_nothing_is_created_without_a_sufficient_cap(cloud, small, options, message):
    cloud.deploy()
    with pytest.raises(InputError, match=message):
        qharbor.run(small, on="braket", out="run", **options)
    assert not cloud.braket.jobs
    assert not Path("run").exists()


def test_a_confirmation_sets_the_cap_that_it_stated(cloud, small):
    cloud.deploy("eu-north-1")
    cloud.braket.hold_jobs, asked = True, []
    settings = small.changed(device="garnet")
    with pytest.raises(InputError, match="Nothing was started"):
        qharbor.run(settings, on="braket", confirm=lambda _: False)
    run = qharbor.run(settings, on="braket", confirm=lambda question: asked.append(question) or True)
    cap, job = run.folder.manifest.launch["max_cost"], cloud.braket.jobs[run.arn]
    assert f"USD {cap:.2f}" in asked[0]
    most = float(job["hyperParameters"]["max_cost"]) + job["stoppingCondition"]["maxRuntimeInSeconds"] * 0.14 / 3600
    assert qharbor.estimate(settings, on="braket")["cost"] < most <= cap + 1e-8


def test_a_job_goes_from_launch_to_fetch_by_its_arn(cloud, capsys, graph, small):
    cloud.deploy()
    cloud.braket.hold_jobs = True
    (graph.parent / ".env").write_text("secret")
    run = qharbor.run(small, on="braket", max_cost=1, out="launched")
    assert json_command(capsys, "jobs", "status", "launched")["detail"] == "Position 2 in the queue."
    assert command(capsys, "jobs", "fetch", run.arn)[0] == 2
    [listed] = json_command(capsys, "jobs", "list")
    assert (listed["arn"], listed["status"]) == (run.arn, "queued")

    cloud.braket.hold_jobs = False
    result = json_command(capsys, "jobs", "wait", listed["name"])
    local = qharbor.run(small).wait()
    assert without_timing(result) == without_timing(local.result())
    assert 0 < result["cost"] < 0.05
    fetched = qharbor.open_run(result["run_dir"])
    assert fetched.metrics() == local.metrics()
    assert f"imported from {cloud.folder}" in command(capsys, "jobs", "logs", run.arn)[1]
    assert (fetched.path / "cut.csv").read_text() == (local.path / "cut.csv").read_text()
    assert {"report.html", "settings.json", "checkpoints", "figures"} <= {path.name for path in fetched.path.iterdir()}
    assert not any(".env" in call.request.get("Key", "") for call in cloud.calls)


def test_an_s3_input_brings_no_sibling(cloud, graph, small):
    bucket = cloud.deploy()
    for key in ("data/graph.txt", "data/graph.txt.old", "data_private/a.txt"):
        cloud.client("s3").upload_file(str(graph), bucket, key)
    run = qharbor.run(small.changed(data=f"s3://{bucket}/data/graph.txt"), on="braket", max_cost=1)
    assert run.result()["nodes"] == 12
    assert qharbor.estimate(small.changed(data=f"s3://{bucket}/data/graph.txt")) == qharbor.estimate(small)
    from qharbor.aws.s3 import cached_copy, channel_uri

    assert channel_uri(f"s3://{bucket}/data", "us-east-1") == f"s3://{bucket}/data/"
    assert sorted(path.name for path in cached_copy(f"s3://{bucket}/data", "us-east-1").iterdir()) == [
        "graph.txt",
        "graph.txt.old",
    ]


@pytest.mark.parametrize("faults", [["drop"], [Refusal("ThrottlingException", "Slow down", 429), "drop"]])
def test_throttling_and_a_lost_reply_make_one_job(cloud, small, faults):
    cloud.deploy()
    cloud.braket.hold_jobs, cloud.faults["CreateJob"] = True, faults
    assert [qharbor.run(small, on="braket", max_cost=1).arn] == list(cloud.braket.jobs)


@pytest.mark.parametrize("created", [True, False])
def test_a_launcher_that_dies_at_create_job_leaves_one_job_after_resume(cloud, small, monkeypatch, created):
    from qharbor.launch.cloud import braket

    cloud.deploy()
    cloud.braket.hold_jobs, create = True, braket.create

    def die(request, region):
        if created:
            create(request, region)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(braket, "create", die)
        qharbor.run(small, on="braket", max_cost=1, out="run")
    if not created:
        with pytest.raises(InputError, match="may exist"):
            qharbor.resume("run", on="local")
    assert [qharbor.resume("run").arn] == list(cloud.braket.jobs)


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        (Refusal("AccessDeniedException", "You must accept the user agreement", 403), "terms"),
        (Refusal("AccessDeniedException", "not authorized to perform: iam:PassRole", 403), "--role"),
        (Refusal("ServiceQuotaExceededException", "The quota for ml.m5.large is 0", 402), "Service Quotas"),
    ],
)
def test_a_refusal_names_its_remedy_and_leaves_no_folder(cloud, capsys, graph, refusal, remedy):
    cloud.deploy()
    cloud.faults["CreateJob"] = [refusal]
    status, _, err = command(
        capsys, "run", "maxcut", "--data", graph, "--on", "braket", "--max-cost", 1, "--out", "run"
    )
    assert status in (1, 2)
    assert remedy in err
    assert not Path("run").exists()


def test_two_resumes_at_once_make_one_job(cloud, small):
    cloud.deploy()
    cloud.braket.hold_jobs = True
    run = qharbor.run(small, on="braket", max_cost=1)
    assert cloud.braket.jobs[run.arn]["jobName"] == run.path.name
    run.cancel()
    until(lambda: run.status() == "unfinished")
    for options, message in (({"max_cost": 0.001}, "above the cap"), ({"instances": 2}, "`on='sagemaker'`")):
        with pytest.raises(InputError, match=message):
            qharbor.resume(run, **options)
    with ThreadPoolExecutor(2) as pool:
        arns = {handle.arn for handle in pool.map(qharbor.resume, [run.path] * 2)}
    assert (len(arns), len(cloud.braket.jobs)) == (1, 2)


def test_a_job_is_fetched_though_its_log_is_denied_and_resumes_here_from_s3(cloud, graph, small):
    cloud.client("s3").upload_file(str(graph), bucket := cloud.deploy(), "data/graph.txt")
    run = qharbor.run(small.changed(data=f"s3://{bucket}/data/graph.txt"), on="braket", max_cost=1, time_limit=1e-3)
    cloud.faults["DescribeLogStreams"] = [Refusal("AccessDeniedException", "No", 403)]
    assert run.result()["status"] == "stopped"
    assert qharbor.resume(run, on="local").result()["status"] == "completed"


def test_without_a_stack_the_flags_name_the_bucket_and_role(cloud, small):
    cloud.braket.hold_jobs = True
    with pytest.raises(InputError, match="no qharbor stack in us-east-1"):
        qharbor.run(small, on="braket", max_cost=1)
    cloud.client("s3").create_bucket(Bucket="amazon-braket-mine")
    assert qharbor.run(small, on="braket", max_cost=1, bucket="amazon-braket-mine", role=JOB_ROLE).status() == "queued"


def test_a_failed_job_says_why(cloud, small):
    cloud.deploy("eu-north-1")
    cloud.braket.failing_tasks = {0, 1}
    run = qharbor.run(small.changed(device="garnet"), on="braket", max_cost=5)
    with pytest.raises(JobError, match="lost its calibration"):
        run.wait()
    assert run.result()["status"] == "failed"
    assert run.result()["cost"] >= cloud.braket.bill


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_an_ended_qpu_job_resumes_within_its_cap_and_repeats_one_step(cloud, small, ending):
    cloud.deploy("eu-north-1")
    settings = small.changed(device="garnet", rounds=3)
    estimate = qharbor.estimate(settings, on="braket")
    cloud.braket.hold_tasks_after = estimate["tasks"] - 1
    cap = estimate["cost"] + 0.5
    run = qharbor.run(settings, on="braket", max_cost=cap)
    until(lambda: len(cloud.braket.tasks) == estimate["tasks"])
    container = cloud.braket.containers[run.arn]
    until(
        lambda: (
            container.synced["latest.safetensors"] == (container.root / "checkpoints/latest.safetensors").read_bytes()
        )
    )
    run.cancel() if ending == "cancel" else container.kill()
    with pytest.raises(JobError, match="cancelled" if ending == "cancel" else "failed"):
        run.wait()
    assert load_checkpoint(run.path / "checkpoints").progress["steps"] > 0

    cloud.braket.hold_tasks_after = None
    result = qharbor.resume(run.arn).wait().result()
    assert result["status"] == "completed"
    assert len(cloud.braket.jobs) == 2
    assert result["tasks"] == len(cloud.braket.tasks) == estimate["tasks"] + 1
    assert cloud.braket.bill <= result["cost"] <= cap


def test_a_run_stops_at_its_cap_and_goes_on_under_a_higher_one(cloud, capsys, graph, small):
    cloud.deploy("eu-north-1")
    cloud.braket.failing_tasks = {2}
    cap = qharbor.estimate(small.changed(device="garnet"))["cost"]
    flags = ("--data", graph, "--sample-size", 4, "--rounds", 2, "--shots", 20, "--device", "garnet", "--out", "run")
    result = json_command(capsys, "run", "maxcut", *flags, "--max-cost", cap, status=3)
    assert result["status"] == "stopped"
    assert cloud.braket.bill == pytest.approx(result["cost"])
    assert result["cost"] <= cap
    assert "stopped" in Path("run/report.html").read_text()
    assert json_command(capsys, "resume", "run", "--max-cost", cap + 1)["cost"] == pytest.approx(cloud.braket.bill)


def test_ctrl_c_cancels_a_local_runs_queued_tasks(cloud, graph):
    cloud.deploy("eu-north-1")
    cloud.braket.hold_tasks_after = 0
    process = spawn("run", "maxcut", "--data", graph, "--device", "garnet", "--max-cost", 5, "--out", "run")
    until(lambda: Path("run/log.txt").exists() and "position 7" in Path("run/log.txt").read_text())
    process.send_signal(signal.SIGINT)
    _, err = process.communicate()
    assert process.returncode == 130
    assert "qharbor resume" in err
    assert [task["status"] for task in cloud.braket.tasks.values()] == ["CANCELLED"]


def test_ctrl_c_says_that_a_cloud_job_is_still_billing(cloud, graph):
    cloud.deploy()
    cloud.braket.hold_jobs = True
    process = spawn("run", "maxcut", "--data", graph, "--on", "braket", "--max-cost", 1)
    until(lambda: any(call.operation == "GetJob" for call in cloud.calls))
    process.send_signal(signal.SIGINT)
    assert "still billing" in process.communicate()[1]
    assert process.returncode == 130


def test_a_sweep_keeps_to_the_quota_and_one_cap_and_picks_up_again(cloud, small, monkeypatch):
    cloud.deploy()
    cloud.braket.concurrent_jobs = 2
    one = qharbor.estimate(small, on="braket")["cost"]
    with pytest.raises(InputError, match="above the cap"):
        qharbor.sweep(small, seeds=3, out="sweep", on="braket", max_cost=2 * one)

    def sleep(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ProgressDisplay, "show_progress", sleep)
        qharbor.sweep(small, seeds=3, out="sweep", on="braket", max_cost=0.5)
    assert len(cloud.braket.jobs) == 2
    assert qharbor.sweep(small, seeds=3, out="sweep", on="braket", max_cost=0.5).summary()["status"] == "completed"
    assert (len(cloud.braket.jobs), cloud.braket.most_active) == (3, 2)
    shares = [json.loads(path.read_text())["launch"]["max_cost"] for path in Path("sweep").glob("*/run.json")]
    assert sum(shares) == pytest.approx(0.5)


def test_doctor_names_each_failure_with_its_remedy(cloud, capsys):
    def verdicts(*flags, status):
        return {row["check"]: row for row in json_command(capsys, "doctor", *flags, status=status)}

    assert "cdk deploy" in verdicts(status=1)["bucket"]["detail"]
    cloud.deploy()
    assert "does not exist" in verdicts(status=1)["role"]["detail"]
    cloud.create_roles()
    assert {row["verdict"] for row in verdicts("--device", "sv1", status=0).values()} == {"ok"}
    cloud.quotas.values["Maximum number of instances of ml.m5.large for hybrid jobs"] = 0
    assert "Service Quotas" in verdicts(status=1)["quotas"]["detail"]
    assert "--region" in verdicts("--region", "eu-central-1", status=1)["region"]["detail"]


def test_devices_is_live_or_says_that_it_is_not(cloud, capsys, monkeypatch):
    assert {"name": "garnet", "status": "online"}.items() <= next(
        row for row in json_command(capsys, "devices") if row["name"] == "garnet"
    ).items()
    cloud.faults["SearchDevices"] = [Refusal("AccessDeniedException", "No", 403)]
    status, out, err = command(capsys, "devices")
    assert (status, "emerald" in out, "built-in list of" in err) == (0, True, True)
