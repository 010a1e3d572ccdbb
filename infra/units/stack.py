"""One region's stack."""

from typing import Any

from aws_cdk import CfnOutput, Stack
from constructs import Construct

from qharbor.launch.cloud.account import BUCKET_OUTPUT, ROLE_OUTPUTS
from units.access import Access
from units.alerts import Alerts
from units.notebook import Notebook
from units.schedule import ScheduledBench
from units.settings import Settings
from units.storage import Storage


class Harbor(Stack):
    def __init__(self, scope: Construct, name: str, settings: Settings, **options: Any) -> None:
        super().__init__(scope, name, **options)
        storage = Storage(self, "Storage")
        access = Access(self, "Access", storage, settings)
        alerts = Alerts(self, "Alerts", storage, settings.email)
        if schedules := [schedule for schedule in settings.schedules if settings.region_of(schedule) == self.region]:
            alerts.add_dashboard()
        for schedule in schedules:
            ScheduledBench(self, schedule, access, alerts)
        if self.region == settings.regions[0] and settings.notebook:
            Notebook(self, "Notebook", settings.notebook, access, settings.regions[1:])
        if self.region == settings.regions[0] and settings.monthly_budget:
            alerts.add_budget(settings.monthly_budget)

        outputs = {
            BUCKET_OUTPUT: storage.bucket.bucket_name,
            ROLE_OUTPUTS["braket"]: access.job_role.role_arn,
            ROLE_OUTPUTS["sagemaker"]: access.training_role.role_arn,
            "LauncherPolicy": access.launcher.managed_policy_arn,
            "AlertTopic": alerts.topic.topic_arn,
        }
        for key, value in outputs.items():
            CfnOutput(self, key, value=value)
