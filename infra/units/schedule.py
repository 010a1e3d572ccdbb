"""A benchmark that runs by itself, and the watch that says when it did not."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from aws_cdk import Stack
from aws_cdk import aws_scheduler as scheduler
from constructs import Construct

from qharbor.errors import InputError
from qharbor.files import visible_files, write_json
from qharbor.launch.budget import authorise
from qharbor.launch.cloud.bundle import write_bundle
from qharbor.launch.cloud.submit import NO_ACCOUNT, checked_request, specify_job, write_settings_channel
from qharbor.launch.options import LaunchOptions
from qharbor.launch.staging import stage
from qharbor.runtime.environment import SETTINGS_CHANNEL
from qharbor.runtime.folder import RunFolder
from qharbor.workloads.bench.settings import NO_HISTORY, Bench
from units.access import NO_RESOURCE, Access
from units.alerts import Alerts
from units.functions import Handler, scratch_folder
from units.grants import allow, arn, service_role
from units.settings import Schedule

# What stands in the rendered request for the values that only a firing knows.
BLANKS = {"name": "blank-job-name", "bucket": "blank-bucket", "role": f"arn:aws:iam::{NO_ACCOUNT}:role/blank"}
# Lambda unpacks at most 250 MB.
MAX_BYTES = 240 * 10**6


def render_job(schedule: Schedule, region: str, scratch: Path) -> Path:
    """A folder with `request.json`, and under `files/` what the CLI would upload for the same job."""
    options = schedule.model_dump(include={"max_cost", "time_limit", "instance"})
    launch = LaunchOptions(**options, on="braket", region=region, bucket=BLANKS["bucket"], role=BLANKS["role"])
    # The handler of a job's end keeps the history.
    settings = Bench(suite=schedule.suite, device=schedule.device, history=NO_HISTORY)
    estimate = stage(settings, launch, scratch / "run", offline=True)
    authorise([estimate], launch.max_cost or estimate.ceiling)
    folder = RunFolder(scratch / "run")
    spec, uploads = specify_job(folder, launch, offline=True, name=BLANKS["name"])
    if spec.input_bytes > MAX_BYTES:
        raise InputError(f"The data of the schedule {schedule.label} is above {MAX_BYTES // 10**6} MB. Use less.")
    request = checked_request(replace(spec, client_token="blank"))

    def place(uri: str) -> Path:
        path = scratch / "job" / "files" / uri.removeprefix(f"{spec.prefix}/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    write_bundle(spec.job, place(spec.bundle_uri), inner_jobs=folder.manifest.inner_jobs)
    # Whoever resumes the job gets the stack's bucket and role, and not the blanks.
    folder.save(folder.manifest.after_authorisation(launch.model_dump(exclude={"bucket", "role"})))
    write_settings_channel(folder, place(spec.input_uri(SETTINGS_CHANNEL)))
    for channel, path in uploads.items():
        for file, name in visible_files(path):
            shutil.copy(file, place(spec.input_uri(channel) + name))
    write_json(scratch / "job" / "request.json", {"blanks": BLANKS, "prefix": spec.prefix, "request": request})
    return scratch / "job"


class ScheduledBench(Construct):
    def __init__(self, scope: Construct, schedule: Schedule, access: Access, alerts: Alerts) -> None:
        super().__init__(scope, f"Schedule-{schedule.label}")
        self.alerts, name, storage = alerts, f"qharbor-{schedule.label}", access.storage
        files = render_job(schedule, Stack.of(self).region, scratch_folder(self))
        env = {"SCHEDULE": name, "BUCKET": storage.name, "ROLE": access.job_role.role_arn}
        fire = Handler(self, "fire", env, alerts.dead_letters, files)
        access.allow_creating_jobs(fire.role)
        storage.allow(fire.role, "PutObject AbortMultipartUpload", "jobs/")
        self._call("Firing", fire, name, f"cron(0 {schedule.hour} ? * {','.join(schedule.days)} *)")

        # A schedule and a function of its own, so that it works when the firing's do not.
        env = {
            "SCHEDULE": name,
            "TOPIC": alerts.topic.topic_arn,
            "DAYS": ",".join(schedule.days),
            "LATE_HOURS": str(schedule.late_hours),
        }
        watch = Handler(self, "watch", env, alerts.dead_letters)
        allow(watch.role, "braket: SearchJobs", ["*"], NO_RESOURCE)
        allow(watch.role, "scheduler: GetSchedule", [arn(self, "scheduler", f"schedule/default/{name}.watch")])
        allow(watch.role, "sns: Publish", [alerts.topic.topic_arn])
        self._call("Watching", watch, f"{name}.watch", f"cron(0 {(schedule.hour + schedule.late_hours) % 24} * * ? *)")

    def _call(self, what: str, handler: Handler, name: str, expression: str) -> None:
        role, queue = service_role(self, f"{what}Role", "scheduler"), self.alerts.dead_letters
        allow(role, "lambda: InvokeFunction", [handler.function.function_arn])
        allow(role, "sqs: SendMessage", [queue.queue_arn])
        kind = scheduler.CfnSchedule
        kind(
            self,
            what,
            name=name,
            schedule_expression=expression,
            flexible_time_window=kind.FlexibleTimeWindowProperty(mode="OFF"),
            target=kind.TargetProperty(
                arn=handler.function.function_arn,
                role_arn=role.role_arn,
                # Unlike the execution's id, the scheduled time is the same in every attempt.
                input=json.dumps({"time": "<aws.scheduler.scheduled-time>"}),
                dead_letter_config=kind.DeadLetterConfigProperty(arn=queue.queue_arn),
                retry_policy=kind.RetryPolicyProperty(maximum_event_age_in_seconds=3600, maximum_retry_attempts=5),
            ),
        )
