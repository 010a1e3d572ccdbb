"""AWS clients, and AWS's errors in words that name the remedy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import S3UploadFailedError
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ProfileNotFound

from qharbor.errors import InputError, JobError, QharborError, QuotaError

REGIONS = ("us-east-1", "us-west-1", "us-west-2", "eu-west-2", "eu-north-1")
# A retried request carries the same client token, so it cannot create anything twice.
RETRIES = Config(retries={"mode": "standard", "max_attempts": 8}, connect_timeout=10)


def home_region() -> str:
    """The region of the user's profile, or us-east-1 where it names none."""
    with explained():
        return os.environ.get("AWS_REGION") or boto3.Session().region_name or REGIONS[0]


@cache
def session(region: str) -> boto3.Session:
    return boto3.Session(region_name=region)


@cache
def client(service: str, region: str) -> Any:
    endpoint = os.environ.get("BRAKET_ENDPOINT") if service == "braket" else None
    return session(region).client(service, config=RETRIES, endpoint_url=endpoint)


def braket_session(region: str) -> Any:
    from braket.aws import AwsSession

    return AwsSession(boto_session=session(region), config=RETRIES)


def split_uri(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def upload_file(path: Path, uri: str, region: str | None = None) -> None:
    with explained():
        client("s3", region or home_region()).upload_file(str(path), *split_uri(uri))


def error_code(error: BaseException | None) -> str:
    """AWS's code for an error, also once it has been explained."""
    if isinstance(error, ClientError):
        return error.response["Error"].get("Code", "")
    return error_code(error.__cause__ or error.__context__) if error else ""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (NoCredentialsError, ProfileNotFound) as error:
        raise InputError(f"{error}. Run `aws configure` or `aws sso login`, or set AWS_PROFILE.") from error
    except ClientError as error:
        raise _explain(error) from error
    except (BotoCoreError, S3UploadFailedError) as error:
        raise JobError(f"A call to AWS did not go through: {error}") from error


def _explain(error: ClientError) -> QharborError:
    code, message = error_code(error), error.response["Error"].get("Message", "")
    said, text = f"AWS refused {error.operation_name} ({code}): {message.rstrip('.')}.", message.lower()
    if code in ("ServiceQuotaExceededException", "ResourceLimitExceeded"):
        refusal = QuotaError(f"{said} Wait for other jobs, choose another --instance, or ask in Service Quotas.")
        refusal.passing = "concurrent" in text or not ("instance" in text or "ml." in text)
        return refusal
    if code in ("ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException"):
        return InputError(f"{said} The credentials are expired or wrong: sign in again.")
    if code in ("DeviceOfflineException", "DeviceRetiredException"):
        return InputError(f"{said} `qharbor devices` shows which are online.")
    if "spending limit" in text:
        return JobError(f"{said} Raise the QPU's spending limit in the stack's settings.")
    if code.startswith("AccessDenied") or code == "403":
        causes = {
            ("agreement", "terms"): "Accept the third-party devices' terms in the Braket console, under Permissions.",
            ("service-linked", "service linked"): "Enable Braket for the account in the Braket console.",
            (
                "passrole",
            ): "You may not pass the job's role: attach the stack's launcher policy, or give another --role.",
            ("explicit deny",): "A policy denies it. The stack allows only the QPUs that have a spending limit.",
            ("assume",): "The job's role does not trust Braket: give another --role.",
        }
        remedy = next((cure for words, cure in causes.items() if any(word in text for word in words)), None)
        return InputError(
            f"{said} {remedy or 'Attach the launcher policy of the stack; `qharbor doctor` checks more.'}"
        )
    if code in ("ValidationException", "NoSuchBucket", "ResourceNotFoundException"):
        return InputError(said)
    return JobError(said)
