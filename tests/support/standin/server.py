"""One loopback endpoint for all of AWS. It routes by the signature's service, records each call, and injects faults."""

import io
import json
import logging
import re
import socket
import threading
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

import boto3
from moto.core.base_backend import BackendDict
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from standin.braket import ACCOUNT, Braket
from standin.model import Refusal, check, service_model
from standin.sagemaker import SageMaker

SIGNATURE = re.compile(r"Credential=(?P<caller>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")
JOB_ROLE = f"arn:aws:iam::{ACCOUNT}:role/service-role/AmazonBraketJobsExecutionRole-test"


class Call(NamedTuple):
    caller: str
    """The access key, which tests set to the name of whoever calls."""
    service: str
    operation: str
    region: str
    request: dict


class Quotas:
    def __init__(self):
        self.values = {
            "Maximum number of concurrent jobs": 3,
            "Maximum number of instances of ml.m5.large for hybrid jobs": 5,
        }

    def ListServiceQuotas(self, request, region):
        return {"Quotas": [{"QuotaName": name, "Value": value} for name, value in self.values.items()]}


class StandIn:
    def __init__(self, folder, python):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.folder, self.python = folder, python
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        self._lock, self._client_lock, self._clients, self._threads = threading.Lock(), threading.Lock(), {}, []
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._forget()

    def _forget(self):
        BackendDict.reset()
        self.braket, self.sagemaker, self.quotas = Braket(self), SageMaker(self), Quotas()
        self.calls, self.stacks = [], {}
        self.faults = defaultdict(list)
        """For each operation, what its next calls meet: a `Refusal`, "drop" to lose the reply, or None."""

    def reset(self):
        self.braket.close()
        self.sagemaker.close()
        self.wait()
        self._forget()

    def close(self):
        self.reset()
        self._server.shutdown()

    def start(self, thread):
        self._threads.append(thread)
        thread.start()

    def wait(self):
        """Until every job has ended."""
        while self._threads:
            self._threads.pop().join()

    def client(self, service, region="us-east-1"):
        with self._client_lock:
            if (service, region) not in self._clients:
                keys = {"aws_access_key_id": "aws", "aws_secret_access_key": "aws"}
                self._clients[service, region] = boto3.client(service, region, endpoint_url=self.url, **keys)
        return self._clients[service, region]

    def deploy(self, region="us-east-1", outputs=None):
        """Make a bucket, and a stack whose outputs name it. Gives the bucket's name."""
        outputs = outputs or {"Bucket": f"amazon-braket-test-{region}", "JobRole": JOB_ROLE, "TrainingRole": JOB_ROLE}
        where = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self.client("s3", region).create_bucket(Bucket=outputs["Bucket"], **where)
        self.stacks[region] = outputs
        return outputs["Bucket"]

    def create_roles(self):
        """The job's role, and the one that enabling Braket makes. Only `doctor` looks for them."""
        trust = {"Effect": "Allow", "Principal": {"Service": "braket.amazonaws.com"}, "Action": "sts:AssumeRole"}
        for name in (JOB_ROLE.rpartition("/")[2], "AWSServiceRoleForAmazonBraket"):
            self.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps({"Statement": [trust]}))

    def require_bucket(self, name, region):
        buckets = [bucket["Name"] for bucket in self.client("s3").list_buckets()["Buckets"]]
        if name not in buckets or not name.startswith("amazon-braket-"):
            raise Refusal("ValidationException", f"Braket cannot write to the bucket {name}")
        if (self.client("s3").get_bucket_location(Bucket=name)["LocationConstraint"] or "us-east-1") != region:
            raise Refusal("ValidationException", f"The bucket {name} is in another region")

    def _serve(self, environ, start_response):
        http = Request(environ)
        caller, region, service = SIGNATURE.search(http.headers["Authorization"]).group("caller", "region", "service")
        own = {"braket": self.braket, "sagemaker": self.sagemaker, "servicequotas": self.quotas}.get(service)
        operation, request = self._parse(http, service)
        if caller != "aws":
            self.calls.append(Call(caller, service, operation, region, request))
        fault = self.faults[operation].pop(0) if self.faults[operation] and caller != "aws" else None
        if operation == "DescribeStacks":
            return self._describe_stack(request["StackName"], region)(environ, start_response)
        if own is None and fault is None:
            return self._moto(environ, start_response)
        try:
            if isinstance(fault, Refusal):
                raise fault
            check("service-quotas" if service == "servicequotas" else service, operation, request)
            with self._lock:
                response = Response(json.dumps(getattr(own, operation)(request, region)))
        except Refusal as refusal:
            body = json.dumps({"message": refusal.message, "__type": refusal.code})
            response = Response(body, refusal.status, {"x-amzn-ErrorType": refusal.code})
        if fault == "drop":
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return response(environ, start_response)

    def _describe_stack(self, name, region):
        """Moto's CloudFormation would need most of its optional packages."""
        if name != "qharbor" or region not in self.stacks:
            error = f"<Code>ValidationError</Code><Message>Stack with id {name} does not exist</Message>"
            return Response(f"<ErrorResponse><Error>{error}</Error></ErrorResponse>", 400)
        member = "<member><OutputKey>{}</OutputKey><OutputValue>{}</OutputValue></member>"
        outputs = "".join(member.format(*output) for output in self.stacks[region].items())
        stacks = f"<Stacks><member><Outputs>{outputs}</Outputs></member></Stacks>"
        return Response(f"<Response><DescribeStacksResult>{stacks}</DescribeStacksResult></Response>")

    @staticmethod
    def _parse(http, service):
        path = http.environ["RAW_URI"].partition("?")[0]
        if service == "s3":
            bucket, _, key = unquote(path)[1:].partition("/")
            reading = "GetObject" if key else "GetBucketLocation" if "location" in http.args else "ListBucket"
            operation = {"GET": reading, "HEAD": reading, "DELETE": "DeleteObject"}.get(http.method, "PutObject")
            return operation, {"Bucket": bucket, "Key": key}
        body = http.get_data()
        http.environ["wsgi.input"] = io.BytesIO(body)
        if service == "braket":
            for name in service_model("braket").operation_names:
                route = service_model("braket").operation_model(name).http
                match = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", route["requestUri"]), path)
                if match and route["method"] == http.method:
                    return name, json.loads(body or "{}") | {
                        key: unquote(text) for key, text in match.groupdict().items()
                    }
        if target := http.headers.get("X-Amz-Target"):
            return target.rpartition(".")[2], json.loads(body)
        if "/operation/" in path:
            return path.rpartition("/")[2], {}
        fields = {key: values[0] for key, values in parse_qs(body.decode(errors="replace")).items()}
        return fields.get("Action", f"{http.method} {path}"), fields
