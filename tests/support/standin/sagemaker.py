"""SageMaker's training jobs, which moto only records."""

import json
import threading
import time

from standin.braket import ACCOUNT
from standin.container import Container
from standin.model import Refusal


class SageMaker:
    def __init__(self, cloud):
        self.cloud = cloud
        self.jobs, self.containers = {}, {}

    def CreateTrainingJob(self, request, region):
        name = request["TrainingJobName"]
        if name in self.jobs:
            raise Refusal("ResourceInUse", "Training job names must be unique")
        arn = f"arn:aws:sagemaker:{region}:{ACCOUNT}:training-job/{name}"
        state = {"TrainingJobStatus": "InProgress", "SecondaryStatus": "Training", "TrainingStartTime": time.time()}
        self.jobs[name] = request | state | {"TrainingJobArn": arn, "CreationTime": time.time(), "attempts": 0}
        self.cloud.start(threading.Thread(target=self._run, args=(self.jobs[name], region), daemon=True))
        return {"TrainingJobArn": arn}

    def _run(self, job, region):
        """A killed container is a spot interruption: the job starts again on a new one."""
        name = job["TrainingJobName"]
        while job["TrainingJobStatus"] == "InProgress":
            job["attempts"] += 1
            container = self.containers[name] = Container(
                self.cloud,
                region,
                name,
                bundle=json.loads(job["HyperParameters"]["sagemaker_submit_directory"]),
                channels={c["ChannelName"]: c["DataSource"]["S3DataSource"]["S3Uri"] for c in job["InputDataConfig"]},
                checkpoints=job["CheckpointConfig"]["S3Uri"],
                archive=f"{job['OutputDataConfig']['S3OutputPath']}/{name}/output/model.tar.gz",
                log_group="/aws/sagemaker/TrainingJobs",
            )
            status, _ = container.run_as_sagemaker(job)
            if not (container.killed and job["EnableManagedSpotTraining"]):
                break
        ending = "Stopped" if job["TrainingJobStatus"] == "Stopping" else "Failed" if status else "Completed"
        job |= {"TrainingEndTime": time.time(), "TrainingJobStatus": ending, "SecondaryStatus": ending}

    def DescribeTrainingJob(self, request, region):
        if request["TrainingJobName"] not in self.jobs:
            raise Refusal("ValidationException", "Requested resource not found.")
        return self.jobs[request["TrainingJobName"]]

    def StopTrainingJob(self, request, region):
        self.jobs[request["TrainingJobName"]]["TrainingJobStatus"] = "Stopping"
        self.containers[request["TrainingJobName"]].kill()
        return {}

    def close(self):
        for name, job in self.jobs.items():
            if job["TrainingJobStatus"] == "InProgress":
                self.StopTrainingJob({"TrainingJobName": name}, None)
