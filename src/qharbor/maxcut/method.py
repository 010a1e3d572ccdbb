"""How a graph is to be cut."""

from typing import Literal, Self

from pydantic import Field

from qharbor.devices.catalogue import DeviceSpec
from qharbor.options import Options

SAMPLE_SIZE = 16
SHOTS = 1000
ROUNDS = 1000
# On random graphs of up to 100 nodes, 4 rounds for each node come within about 0.1% of what 1,000 reach.
_FEWEST_ROUNDS = 400

Solver = Literal["qaoa", "exact", "anneal", "gw", "random"]
Problem = Literal["maxcut"]
Angles = Literal["simulator", "adagrad"]
Objective = Literal["weighted", "unweighted"]
Pick = Literal["best", "likeliest"]
Merge = Literal["recursive", "average"]


def fitting_size(wanted: int, spec: DeviceSpec) -> int:
    """A default sample size. A density matrix of 8 qubits is as large as a state of 16."""
    return min(wanted, SAMPLE_SIZE // 2 if spec.noisy else spec.qubits)


class Method(Options):
    """The checked arguments of `solve`, which the job and SwAV share."""

    solver: Solver = Field(
        "qaoa",
        description="qaoa; exact (enumeration: of the whole graph up to 32 nodes, of subproblems beyond); anneal; "
        "gw (Goemans-Williamson); or random (QAOA's search with random cuts for its samples).",
    )
    layers: int = Field(1, ge=1, le=100, description="Depth of the QAOA circuits.")
    sample_size: int = Field(SAMPLE_SIZE, ge=2, le=62, description="Nodes in a subproblem, and so qubits in a circuit.")
    shots: int = Field(SHOTS, ge=1, le=1_000_000, description="Samples of each circuit.")
    rounds: int | None = Field(
        None,
        ge=0,
        le=10_000_000,
        description="Rounds of refinement, each one call to the device. By default 400 to 1,000 on fast (fewer with "
        "larger or deeper circuits), 2 on other local simulators and 1 on billed devices.",
    )
    angles: Angles = Field(
        "simulator",
        description="Where the angles come from: the simulator, at no cost on the device, or the blog post's 15 "
        "AdaGrad steps on the device.",
    )
    observable: Objective = Field(
        "weighted", description="What the AdaGrad steps maximise. The blog post's observable ignores the weights."
    )
    pick: Pick = Field(
        "best", description="Which sample is kept: the best cut, or the most frequent as in the blog post."
    )
    merge: Merge = Field(
        "recursive",
        description="How the parts are joined: by solving for which to flip, or by the blog post's average distance.",
    )

    def random_control(self) -> Self:
        """The same search on as many random cuts. It keeps the best of them, since none is likelier than another."""
        return self.model_copy(update={"solver": "random", "angles": "simulator", "pick": "best"})

    def rounds_on(self, spec: DeviceSpec, nodes: int) -> int:
        """`rounds`, or its default: on `fast`, about the same simulation time whatever the circuits."""
        if self.rounds is not None:
            return self.rounds
        if spec.slow:
            return 1 if spec.billed else 2
        effort = 2 ** max(0, self.sample_size - SAMPLE_SIZE - 2)
        if self.layers > 1:
            effort *= 3 * self.layers
        if self.angles == "adagrad":
            effort *= 20
        wanted = min(ROUNDS, max(_FEWEST_ROUNDS, 4 * nodes))
        return max(2, wanted // effort)
