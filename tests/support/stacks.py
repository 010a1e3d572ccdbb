"""A synthesised stack, deployed by hand on the stand-in: its outputs, handlers, schedules and policies."""

import json
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from standin.braket import ACCOUNT

INFRA = Path(__file__).parents[2] / "infra"

# Lambda has the standard library, boto3 and the function's own files.
RUN_HANDLER = """
import importlib, json, sys
sys.path.insert(0, ".")
module, function = sys.argv[1].split(".")
print(json.dumps(getattr(importlib.import_module(module), function)(json.loads(sys.argv[2]), None)))
foreign = {"numpy", "pydantic", "lazy_loader", "braket", "platformdirs"} & set(sys.modules)
assert not foreign, foreign
"""


def synthesise(out, settings=None, script=None):
    context = json.dumps({"settings": str(settings)} if settings else {})
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_ACCESS")}
    env |= {"CDK_OUTDIR": str(out), "CDK_CONTEXT_JSON": context}
    return subprocess.run(
        [sys.executable, *(["-c", script] if script else ["app.py"])],
        cwd=INFRA,
        env=env,
        capture_output=True,
        text=True,
    )


def as_list(value):
    return value if isinstance(value, list) else [value]


class Stack:
    def __init__(self, out, region):
        self.out, self.region = out, region
        self.path = out / f"qharbor-{region}.template.json"
        self.template = json.loads(self.path.read_text())
        self.resources = self.template["Resources"]

    def of_type(self, kind):
        """Resolved properties, by logical id."""
        found = {name: resource for name, resource in self.resources.items() if resource["Type"] == f"AWS::{kind}"}
        return {name: self.resolve(resource["Properties"]) for name, resource in found.items()}

    def resolve(self, value):
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if not isinstance(value, dict):
            return value
        pseudo = {"AWS::AccountId": ACCOUNT, "AWS::Region": self.region, "AWS::Partition": "aws"}
        match value:
            case {"Ref": name} if name in pseudo:
                return pseudo[name]
            case {"Ref": name} if self.resources[name]["Type"] == "AWS::S3::Bucket":
                return self.resolve(self.resources[name]["Properties"]["BucketName"])
            case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
                return self.arn(name)
            case {"Fn::Join": [separator, parts]}:
                return separator.join(self.resolve(parts))
            case {"Fn::Sub": text}:
                return text.replace("${AWS::AccountId}", ACCOUNT).replace("${AWS::Partition}", "aws")
            case {"Fn::Base64": text}:
                return self.resolve(text)
        return {key: self.resolve(item) for key, item in value.items()}

    def arn(self, name):
        resource = self.resources[name]
        service, properties = resource["Type"].split("::")[1].lower(), resource.get("Properties", {})
        if resource["Type"] == "AWS::IAM::Role":
            return f"arn:aws:iam::{ACCOUNT}:role{properties.get('Path', '/')}{properties.get('RoleName', name)}"
        if service == "s3":
            return f"arn:aws:s3:::{self.resolve(properties['BucketName'])}"
        return f"arn:aws:{service}:{self.region}:{ACCOUNT}:{name}"

    @property
    def outputs(self):
        return {key: self.resolve(output["Value"]) for key, output in self.template["Outputs"].items()}

    def deploy(self, cloud):
        cloud.deploy(self.region, self.outputs)
        cloud.client("sns", self.region).create_topic(Name=self.outputs["AlertTopic"].rpartition(":")[2])
        for schedule in self.of_type("Scheduler::Schedule").values():
            cloud.client("scheduler", self.region).create_schedule(**schedule)

    def invoke(self, function_arn, event):
        """Run a function's own asset, with its own environment, as its own role."""
        function = self.of_type("Lambda::Function")[function_arn.rpartition(":")[2]]
        env = os.environ | function["Environment"]["Variables"]
        env |= {"AWS_DEFAULT_REGION": self.region, "AWS_ACCESS_KEY_ID": function["Role"].rpartition("/")[2]}
        code = self.out / f"asset.{function['Code']['S3Key'].removesuffix('.zip')}"
        command = [sys.executable, "-B", "-c", RUN_HANDLER, function["Handler"], json.dumps(event)]
        done = subprocess.run(command, cwd=code, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def fire(self, name, time):
        [target] = [each["Target"] for each in self.of_type("Scheduler::Schedule").values() if each["Name"] == name]
        assert self.allows(target["RoleArn"].rpartition("/")[2], "lambda:InvokeFunction", [target["Arn"]])
        return self.invoke(target["Arn"], json.loads(target["Input"].replace("<aws.scheduler.scheduled-time>", time)))

    def deliver(self, event):
        for rule in self.of_type("Events::Rule").values():
            if event["region"] == self.region and all(
                event[key] in allowed for key, allowed in rule["EventPattern"].items()
            ):
                self.invoke(rule["Targets"][0]["Arn"], event)

    def statements(self, holder):
        """Of a role by its name, or of the policy for people."""
        if holder == "person":
            policies = list(self.of_type("IAM::ManagedPolicy").values())
        else:
            policies = [
                p for p in self.of_type("IAM::Policy").values() if any(r.endswith(f"/{holder}") for r in p["Roles"])
            ]
        return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]

    def allows(self, holder, action, resources, context=None):
        """IAM's rule: each resource needs an allowance, and none may meet a denial."""

        def effects(resource):
            for statement in self.statements(holder):
                patterns = as_list(statement.get("Resource", statement.get("NotResource")))
                covered = any(fnmatchcase(resource, pattern) for pattern in patterns) == ("Resource" in statement)
                conditions = statement.get("Condition", {}).get("StringEquals", {})
                holds = all((context or {}).get(key) in as_list(values) for key, values in conditions.items())
                if action in as_list(statement["Action"]) and covered and holds:
                    yield statement["Effect"]

        return all(set(effects(resource)) == {"Allow"} for resource in resources)


