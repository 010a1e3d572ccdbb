"""Checks of this machine and of the AWS account. Each failure names its remedy."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from qharbor.aws.braket_jobs import ACTIVE_STATES
from qharbor.aws.clients import client
from qharbor.aws.errors import error_code, explained
from qharbor.devices.catalogue import DeviceSpec
from qharbor.errors import InputError, QharborError
from qharbor.launch.cloud.account import Account
from qharbor.launch.cloud.braket import search
from qharbor.launch.instances import smallest_instance
from qharbor.launch.options import LaunchOptions
from qharbor.runtime.registry import installed_jobs
from qharbor.runtime.versions import check_requirements, installed_versions


class Finding(NamedTuple):
    check: str
    verdict: str
    """`ok`, `FAILED`, or `unknown` where AWS does not let the caller look."""
    detail: str


def examine(launch: LaunchOptions, spec: DeviceSpec) -> Iterator[Finding]:
    yield _attempt("versions", _versions)
    region = _attempt("region", lambda: Account.for_launch(launch, spec).region)
    yield region
    if region.verdict != "ok":
        return
    account = Account.for_launch(launch, spec)
    credentials = _attempt("credentials", lambda: client("sts", account.region).get_caller_identity()["Arn"])
    yield credentials
    if credentials.verdict != "ok":
        return
    yield _attempt("bucket", lambda: _bucket(account))
    yield _attempt("role", lambda: _role(account), may_be_hidden=True)
    yield _attempt("account", lambda: _enabled(account), may_be_hidden=True)
    yield _attempt("device", lambda: _device(account, spec))
    yield _attempt("quotas", lambda: _quotas(account), may_be_hidden=True)


def _attempt(name: str, check: Callable[[], str], *, may_be_hidden: bool = False) -> Finding:
    try:
        with explained():
            return Finding(name, "ok", check())
    except QharborError as error:
        hidden = may_be_hidden and error_code(error).startswith("AccessDenied")
        return Finding(name, "unknown" if hidden else "FAILED", str(error))


def _versions() -> str:
    check_requirements()
    versions = installed_versions()
    return ", ".join(f"{name} {versions[name]}" for name in ("qharbor", "python", "amazon-braket-sdk", "pennylane"))


def _bucket(account: Account) -> str:
    name = account.bucket
    region = client("s3", account.region).get_bucket_location(Bucket=name)["LocationConstraint"] or "us-east-1"
    if region != account.region:
        raise InputError(f"{name} is in {region}, and jobs run in {account.region}. Give a `bucket` there.")
    if account.launch.on != "sagemaker" and not name.startswith("amazon-braket-"):
        return f"{name}. Its name lacks amazon-braket-, so Braket can write to it only if it is tagged AmazonBraket."
    return name


def _role(account: Account) -> str:
    iam, arn = client("iam", account.region), account.role
    try:
        trust = iam.get_role(RoleName=arn.rpartition("/")[2])["Role"]["AssumeRolePolicyDocument"]
    except iam.exceptions.NoSuchEntityException:
        raise InputError(f"{arn} does not exist. Give another `role`, or deploy the stack.") from None
    if (principal := f"{account.launch.on}.amazonaws.com") not in str(trust):
        raise InputError(f"{arn} does not trust {principal}. Add it to the role's trust policy, or use the stack's.")
    return arn


def _enabled(account: Account) -> str:
    iam = client("iam", account.region)
    try:
        iam.get_role(RoleName="AWSServiceRoleForAmazonBraket")
    except iam.exceptions.NoSuchEntityException:
        raise InputError("Braket is not enabled in this account. Enable it in the Braket console.") from None
    return "Braket is enabled. Whether the QPUs' terms are accepted shows only in its console, under Permissions."


def _device(account: Account, spec: DeviceSpec) -> str:
    live = account.live_device(spec)
    return (
        f"{live.name} is {live.status.lower()}, with {live.qubits} qubits" if spec.billed else f"{spec.name} is local"
    )


def _quotas(account: Account) -> str:
    pages = client("service-quotas", account.region).get_paginator("list_service_quotas").paginate(ServiceCode="braket")
    quotas = {quota["QuotaName"]: quota["Value"] for quota in pages.search("Quotas")}
    usual = {smallest_instance(job.memory_gib) for job in installed_jobs()}
    for instance in [account.launch.instance] if account.launch.instance else sorted(usual):
        if any(f" {instance} " in f"{name} " and not value for name, value in quotas.items()):
            raise InputError(f"The quota for {instance} is 0. Choose another `instance`, or ask in Service Quotas.")
    active = sum(job["status"] in ACTIVE_STATES for job in search(account.region, [], 1_000))
    most = next(
        (value for name, value in quotas.items() if "concurrent" in name.lower() and "job" in name.lower()), None
    )
    if most is not None and active >= most:
        raise InputError(f"{active} of {most:.0f} concurrent jobs are in use. Wait, or ask for more in Service Quotas.")
    return f"{active} jobs are active" + (f", of at most {most:.0f}" if most else "")
