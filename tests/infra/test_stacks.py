"""The CDK app: its templates, and their handlers and policies at work on the stand-in."""

import json
import runpy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import json_command, write_graph
from stacks import INFRA, Stack, permissions, synthesise

import qharbor
from qharbor.bench.history import History
from qharbor.devices.catalogue import find_device
from qharbor.errors import InputError

EVERYTHING = """
regions = ["us-east-1", "eu-north-1"]
email = "team@example.com"
monthly_budget = 100
qpus = { garnet = 50 }
notebook = {}
schedules = [
    { suite = "tiny.toml" },
    { suite = "tiny.toml", name = "qpu", device = "garnet", max_cost = 2, days = ["MON"] },
]
"""
SUITE = 'seeds = 1\n[cases.cut]\njob = "maxcut"\ndata = "graph.txt"\nshots = 200\n'
SCHEDULES = {"us-east-1": "qharbor-tiny", "eu-north-1": "qharbor-qpu"}
TIME = "2027-01-04T03:00:00Z"


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    out = tmp_path_factory.mktemp("default")
    done = synthesise(out)
    assert done.returncode == 0, done.stderr
    return Stack(out, "us-east-1")


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    (folder / "settings.toml").write_text(EVERYTHING)
    (folder / "tiny.toml").write_text(SUITE)
    write_graph(folder / "graph.txt", 6)
    done = synthesise(folder / "out", folder / "settings.toml")
    assert done.returncode == 0, done.stderr
    return {region: Stack(folder / "out", region) for region in SCHEDULES}


def alerts(cloud):
    return [call.request["Message"] for call in cloud.calls if call.operation == "Publish"]


def nag_findings(out):
    reports = json.loads((out / "validation-report.json").read_text())["pluginReports"]
    return {violation["ruleName"] for report in reports for violation in report["violations"]}


def assert_calls_are_allowed(cloud, stacks):
    for call in cloud.calls:
        stack = next(
            (s for s in stacks.values() if s.outputs["Bucket"] == call.request.get("Bucket")), stacks[call.region]
        )
        role = stack.outputs["TrainingRole" if call.caller == "training" else "JobRole"].rpartition("/")[2]
        holder = {"testing": "person", "job": role, "training": role}.get(call.caller, call.caller)
        for action, resources, context in permissions(call):
            assert stack.allows(holder, action, resources, context), (holder, action, resources)


def test_the_templates_pass_cfn_lint_and_cdk_nag(default, everything):
    stacks = [default, *everything.values()]
    lint = subprocess.run(
        [Path(sys.executable).with_name("cfn-lint"), *(stack.path for stack in stacks)], capture_output=True
    )
    assert lint.returncode == 0, lint.stdout.decode()
    assert [nag_findings(stack.out) for stack in stacks] == [set()] * 3


def test_cdk_nag_objects_once_the_stated_reasons_are_taken_away(tmp_path):
    synthesise(tmp_path, script="import units.grants as g; g.accept = lambda *_: None; import app; app.main()")
    assert any("AwsSolutions-S1" in rule for rule in nag_findings(tmp_path))


def test_the_default_stack_runs_nothing_by_the_hour_and_keeps_its_bucket(default):
    assert not (default.of_type("Scheduler::Schedule") or default.of_type("SageMaker::NotebookInstance"))
    [(name, bucket)] = default.of_type("S3::Bucket").items()
    assert default.resources[name]["DeletionPolicy"] == "Retain"
    assert bucket["BucketName"].startswith("amazon-braket-")
    assert bucket["VersioningConfiguration"]["Status"] == "Enabled"
    for rule in bucket["LifecycleConfiguration"]["Rules"]:
        assert "ExpirationInDays" not in rule
        assert "NoncurrentVersionExpiration" not in rule or rule["Prefix"] == "checkpoints/"


def test_only_chosen_qpus_are_allowed_and_they_have_limits(default, everything):
    europe = everything["eu-north-1"]
    assert [limit["SpendingLimit"] for limit in europe.of_type("Braket::SpendingLimit").values()] == ["50.00"]
    for stack, allowed in ((default, {"sv1"}), *((stack, {"sv1", "garnet"}) for stack in everything.values())):
        for holder in ("person", stack.outputs["JobRole"].rpartition("/")[2]):
            usable = {
                name
                for name in ("sv1", "garnet", "emerald", "forte-1")
                if stack.allows(holder, "braket:CreateQuantumTask", [find_device(name).arn])
            }
            assert usable == allowed
            assert not stack.allows(holder, "s3:DeleteObject", [f"arn:aws:s3:::{stack.outputs['Bucket']}/history/a"])