def permissions(call):
    """What IAM would ask of a call: actions, each with its resources and condition keys."""
    request, own = call.request, f"{call.region}:{ACCOUNT}"
    action = f"{ {'monitoring': 'cloudwatch'}.get(call.service, call.service) }:{call.operation}"
    match call.service, call.operation:
        case "s3", _:
            yield action, [f"arn:aws:s3:::{request['Bucket']}/{request['Key']}".rstrip("/")], {}
        case "braket", "CreateJob":
            job, device = f"arn:aws:braket:{own}:job/new", request["deviceConfig"]["device"]
            yield action, [job, *[device] * device.startswith("arn:")], {}
            yield "braket:TagResource", [job], {}
            yield "iam:PassRole", [request["roleArn"]], {"iam:PassedToService": "braket.amazonaws.com"}
        case "braket", "CreateQuantumTask":
            yield action, [f"arn:aws:braket:{own}:quantum-task/new", request["deviceArn"]], {}
        case "braket", _:
            yield action, [request.get("jobArn") or request.get("quantumTaskArn") or request.get("deviceArn", "*")], {}
        case "sagemaker", _:
            job = f"arn:aws:sagemaker:{own}:training-job/{request['TrainingJobName']}"
            yield action, [job], {}
            if "RoleArn" in request:
                yield "sagemaker:AddTags", [job], {}
                yield "iam:PassRole", [request["RoleArn"]], {"iam:PassedToService": "sagemaker.amazonaws.com"}
        case "logs", _:
            stream = f"{request['logGroupName']}:log-stream:{request.get('logStreamName', '')}"
            yield action, [f"arn:aws:logs:{own}:log-group:{stream}"], {}
        case "cloudformation", _:
            yield action, [f"arn:aws:cloudformation:{own}:stack/{request['StackName']}/id"], {}
        case "sns", _:
            yield action, [request["TopicArn"]], {}
        case "monitoring", _:
            yield action, ["*"], {"cloudwatch:namespace": request["Namespace"]}
        case "scheduler", _:
            verb, _, name = call.operation.partition(" /schedules/")
            yield f"scheduler:{verb.title()}Schedule", [f"arn:aws:scheduler:{own}:schedule/default/{name}"], {}
        case _:
            raise AssertionError(f"The test does not know what {action} needs")
