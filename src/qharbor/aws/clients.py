"""AWS's clients, one for each service and region."""

import os
from functools import cache
from typing import Any

import boto3
from botocore.config import Config

from qharbor.aws.errors import explained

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
