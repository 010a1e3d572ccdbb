"""A schedule's firing: upload the job's files and create it, once however often this is called."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

import boto3

from qharbor.aws.addresses import split_uri
from qharbor.aws.braket_jobs import job_named
from qharbor.bench.firings import job_name

JOB = Path(__file__).with_name("job")


def handle(event: dict[str, Any], context: object) -> str:
    braket, s3 = boto3.client("braket"), boto3.client("s3")
    name = job_name(os.environ["SCHEDULE"], datetime.fromisoformat(event["time"]))
    # The client token covers two calls at once, and this a call so late that Braket has forgotten the token.
    if job := job_named(braket, name):
        return job["jobArn"]

    text = (JOB / "request.json").read_text()
    values = {"name": name, "bucket": os.environ["BUCKET"], "role": os.environ["ROLE"]}
    for key, blank in json.loads(text)["blanks"].items():
        text = text.replace(blank, values[key])
    rendered = json.loads(text)
    bucket, prefix = split_uri(rendered["prefix"])

    def upload(file: Path) -> None:
        s3.upload_file(str(file), bucket, f"{prefix}/{file.relative_to(JOB / 'files').as_posix()}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(upload, filter(Path.is_file, (JOB / "files").rglob("*"))))
    token = hashlib.sha256(rendered["prefix"].encode()).hexdigest()
    return braket.create_job(**rendered["request"] | {"clientToken": token})["jobArn"]
