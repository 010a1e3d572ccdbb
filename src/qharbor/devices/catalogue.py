"""What each device can do, and what it costs."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from qharbor.errors import InputError, did_you_mean
from qharbor.sim.memory import StateMemory

LIST_DATE = "2027-01-02"
QPU_TASK_FEE = 0.30
SIMULATOR_PER_MINUTE = 0.075
SIMULATOR_MINIMUM_SECONDS = 3.0
# PennyLane's and Braket's simulators hold a state in complex128, and a copy of it.
_SIMULATOR_BYTES_PER_AMPLITUDE = 32


@dataclass(frozen=True)
class DeviceSpec:
    name: str
    kind: Literal["fast", "pennylane", "braket", "simulator", "qpu"]
    """`braket` is Braket's local simulator; `simulator` and `qpu` are in the cloud."""
    qubits: int
    noisy: bool = False
    """Whether `noise` can be set."""
    arn: str | None = None
    shot_range: tuple[int, int] = (1, 1_000_000)
    shot_price: float | None = 0.0
    """In dollars; None where only the live service knows it."""
    set_circuits: int = 1
    """The most circuits in one task: above 1 where the device takes program sets."""
    set_shots: tuple[int, int] = (1, 200_000)
    """The fewest and the most shots in one program set."""
    status: str = ""
    gates: frozenset[str] = frozenset()
    """The gates that the live service says it takes."""

    @property
    def fast(self) -> bool:
        return self.kind == "fast"

    @property
    def slow(self) -> bool:
        """Whether circuits take milliseconds or more each, so that defaults must be small."""
        return not self.fast

    @property
    def billed(self) -> bool:
        return self.arn is not None

    @property
    def analytic(self) -> bool:
        """Whether it gives exact expectations, with no shots."""
        return self.kind != "qpu"

    @property
    def region(self) -> str | None:
        """A QPU's region. Simulators are in several."""
        return (self.arn.split(":")[3] or None) if self.arn else None

    @property
    def label(self) -> str:
        """What Braket calls it: its ARN, or a mere label for a simulator inside the job."""
        return self.arn or f"local:qharbor/{self.name}"

    def amplitudes(self, qubits: int) -> int:
        """What a simulator of this kind updates for each gate."""
        return 4**qubits if self.noisy else 2**qubits

    def state_memory(self, qubits: int) -> StateMemory | None:
        """What a circuit takes inside the job. None in the cloud, and on `fast`, where it depends on the kernel."""
        if self.fast or self.billed:
            return None
        return StateMemory(qubits, _SIMULATOR_BYTES_PER_AMPLITUDE, density_matrix=self.noisy)

    def check(
        self, *, qubits: int = 0, shots: int | None = None, noise: float = 0.0, narrower: str = "Use fewer"
    ) -> None:
        """Refuse circuits that the device cannot run. `narrower` says how the user gets fewer qubits."""
        low, high = self.shot_range
        if noise and not self.noisy:
            raise InputError(f"{self.name} cannot simulate noise. Use `device='braket-dm'`, or drop `noise`.")
        if qubits > self.qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and {self.name} has {self.qubits}. "
                f"{narrower}, or choose another `device`."
            )
        if shots is not None and not low <= shots <= high:
            raise InputError(f"{self.name} takes {low:,} to {high:,} shots, not {shots:,}. Change `shots`.")
        if qubits and shots is None and not self.analytic:
            raise InputError(f"{self.name} gives samples only. Set `shots`.")


def _simulator(name: str, qubits: int, *, noisy: bool) -> DeviceSpec:
    arn = f"arn:aws:braket:::device/quantum-simulator/amazon/{name}"
    return DeviceSpec(name, "simulator", qubits, noisy, arn, (1, 50_000))


def _qpu(region: str, path: str, qubits: int, shots: tuple[int, int], price: float, sets: int = 100) -> DeviceSpec:
    arn = f"arn:aws:braket:{region}::device/qpu/{path}"
    return DeviceSpec(path.split("/")[1].lower(), "qpu", qubits, False, arn, shots, price, sets)


DEVICES = {
    spec.name: spec
    for spec in (
        DeviceSpec("fast", "fast", 34),
        DeviceSpec("braket", "braket", 26),
        DeviceSpec("braket-dm", "braket", 13, noisy=True),
        DeviceSpec("lightning.qubit", "pennylane", 30),
        DeviceSpec("default.qubit", "pennylane", 26),
        DeviceSpec("default.mixed", "pennylane", 13, noisy=True),
        _simulator("sv1", 34, noisy=False),
        _simulator("dm1", 17, noisy=True),
        _qpu("us-west-1", "rigetti/Cepheus-1-108Q", 107, (10, 50_000), 0.000425),
        _qpu("eu-north-1", "iqm/Garnet", 20, (1, 20_000), 0.00145),
        _qpu("eu-north-1", "iqm/Emerald", 54, (1, 20_000), 0.0016),
        _qpu("eu-north-1", "aqt/Ibex-Q1", 12, (1, 2_000), 0.0235),
        # IonQ's published capabilities lack program sets, so estimates count a task for each circuit.
        _qpu("us-east-1", "ionq/Forte-1", 36, (100, 5_000), 0.08, sets=1),
        _qpu("us-east-1", "ionq/Forte-Enterprise-1", 36, (100, 5_000), 0.08, sets=1),
    )
}
ALIASES = {"braket.local.qubit": "braket", "cepheus": "cepheus-1-108q", "ibex": "ibex-q1", "forte": "forte-1"}
RETIRED = re.compile(r"tn1|aria|harmony|ankaa|aspen|lucy|borealis|advantage|dw_2000")
_QPU_ARN = re.compile(r"arn:aws:braket:[a-z0-9-]+::device/qpu/[\w-]+/[\w.-]+")


def find_device(name: str) -> DeviceSpec:
    """The built-in description of a device, by short name or ARN."""
    short = name.strip().rsplit("/", 1)[-1].lower()
    spec = DEVICES.get(ALIASES.get(short, short))
    if spec and (not name.startswith("arn:") or name == spec.arn):
        return spec
    if spec:
        raise InputError(f"There is no device {name}. Did you mean {spec.arn}?")
    if RETIRED.match(short):
        raise InputError(f"The device {name} is retired. `qharbor devices` lists those in service.")
    if short == "aquila":
        raise InputError("Aquila is an analog device and runs no gate circuits. Choose another from `qharbor devices`.")
    if _QPU_ARN.fullmatch(name):
        return DeviceSpec(short, "qpu", 1_000, arn=name, shot_price=None)
    if "." in name and _is_pennylane_simulator(name):
        return replace(DEVICES["lightning.qubit"], name=name)
    hint = did_you_mean(short, DEVICES, "`qharbor devices` lists them.")
    raise InputError(f"There is no device {name!r}. {hint}")


def _is_pennylane_simulator(name: str) -> bool:
    from importlib.metadata import entry_points

    if re.search(r"braket|remote|qpu|ionq|ibm|aqt|null", name):
        raise InputError(
            f"{name} is not a local simulator, so its use could not be capped. Name a device of `qharbor devices`."
        )
    return name in entry_points(group="pennylane.plugins").names