@pytest.mark.parametrize("region", SCHEDULES)
def test_a_firing_becomes_one_job_one_record_and_a_page(cloud, capsys, everything, region):
    stack = everything[region]
    stack.deploy(cloud)
    arn = stack.fire(SCHEDULES[region], TIME)
    assert stack.fire(SCHEDULES[region], TIME) == arn
    cloud.wait()
    assert [(key.split(":")[3], job["status"]) for key, job in cloud.braket.jobs.items()] == [(region, "COMPLETED")]
    assert len(cloud.braket.tasks) == (region == "eu-north-1")

    assert "blank-" not in json.dumps(qharbor.open_run(arn, out="adopted").folder.manifest.to_json())
    running, completed = cloud.braket.events
    for event in (completed, running, completed):
        stack.deliver(event)
    shown = json_command(capsys, "bench", "history", "--cloud", "--region", region, "--out", "history.html")
    assert (shown["records"], shown["regressions"], alerts(cloud)) == (1, [], [])
    assert {(row["metric"], row["instance"]) for row in shown["trends"]} == {
        ("cut", "ml.m5.xlarge"),
        ("seconds", "ml.m5.xlarge"),
    }
    assert "data:image/png" in Path("history.html").read_text()
    metrics = cloud.client("cloudwatch", region).list_metrics(Namespace="qharbor")["Metrics"]
    assert {"Ended", "cut", "seconds"} <= {metric["MetricName"] for metric in metrics}
    assert json_command(capsys, "jobs", "fetch", arn)["failed_cases"] == 0
    assert_calls_are_allowed(cloud, everything)


def test_a_regression_and_a_failure_each_raise_one_alert(cloud, everything):
    stack = everything["us-east-1"]
    stack.deploy(cloud)
    history = History(f"s3://{stack.outputs['Bucket']}/history", cloud.client("s3"))

    def run(day):
        stack.fire("qharbor-tiny", TIME.replace("04T", f"0{day}T"))
        cloud.wait()
        for _ in range(2):
            stack.deliver(cloud.braket.events[-1])

    run(4)
    [record] = history.records()
    record["cases"][0]["quality"]["cut"] *= 1.2
    record["versions"]["numba"] = "0.1"
    for number in range(4):
        history.add(record | {"id": f"2001-{number}"})
    run(5)
    [message] = alerts(cloud)
    assert "cut on fast: cut is" in message

    cloud.python = "false"
    run(6)
    cloud.python = sys.executable
    assert len(alerts(cloud)) == 2
    assert "The job failed" in alerts(cloud)[1]
    assert_calls_are_allowed(cloud, everything)


def test_a_missed_or_late_run_raises_an_alert(cloud, everything):
    stack = everything["eu-north-1"]
    stack.deploy(cloud)
    today = datetime.now(UTC).replace(hour=3, minute=0, second=0, microsecond=0)
    monday = today + timedelta(days=14 - today.weekday())

    def watch(due):
        stack.fire("qharbor-qpu.watch", (due + timedelta(hours=6)).isoformat())
        return alerts(cloud)

    assert watch(monday - timedelta(days=28)) == watch(monday + timedelta(days=1)) == []
    assert "never created" in watch(monday)[0]
    cloud.braket.hold_jobs = True
    stack.fire("qharbor-qpu", monday.isoformat())
    assert "still queued" in watch(monday)[1]
    assert_calls_are_allowed(cloud, everything)


@pytest.mark.parametrize(("on", "device"), [("braket", "garnet"), ("local", "garnet"), ("sagemaker", "fast")])
def test_the_policies_allow_every_call_of_a_launch(cloud, everything, tmp_path, on, device):
    for stack in everything.values():
        stack.deploy(cloud)
    settings = qharbor.MaxCut(data=write_graph(tmp_path / "graph.txt", 5), device=device, shots=20, controls=False)
    assert qharbor.run(settings, on=on, max_cost=2).wait().result()["status"] == "completed"
    assert_calls_are_allowed(cloud, everything)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('regions = ["eu-north-1"]\nqpus = {garnet = 5}\nschedules = [{device = "garnet"}]', "needs a max_cost"),
        ('regions = ["eu-north-1"]\nschedules = [{device = "garnet", max_cost = 5}]', "spending limit"),
        ("qpus = {garnet = 5}", "eu-north-1"),
        ("schedules = [{}, {}]", "Two schedules"),
        ('regions = ["eu-central-1"]', "us-east-1"),
        ("shedules = []", "schedules"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        runpy.run_path(str(INFRA / "units" / "settings.py"))["read_settings"](tmp_path / "settings.toml")


def test_the_notebook_counts_idle_time_from_the_last_use(everything):
    idle = runpy.run_path(str(INFRA / "handlers" / "idle.py"))["seconds_idle"]
    kernel = {"last_activity": "1970-01-01T00:10:00.000000Z", "execution_state": "idle"}
    assert idle([kernel], uptime=5_000, now=1_000) == 400
    assert idle([kernel | {"execution_state": "busy"}], uptime=5_000, now=1_000) == 0
    assert idle([], uptime=30, now=1_000) == 30
    [hooks] = everything["us-east-1"].of_type("SageMaker::NotebookInstanceLifecycleConfig").values()
    assert subprocess.run(["bash", "-n"], input=hooks["OnStart"][0]["Content"], text=True).returncode == 0
