"""Runs a job as its container would: from the uploaded bundle, in a process of its own, with S3 for all its files."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import threading
import time
from pathlib import Path

import qharbor

# Braket's bootstrap puts the unpacked folder last on the path, and writes an exception to the failure file.
BOOTSTRAP = """
import os, pkgutil, runpy, sys
code, entry, failure = sys.argv[1:]
sys.path.append(code)
if entry.endswith(".py"):
    entry = os.path.realpath(entry)
    sys.path.insert(0, os.path.dirname(entry))  # As for any script.
    runpy.run_path(entry, run_name="__main__")
    sys.exit()
function = pkgutil.resolve_name(entry)
print("qharbor was imported from", sys.modules["qharbor"].__file__, flush=True)
try:
    function()
except Exception as error:
    open(failure, "w").write(f"{type(error).__name__}: {error}")
    sys.exit(1)
"""
UNPACKING = threading.Lock()


def split(uri):
    return uri.removeprefix("s3://").partition("/")[::2]


class Container:
    def __init__(self, cloud, region, name, *, bundle, channels, checkpoints, archive, log_group):
        self.cloud, self.name, self.s3, self.logs = (
            cloud,
            name,
            cloud.client("s3", region),
            cloud.client("logs", region),
        )
        self.bundle, self.channels, self.checkpoints, self.archive = bundle, channels, checkpoints, archive
        self.stream = {"logGroupName": log_group, "logStreamName": f"{name}/0000/algo-1"}
        self.root = Path(tempfile.mkdtemp(dir=cloud.folder))
        self.env = {"AWS_ACCESS_KEY_ID": "job", "AWS_REGION": region, "AWS_DEFAULT_REGION": region}
        self.process, self.killed, self.synced, self.logged = None, False, {}, 0

    def kill(self):
        """With no grace, and with no last sync."""
        self.killed = True
        if self.process:
            self.process.kill()

    def run(self, entry, env):
        """The exit status, and the failure file's text."""
        for name in ("model", "checkpoints", "input"):
            (self.root / name).mkdir()
        for name, uri in self.channels.items():
            self._download(uri, self.root / "input" / name)
        self._download(self.checkpoints, self.root / "checkpoints")
        code, failure, log = self._unpack(), self.root / "failure", self.root / "log"
        if not self.logs.describe_log_groups(logGroupNamePrefix=self.stream["logGroupName"])["logGroups"]:
            self.logs.create_log_group(logGroupName=self.stream["logGroupName"])
        if not self.logs.describe_log_streams(logGroupName=self.stream["logGroupName"], logStreamNamePrefix=self.name)[
            "logStreams"
        ]:
            self.logs.create_log_stream(**self.stream)
        command = [self.cloud.python, "-P", "-c", BOOTSTRAP, code, entry, failure]
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, cwd=code, env=os.environ | self.env | env, stdout=output, stderr=output
            )
            while self.process.poll() is None and not self.killed:
                self._sync(log)
                time.sleep(0.1)
        self.process.kill()
        self.process.wait()
        if not self.killed:
            self._sync(log)
            self._upload_results()
        return self.process.returncode, failure.read_text() if failure.exists() else ""

    def _download(self, uri, folder):
        """S3 addresses are prefixes: `data` also brings `data_private`."""
        bucket, prefix = split(uri)
        for item in self.s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix).search("Contents"):
            if item:
                target = folder / item["Key"][prefix.rfind("/") + 1 :]
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(self.s3.get_object(Bucket=bucket, Key=item["Key"])["Body"].read())

    def _unpack(self):
        bucket, key = split(self.bundle)
        data = self.s3.get_object(Bucket=bucket, Key=key)["Body"].read()
        code = self.cloud.folder / f"code-{hashlib.sha256(data).hexdigest()[:12]}"
        with UNPACKING:
            if not code.exists():
                with tarfile.open(fileobj=io.BytesIO(data)) as archive:
                    archive.extractall(code, filter="data")
                self._lend_compiled_kernels(code / "qharbor")
        return code

    @staticmethod
    def _lend_compiled_kernels(package):
        """Spares the tests a second compilation. Numba takes the kernels only for sources that are the same."""
        checkout = Path(qharbor.__file__).parent
        for source in package.rglob("*.py"):
            if (original := checkout / source.relative_to(package)).exists():
                shutil.copystat(original, source)
        for kernel in checkout.rglob("*.nb[ic]"):
            target = package / kernel.relative_to(checkout)
            target.parent.mkdir(exist_ok=True)
            shutil.copy2(kernel, target)

    def _sync(self, log):
        bucket, prefix = split(self.checkpoints)
        for file in (self.root / "checkpoints").iterdir():
            try:
                data = file.read_bytes()
            except FileNotFoundError:
                continue
            if self.synced.get(file.name) != data:
                self.synced[file.name] = data
                self.s3.put_object(Bucket=bucket, Key=f"{prefix.rstrip('/')}/{file.name}", Body=data)
        lines = log.read_text().split("\n")[self.logged : -1]
        self.logged += len(lines)
        if events := [{"timestamp": int(1000 * time.time()), "message": line} for line in lines if line]:
            self.logs.put_log_events(**self.stream, logEvents=events)

    def _upload_results(self):
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w:gz") as archive:
            for entry in (self.root / "model").iterdir():
                archive.add(entry, entry.name)
        bucket, key = split(self.archive)
        self.s3.put_object(Bucket=bucket, Key=key, Body=data.getvalue())

    def run_as_braket(self, request, token):
        hyperparameters, bucket = self.root / "hyperparameters.json", split(self.archive)[0]
        hyperparameters.write_text(json.dumps(request.get("hyperParameters", {})))
        env = {
            "JOB_NAME": self.name,
            "JOB_TOKEN": token,
            "DEVICE_ARN": request["deviceConfig"]["device"],
            "HP_FILE": hyperparameters,
            "INPUT_DIR": self.root / "input",
            "JOB_RESULTS_DIR": self.root / "model",
            "CHECKPOINT_DIR": self.root / "checkpoints",
            "OUT_S3_BUCKET": bucket,
            "TASK_RESULTS_S3_URI": f"s3://{bucket}/jobs/{self.name}/tasks",
        }
        entry = request["algorithmSpecification"]["scriptModeConfig"]["entryPoint"]
        return self.run(entry, {f"AMZN_BRAKET_{name}": str(value) for name, value in env.items()})

    def run_as_sagemaker(self, request):
        values = {name: json.loads(text) for name, text in request["HyperParameters"].items()}
        local = {request["CheckpointConfig"]["LocalPath"]: str(self.root / "checkpoints")}
        env = {name: local.get(value, value) for name, value in request.get("Environment", {}).items()}
        env |= {f"SM_CHANNEL_{name.upper()}": str(self.root / "input" / name) for name in self.channels}
        user = {name: value for name, value in values.items() if not name.startswith("sagemaker_")}
        env |= {"SM_HPS": json.dumps(user), "SM_MODEL_DIR": str(self.root / "model"), "TRAINING_JOB_NAME": self.name}
        env["AWS_ACCESS_KEY_ID"] = "training"
        return self.run(values["sagemaker_program"], env)
