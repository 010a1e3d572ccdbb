"""Devices with the real ones' restrictions, which run their tasks on Braket's local simulator."""

import json
import re
from dataclasses import dataclass

from braket.default_simulator import DensityMatrixSimulator, StateVectorSimulator
from braket.ir.openqasm import Program

from standin.model import Refusal

COMMON = ("h", "x", "y", "z", "s", "t", "rx", "ry", "rz", "cnot", "swap")
SIMULATOR_REGIONS = ("us-east-1", "us-west-1", "us-west-2", "eu-west-2")


@dataclass
class FakeDevice:
    arn: str
    qubits: int
    shots: tuple
    price: float
    gates: tuple = (*COMMON, "cz", "xx", "yy", "zz")
    sets: dict | None = None
    status: str = "ONLINE"
    milliseconds: int = 20

    @property
    def is_qpu(self):
        return "/qpu/" in self.arn

    @property
    def regions(self):
        return (self.arn.split(":")[3],) if self.is_qpu else SIMULATOR_REGIONS

    def summary(self):
        provider, name = self.arn.split("/")[-2:]
        kind = "QPU" if self.is_qpu else "SIMULATOR"
        return {
            "deviceArn": self.arn,
            "deviceName": name,
            "providerName": provider,
            "deviceType": kind,
            "deviceStatus": self.status,
        }

    def describe(self):
        actions = {"braket.ir.openqasm.program": {"supportedOperations": self.gates}} if self.gates else {}
        if self.sets:
            actions["braket.ir.openqasm.program_set"] = self.sets
        service = {
            "shotsRange": self.shots,
            "deviceCost": {"price": self.price, "unit": "shot" if self.is_qpu else "minute"},
        }
        capabilities = {"service": service, "action": actions, "paradigm": {"qubitCount": self.qubits}}
        return self.summary() | {"deviceCapabilities": json.dumps(capabilities)}

    def bill(self, shots):
        return 0.30 + shots * self.price if self.is_qpu else max(3, self.milliseconds / 1000) * self.price / 60

    def admit(self, action, shots):
        """The task's programs, if the device takes it."""
        if self.status in ("OFFLINE", "RETIRED"):
            raise Refusal(f"Device{self.status.title()}Exception", f"The device is {self.status}", 424)
        programs = action.get("programs", [action])
        problems = {
            "Shots must divide among the executables": shots % len(programs),
            f"Shots must be within {self.shots}": not self.shots[0] <= shots // len(programs) <= self.shots[1],
            "The payload is above 5 MB": len(json.dumps(action)) > 5 * 2**20,
        }
        if "programs" in action:
            sets = self.sets or {}
            problems["The device takes no program set of this size"] = len(programs) > sets.get("maximumExecutables", 0)
            problems["The program set's total shots are out of range"] = not (
                sets.get("minimumTotalShots", 1) <= shots <= sets.get("maximumTotalShots", 0)
            )
        for source in (program["source"] for program in programs):
            gates = set(re.findall(r"^([a-z]\w*)(?:\(.*\))? q\[", source, re.MULTILINE))
            problems[f"Unsupported gates {gates - set(self.gates)}"] = gates - set(self.gates)
            problems["Too many qubits"] = int(re.search(r"qubit\[(\d+)\]", source)[1]) > self.qubits
            problems["Noise needs DM1"] = "braket noise" in source and not self.arn.endswith("dm1")
            problems["Probability needs shots"] = "result probability" in source and not shots
        for message, broken in problems.items():
            if broken:
                raise Refusal("ValidationException", message)
        return programs

    def run(self, arn, action, shots):
        """The task's results.json."""
        simulator = DensityMatrixSimulator() if self.arn.endswith("dm1") else StateVectorSimulator()
        programs = action.get("programs", [action])
        results = [json.loads(simulator.run(Program(**p), shots=shots // len(programs)).json()) for p in programs]
        for result in results:
            result["additionalMetadata"]["simulatorMetadata"] = {"executionDuration": self.milliseconds}
            # Real devices list the measured qubits in an order of their own.
            if shots:
                result["measuredQubits"].reverse()
                result["measurements"] = [row[::-1] for row in result["measurements"]]
            else:
                del result["measurements"], result["measuredQubits"]
        if "programs" not in action:
            return results[0]
        metadata = {
            "id": arn,
            "deviceId": self.arn,
            "requestedShots": shots,
            "successfulShots": shots,
            "totalFailedExecutables": 0,
            "programMetadata": [{"executables": [{}]} for _ in programs],
        }
        entries = [
            {
                "source": program,
                "additionalMetadata": {},
                "executableResults": [
                    {"inputsIndex": 0, **{key: result[key] for key in ("measurements", "measuredQubits")}}
                ],
            }
            for program, result in zip(programs, results, strict=True)
        ]
        header = {"name": "braket.task_result.program_set_task_result", "version": "1"}
        return {"braketSchemaHeader": header, "programResults": entries, "taskMetadata": metadata}


def real_devices():
    sets = {"maximumExecutables": 100, "maximumTotalShots": 200_000}
    simulator, qpu = "arn:aws:braket:::device/quantum-simulator/amazon/", "arn:aws:braket:{}::device/qpu/{}".format
    devices = [
        FakeDevice(simulator + "sv1", 34, (0, 50_000), 0.075),
        FakeDevice(simulator + "dm1", 17, (0, 50_000), 0.075),
        FakeDevice(qpu("eu-north-1", "iqm/Garnet"), 20, (1, 20_000), 0.00145, sets=sets),
        FakeDevice(qpu("us-west-1", "rigetti/Cepheus-1-108Q"), 107, (10, 50_000), 0.000425, (*COMMON, "cz"), sets),
        FakeDevice(qpu("us-east-1", "ionq/Forte-1"), 36, (100, 5_000), 0.08, (*COMMON, "xx", "yy", "zz")),
        FakeDevice(qpu("us-east-1", "ionq/Aria-1"), 25, (1, 5_000), 0.03, status="RETIRED"),
        FakeDevice(qpu("us-east-1", "quera/Aquila"), 256, (1, 1_000), 0.01, ()),
    ]
    return {device.arn: device for device in devices}
