"""The Braket API. Each method is one operation; it takes the request and its region."""

import json
import threading
import time
import uuid

from standin.container import Container
from standin.devices import real_devices
from standin.model import Refusal

ACCOUNT = "123456789012"
ACTIVE = ("QUEUED", "RUNNING", "CANCELLING")


class Braket:
    def __init__(self, cloud):
        self.cloud = cloud
        self.devices = real_devices()
        self.jobs, self.tasks, self.tokens, self.containers = {}, {}, {}, {}
        self.events = []
        self.concurrent_jobs = 3
        self.most_active = 0
        self.hold_jobs = False
        """Jobs stay queued while this is set."""
        self.hold_tasks_after = None
        """Tasks past this many stay queued."""
        self.failing_tasks = set()
        """The numbers, from 0, of the tasks that fail."""

    @property
    def bill(self):
        return sum(task["bill"] for task in self.tasks.values() if task["status"] != "CANCELLED")

    def _device(self, arn, region):
        if arn not in self.devices or region not in self.devices[arn].regions:
            raise Refusal("ResourceNotFoundException", f"No device {arn} in {region}", 404)
        return self.devices[arn]

    @staticmethod
    def _find(things, arn, region):
        if arn not in things or arn.split(":")[3] != region:
            raise Refusal("ResourceNotFoundException", f"{arn} was not found in {region}", 404)
        return things[arn]

    def GetDevice(self, request, region):
        return self._device(request["deviceArn"], region).describe()

    def SearchDevices(self, request, region):
        return {"devices": [device.summary() for device in self.devices.values() if region in device.regions]}

    def CreateQuantumTask(self, request, region):
        if request["clientToken"] not in self.tokens:
            device, action = self._device(request["deviceArn"], region), json.loads(request["action"])
            programs = device.admit(action, request["shots"])
            self.cloud.require_bucket(request["outputS3Bucket"], region)
            name = uuid.uuid4()
            arn = self.tokens[request["clientToken"]] = f"arn:aws:braket:{region}:{ACCOUNT}:quantum-task/{name}"
            self.tasks[arn] = request | {
                "quantumTaskArn": arn,
                "status": "QUEUED",
                "number": len(self.tasks),
                "circuits": len(programs),
                "bill": device.bill(request["shots"]),
                "createdAt": time.time(),
                "outputS3Directory": f"{request['outputS3KeyPrefix']}/{name}",
                "queueInfo": {"queue": "QUANTUM_TASKS_QUEUE", "position": "7"},
            }
        return {"quantumTaskArn": self.tokens[request["clientToken"]]}

    def GetQuantumTask(self, request, region):
        task = self._find(self.tasks, request["quantumTaskArn"], region)
        held = self.hold_tasks_after is not None and task["number"] >= self.hold_tasks_after
        if task["status"] == "QUEUED" and task["number"] in self.failing_tasks:
            task |= {"status": "FAILED", "failureReason": "The device lost its calibration."}
        elif task["status"] == "QUEUED" and not held:
            result = self.devices[task["deviceArn"]].run(
                task["quantumTaskArn"], json.loads(task["action"]), task["shots"]
            )
            key = f"{task['outputS3Directory']}/results.json"
            self.cloud.client("s3", region).put_object(Bucket=task["outputS3Bucket"], Key=key, Body=json.dumps(result))
            task["status"] = "COMPLETED"
        return task

    def CancelQuantumTask(self, request, region):
        task = self._find(self.tasks, request["quantumTaskArn"], region)
        if task["status"] != "QUEUED":
            raise Refusal("ConflictException", "The task has ended", 409)
        task["status"] = "CANCELLED"
        return {"quantumTaskArn": task["quantumTaskArn"], "cancellationStatus": "CANCELLING"}

    def CreateJob(self, request, region):
        if request["clientToken"] not in self.tokens:
            self._admit(request, region)
            arn = self.tokens[request["clientToken"]] = f"arn:aws:braket:{region}:{ACCOUNT}:job/{uuid.uuid4()}"
            queue = {"queue": "JOBS_QUEUE", "position": "2"}
            self.jobs[arn] = request | {"jobArn": arn, "status": "QUEUED", "createdAt": time.time(), "queueInfo": queue}
            self.most_active = max(self.most_active, len(self._active(region)))
            self.cloud.start(threading.Thread(target=self._run, args=(self.jobs[arn], region), daemon=True))
        return {"jobArn": self.tokens[request["clientToken"]]}

    def _active(self, region):
        return [job for arn, job in self.jobs.items() if job["status"] in ACTIVE and f":{region}:" in arn]

    def _admit(self, request, region):
        device = request["deviceConfig"]["device"]
        if not device.startswith("local:") and (status := self._device(device, region).status) in (
            "OFFLINE",
            "RETIRED",
        ):
            raise Refusal(f"Device{status.title()}Exception", f"The device is {status}", 424)
        if f".ecr.{region}." not in request["algorithmSpecification"]["containerImage"]["uri"]:
            raise Refusal("ValidationException", "The image is in another region")
        if request["checkpointConfig"]["localPath"].startswith(("/opt/ml", "/opt/braket", "/tmp", "/usr/local/nvidia")):
            raise Refusal("ValidationException", "The checkpoint path is reserved")
        if set("\n$(&`") & set("".join(request.get("hyperParameters", {}).values())):
            raise Refusal("ValidationException", "A hyperparameter holds a forbidden character")
        self.cloud.require_bucket(request["outputDataConfig"]["s3Path"].split("/")[2], region)
        if len(self._active(region)) >= self.concurrent_jobs:
            raise Refusal("ServiceQuotaExceededException", "You have exceeded the quota of concurrent jobs", 402)

    def _run(self, job, region):
        while self.hold_jobs and job["status"] == "QUEUED":
            time.sleep(0.02)
        if job["status"] != "QUEUED":
            return self._move(job, "CANCELLED")
        container = self.containers[job["jobArn"]] = Container(
            self.cloud,
            region,
            job["jobName"],
            bundle=job["algorithmSpecification"]["scriptModeConfig"]["s3Uri"],
            channels={
                c["channelName"]: c["dataSource"]["s3DataSource"]["s3Uri"] for c in job.get("inputDataConfig", ())
            },
            checkpoints=job["checkpointConfig"]["s3Uri"],
            archive=job["outputDataConfig"]["s3Path"] + "/output/model.tar.gz",
            log_group="/aws/braket/jobs",
        )
        job["startedAt"] = time.time()
        self._move(job, "RUNNING")
        try:
            status, reason = container.run_as_braket(job, token=job["jobArn"][-36:])
        except Exception as error:
            status, reason = 1, f"The stand-in failed: {error!r}"
        if status and job["status"] != "CANCELLING":
            job["failureReason"] = f"AlgorithmError: {reason or f'exit code {status}'}"[:1024]
        job["endedAt"] = time.time()
        return self._move(job, "CANCELLED" if job["status"] == "CANCELLING" else "FAILED" if status else "COMPLETED")

    def _move(self, job, status):
        detail = {"jobArn": job["jobArn"], "status": status}
        region = job["jobArn"].split(":")[3]
        self.events.append(
            {"source": "aws.braket", "detail-type": "Braket Job State Change", "region": region, "detail": detail}
        )
        job["status"] = status

    def GetJob(self, request, region):
        return self._find(self.jobs, request["jobArn"], region)

    def CancelJob(self, request, region):
        job = self._find(self.jobs, request["jobArn"], region)
        if job["status"] not in ACTIVE:
            raise Refusal("ConflictException", "The job has ended", 409)
        job["status"] = "CANCELLING"
        if container := self.containers.get(job["jobArn"]):
            container.kill()
        for task in self.tasks.values():
            if task.get("jobToken") == job["jobArn"][-36:] and task["status"] == "QUEUED":
                task["status"] = "CANCELLED"
        return {"jobArn": job["jobArn"], "cancellationStatus": "CANCELLING"}

    def SearchJobs(self, request, region):
        jobs = [
            job | {"device": job["deviceConfig"]["device"]} for arn, job in self.jobs.items() if f":{region}:" in arn
        ]
        for rule in request["filters"]:
            if rule["name"] not in ("jobArn", "jobName", "deviceArn", "createdAt"):
                raise Refusal("ValidationException", f"There is no filter {rule['name']}")
            jobs = [job for job in jobs if rule["values"][0] in job[rule["name"]]]
        return {"jobs": jobs}

    def close(self):
        for arn, job in self.jobs.items():
            if job["status"] in ACTIVE:
                self.CancelJob({"jobArn": arn}, arn.split(":")[3])
