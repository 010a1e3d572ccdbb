"""Policy statements, each with the reason for any wildcard in it."""

from collections.abc import Mapping, Sequence
from typing import Any

from aws_cdk import Acknowledgment, Aws, Stack, Validations
from aws_cdk import aws_iam as iam
from constructs import Construct

Holder = iam.Role | iam.ManagedPolicy


def arn(scope: Construct, service: str, resource: str) -> str:
    """Of a resource in the stack's own account and region."""
    return f"arn:aws:{service}:{Stack.of(scope).region}:{Aws.ACCOUNT_ID}:{resource}"


def accept(construct: Construct, rule: str, why: str) -> None:
    """State why a finding of cdk-nag's is accepted."""
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=why))


def add(holder: Holder, statement: iam.PolicyStatement) -> None:
    holder.add_to_policy(statement) if isinstance(holder, iam.Role) else holder.add_statements(statement)


def allow(
    holder: Holder, actions: str, resources: Sequence[str], why: str = "", only: Mapping[str, Any] | None = None
) -> None:
    """`actions` is a service and its verbs: `s3: GetObject PutObject`. `only` holds keys that must equal values."""
    service, *verbs = actions.split()
    conditions = {"StringEquals": only} if only else None
    add(
        holder,
        iam.PolicyStatement(actions=[service + verb for verb in verbs], resources=resources, conditions=conditions),
    )
    for resource in resources:
        if "*" in resource and why:
            accept(holder, f"IAM5[Resource::{resource.replace(Aws.ACCOUNT_ID, '<AWS::AccountId>')}]", why)


def service_role(scope: Construct, name: str, service: str, **options: Any) -> iam.Role:
    """A role that one service may assume, on behalf of this account alone."""
    own_account = {"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}}
    principal = iam.ServicePrincipal(
        f"{service}.amazonaws.com", conditions=own_account if service != "lambda" else None
    )
    return iam.Role(scope, name, assumed_by=principal, **options)


def allow_logging(role: iam.Role, group: str) -> None:
    why = "The service names a log stream for each run."
    allow(
        role,
        "logs: CreateLogGroup CreateLogStream DescribeLogStreams PutLogEvents",
        [arn(role, "logs", f"log-group:{group}:*")],
        why,
    )
