"""What happens when a job ends: history, metrics and alerts. Also the dashboard and the budget."""

from aws_cdk import Aws, Duration, RemovalPolicy, Stack
from aws_cdk import aws_budgets as budgets
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from qharbor.launch.cloud.job_spec import JOB_TAG
from qharbor.workloads.bench.settings import HISTORY
from units.access import NO_RESOURCE, UNNAMED
from units.functions import Handler
from units.grants import accept, allow, arn
from units.storage import Storage

NAMESPACE = "qharbor"
NOTIFIED = "notified"


class Alerts(Construct):
    def __init__(self, scope: Construct, name: str, storage: Storage, email: str | None) -> None:
        super().__init__(scope, name)
        self.topic = sns.Topic(self, "Topic", enforce_ssl=True)
        if email:
            self.topic.add_subscription(subscriptions.EmailSubscription(email))
        self._let_publish("cloudwatch")

        self.dead_letters = sqs.Queue(
            self,
            "DeadLetters",
            enforce_ssl=True,
            retention_period=Duration.days(14),
            removal_policy=RemovalPolicy.DESTROY,
        )
        accept(self.dead_letters, "SQS3", "This is the dead-letter queue.")
        waiting = self.dead_letters.metric_approximate_number_of_messages_visible()
        waiting.create_alarm(
            self,
            "Undelivered",
            alarm_description="A qharbor firing or job event could not be handled. It is in the dead-letter queue.",
            threshold=1,
            evaluation_periods=1,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        ).add_alarm_action(actions.SnsAction(self.topic))

        env = {
            "HISTORY": f"s3://{storage.name}/{HISTORY}",
            "NOTIFIED": NOTIFIED,
            "JOB_TAG": JOB_TAG,
            "NAMESPACE": NAMESPACE,
            "TOPIC": self.topic.topic_arn,
        }
        ended = Handler(self, "ended", env, self.dead_letters)
        storage.allow(ended.role, "GetObject", "jobs/")
        storage.allow(ended.role, "GetObject PutObject", f"{HISTORY}/", f"{NOTIFIED}/")
        allow(ended.role, "braket: GetJob", [arn(self, "braket", "job/*")], UNNAMED)
        allow(ended.role, "cloudwatch: PutMetricData", ["*"], NO_RESOURCE, only={"cloudwatch:namespace": NAMESPACE})
        allow(ended.role, "sns: Publish", [self.topic.topic_arn])
        events.Rule(
            self,
            "JobChanged",
            event_pattern=events.EventPattern(source=["aws.braket"], detail_type=["Braket Job State Change"]),
            targets=[targets.LambdaFunction(ended.function, dead_letter_queue=self.dead_letters)],
        )

    def _let_publish(self, service: str) -> None:
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal(f"{service}.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )

    def add_dashboard(self) -> None:
        """Searches find the cases, so a changed suite needs no new dashboard."""

        def graph(metric: str, dimensions: str, statistic: str) -> cloudwatch.GraphWidget:
            search = f"SEARCH('{{{NAMESPACE},{dimensions}}} MetricName=\"{metric}\"', '{statistic}', 86400)"
            line = cloudwatch.MathExpression(expression=search, label="", period=Duration.days(1))
            return cloudwatch.GraphWidget(title=metric, left=[line], width=8)

        jobs = [graph(metric, "Job", "Sum") for metric in ("Ended", "Failed", "Regressions")]
        cases = [
            graph(metric, "Case,Device", "Average")
            for metric in ("seconds", "cut", "w1", "c2st", "cluster_accuracy", "auc")
        ]
        cloudwatch.Dashboard(
            self,
            "Dashboard",
            dashboard_name=f"qharbor-{Stack.of(self).region}",
            default_interval=Duration.days(14),
            widgets=[jobs, cases[:3], cases[3:]],
        )

    def add_budget(self, dollars: float) -> None:
        """It alerts and stops nothing. A budget covers every region, so one stack holds it."""
        self._let_publish("budgets")
        budget = budgets.CfnBudget
        subscriber = budget.SubscriberProperty(subscription_type="SNS", address=self.topic.topic_arn)
        budget(
            self,
            "Budget",
            budget=budget.BudgetDataProperty(
                budget_type="COST",
                time_unit="MONTHLY",
                budget_limit=budget.SpendProperty(amount=dollars, unit="USD"),
                cost_filters={"Service": ["Amazon Braket", "Amazon SageMaker"]},
            ),
            notifications_with_subscribers=[
                budget.NotificationWithSubscribersProperty(
                    notification=budget.NotificationProperty(
                        comparison_operator="GREATER_THAN", notification_type=kind, threshold=percent
                    ),
                    subscribers=[subscriber],
                )
                for kind, percent in (("ACTUAL", 80), ("FORECASTED", 100))
            ],
        )
