"""Assigning a batch to the prototypes: by a cut of its graph of dissimilarities, or by SwAV's own Sinkhorn."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qharbor.devices.device import Device
from qharbor.devices.opening import as_device
from qharbor.errors import InputError
from qharbor.maxcut.api import solve_with
from qharbor.maxcut.method import SAMPLE_SIZE, SHOTS, Angles, Merge, Method, Objective, Pick, Solver
from qharbor.options import check_seed, check_seeds

Edges = Literal["centred", "dissimilar", "similar"]

EPSILON, SINKHORN_ITERATIONS = 0.05, 3


class Assignment(Protocol):
    def __call__(self, scores: Tensor, embeddings: Tensor, /, *, seed: Sequence[int]) -> Tensor:
        """Targets in the shape of `scores`, which is (views, batch, prototypes)."""


def sinkhorn(scores: Tensor, epsilon: float = EPSILON, iterations: int = SINKHORN_ITERATIONS) -> Tensor:
    """In logarithms, so that no score is too large. A softmax over an axis makes that axis sum to 1."""
    log_targets = scores.float() / epsilon
    for _ in range(iterations):
        log_targets = log_targets.log_softmax(dim=-2).log_softmax(dim=-1)
    return log_targets.exp()


class SinkhornAssignment(nn.Module):
    """SwAV's own assignment: soft targets that use all the prototypes about equally.

    It starts from exp(scores / epsilon), and scales the prototypes' columns and the images' rows in turn.

    Args:
        epsilon: The weight of the entropy. Smaller values give harder targets.
        iterations: How often the columns and rows are scaled.

    Example:
        >>> targets = SinkhornAssignment()(torch.rand(32, 8))
        >>> targets.shape, round(targets[0].sum().item(), 4)
        (torch.Size([32, 8]), 1.0)
    """

    def __init__(self, *, epsilon: float = EPSILON, iterations: int = SINKHORN_ITERATIONS) -> None:
        super().__init__()
        if not (epsilon > 0 and iterations >= 1):
            raise InputError(f"`epsilon` must be above 0 and `iterations` 1 or more, not {epsilon} and {iterations}.")
        self.epsilon = epsilon
        self.iterations = iterations

    @torch.no_grad()
    def forward(self, scores: Tensor, embeddings: Tensor | None = None, *, seed: Sequence[int] | None = None) -> Tensor:
        """Give targets in the shape of `scores`, with rows that sum to 1 and no gradient.

        Args:
            scores: The cosines with the prototypes: (batch, prototypes), or (views, batch, prototypes).
            embeddings: Not read. It lets this module and `MaxCutAssignment` take each other's place.
            seed: Not read either.
        """
        if scores.ndim not in (2, 3):
            raise InputError(f"`scores` must be ([views,] batch, prototypes), not {tuple(scores.shape)}.")
        return sinkhorn(scores, self.epsilon, self.iterations)


def edge_weights(embeddings: Tensor, edges: Edges) -> np.ndarray:
    """The symmetric weights between embeddings (batch, width), scaled by their maximum."""
    vectors = embeddings.float()
    # Scaling unit vectors again would only add rounding, and with it change a run's cuts.
    if not ((vectors.norm(dim=1) - 1).abs() < 1e-5).all():
        vectors = functional.normalize(vectors, dim=1)
    with torch.autocast(vectors.device.type, enabled=False):
        cosines = (vectors @ vectors.T).cpu().double().numpy()
    cosines = (cosines + cosines.T) / 2
    weights = np.abs(cosines) if edges == "similar" else (1 - cosines) / 2
    np.fill_diagonal(weights, 0)
    weights /= max(weights.max(), 1e-12)
    if edges == "centred":
        # Positive weights reward the number of edges cut, and so equal halves. With a mean of zero they do not.
        weights -= weights.sum() / max(weights.size - len(weights), 1)
        np.fill_diagonal(weights, 0)
    return weights


class _SolvedGraph(NamedTuple):
    weights: np.ndarray
    cut_value: float
    seed: Sequence[int]


class MaxCutAssignment(nn.Module):
    """Assigns a batch to two prototypes by a maximum cut, which unlike Sinkhorn allows clusters of unequal size.

    The images are the nodes of a complete graph, whose weights are (1 - cos) / 2 less their mean. The two sides of its
    cut go to the two prototypes, in the order that the scores already favour.

    Args:
        solver: `qaoa`, or another solver of `qharbor.maxcut.solve`.
        edges: `centred` as above; `dissimilar` without taking off the mean; or `similar`, the blog post's |cos|.
        layers: The depth of the QAOA circuits.
        sample_size: The nodes in a subproblem, and so the qubits in a circuit.
        shots: The samples of each circuit.
        rounds: The rounds of refinement of each cut.
        device: Where circuits run: a name from `qharbor devices`, or a device from `qharbor.capped_device`.
        seed: With the number of calls so far, which `state_dict` holds, it decides every random choice.
        angles: Where QAOA's angles come from. This and the next three are described in `qharbor.maxcut.solve`.
        observable: What `adagrad` maximises.
        pick: Which sample is kept.
        merge: How the subproblems are joined.

    Example:
        >>> embeddings = torch.tensor([[1.0, 0.0], [1.0, 0.1], [0.9, 0.0], [0.0, 1.0]])
        >>> prototypes = torch.eye(2)
        >>> MaxCutAssignment()(embeddings @ prototypes.T, embeddings).argmax(1).tolist()
        [0, 0, 0, 1]
    """

    calls: Tensor

    def __init__(
        self,
        solver: Solver = "qaoa",
        *,
        edges: Edges = "centred",
        layers: int = 1,
        sample_size: int = SAMPLE_SIZE,
        shots: int = SHOTS,
        rounds: int = 1,
        device: Device | str = "fast",
        seed: int = 0,
        angles: Angles = "simulator",
        observable: Objective = "weighted",
        pick: Pick = "best",
        merge: Merge = "recursive",
    ) -> None:
        super().__init__()
        if edges not in get_args(Edges):
            raise InputError(f"`edges={edges!r}`: it is one of {', '.join(get_args(Edges))}.")
        self.method = Method(
            solver=solver,
            layers=layers,
            sample_size=sample_size,
            shots=shots,
            rounds=rounds,
            angles=angles,
            observable=observable,
            pick=pick,
            merge=merge,
        )
        self.edges = edges
        self.circuit_device = as_device(device)
        self.seed = check_seed(seed)
        self.register_buffer("calls", torch.tensor(0))
        self._latest: _SolvedGraph | None = None

    @torch.no_grad()
    def forward(self, scores: Tensor, embeddings: Tensor, *, seed: int | Sequence[int] | None = None) -> Tensor:
        """Give one-hot targets in the shape of `scores`, with no gradient. Each view gets a cut of its own.

        Args:
            scores: The cosines with the two prototypes: (batch, 2), or (views, batch, 2).
            embeddings: The vectors that gave those scores: (batch, width), or (views, batch, width). Their lengths do
                not matter.
            seed: The seed of this call's random choices, in place of the module's own seed and count.
        """
        if scores.ndim not in (2, 3) or scores.shape[-1] != 2 or not scores.numel():
            raise InputError(
                f"A cut has two sides, so `scores` must be ([views,] batch, 2), not {tuple(scores.shape)}."
            )
        if embeddings.shape[:-1] != scores.shape[:-1]:
            raise InputError(
                f"`embeddings` must have a vector for each row of `scores`, which is {tuple(scores.shape)}; "
                f"it is {tuple(embeddings.shape)}."
            )
        for name, values in (("embeddings", embeddings), ("scores", scores)):
            if not values.isfinite().all():
                raise InputError(f"`{name}` holds NaN or infinity.")
        if scores.ndim == 2:
            return self.forward(scores[None], embeddings[None], seed=seed)[0]
        call_seed = [self.seed, int(self.calls)] if seed is None else check_seeds(seed)
        self.calls += 1
        views = range(len(scores))
        return torch.stack([self._assign(scores[view], embeddings[view], [*call_seed, view]) for view in views])

    def control(self) -> dict[str, float]:
        """The latest `cut`, and the `random_cut` of the same search on as many random samples.

        Both are shares of the graph's positive weight. Only the gap between them is the solver's own.
        """
        if self._latest is None:
            return {}
        weights, cut_value, seed = self._latest
        random_cut = solve_with(self.method.random_control(), weights, self.circuit_device, seed)
        positive_weight = max(float(weights.clip(min=0).sum()) / 2, 1e-12)
        return {"cut": cut_value / positive_weight, "random_cut": random_cut.value / positive_weight}

    def _assign(self, scores: Tensor, embeddings: Tensor, seed: Sequence[int]) -> Tensor:
        weights = edge_weights(embeddings, self.edges)
        cut = solve_with(self.method, weights, self.circuit_device, seed)
        self._latest = _SolvedGraph(weights, cut.value, seed)
        targets = torch.eye(2)[cut.sides.tolist()].to(scores.device)
        swapped = targets.flip(1)
        return targets if (targets * scores).sum() >= (swapped * scores).sum() else swapped
