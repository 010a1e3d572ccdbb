"""The discriminators, as torch modules from normalised graphs (batch, edges) to logits (batch,).

A logit is high for a real graph. Each module has a compiled twin in `qugan.fused`, which gives it its first weights and
which `qugan.train` and the job run in its place.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qharbor.errors import InputError
from qharbor.options import check_seed
from qharbor.qugan.fused import discriminators as fused
from qharbor.qugan.fused.triangles import NEAR, UNIT_WEIGHTS
from qharbor.routes.edges import as_graphs, port_count, triangles
from qharbor.routes.options import check_ports

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class ShippedDiscriminator(nn.Module):
    edge_count: int

    def is_as_built(self) -> bool:
        """Whether the twin still computes what this module does: no layer or weight is replaced, frozen or hooked."""
        is_hooked = any(getattr(module, hooks) for module in self.modules() for hooks in _HOOKS)
        return not is_hooked and "forward" not in vars(self) and self._outline() == self._built_outline

    def to_fused(self) -> fused.FusedDiscriminator:
        """The compiled twin. From here on it shares this module's weights, and so trains them."""
        arrays = self._twin.arrays()
        arrays.pop("discriminator")[:] = nn.utils.parameters_to_vector(self.parameters()).numpy(force=True)
        for name, array in arrays.items():
            array[:] = self.get_buffer(name).numpy(force=True)
        self._share_twins_weights()
        return self._twin

    def _adopt(self, twin: fused.FusedDiscriminator) -> None:
        """Take the twin's first weights, once the layers are built."""
        self._twin = twin
        self._share_twins_weights()
        self._built_outline = self._outline()

    def _outline(self) -> tuple[str, list[tuple[str, torch.Size, bool]]]:
        return repr(self), [(name, each.shape, each.requires_grad) for name, each in self.named_parameters()]

    def _checked(self, graphs: Tensor) -> Tensor:
        if graphs.ndim != 2 or graphs.shape[1] != self.edge_count:
            raise InputError(f"`graphs` must be (batch, {self.edge_count}), not {tuple(graphs.shape)}.")
        return graphs.to(next(self.parameters()).dtype)

    def _share_twins_weights(self) -> None:
        nn.utils.vector_to_parameters(torch.from_numpy(self._twin.weights), self.parameters())


def _dense_layers(inputs: int, hidden: int, leak: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(leak), nn.Linear(hidden, 1))


class DenseDiscriminator(ShippedDiscriminator):
    """The paper's discriminator: one hidden layer of 16 units on the raw edges.

    Args:
        ports: The ports in each graph.
        seed: The seed of the first weights.

    Example:
        >>> DenseDiscriminator(ports=4)(torch.rand(32, 6)).shape
        torch.Size([32])
    """

    def __init__(self, ports: int = 4, *, seed: int = 0) -> None:
        super().__init__()
        self.edge_count = math.comb(check_ports(ports), 2)
        self.layers = _dense_layers(self.edge_count, fused.DENSE_HIDDEN_UNITS, fused.DENSE_LEAK)
        self._adopt(fused.FusedDenseDiscriminator(self.edge_count, np.random.default_rng(check_seed(seed))))

    def forward(self, graphs: Tensor) -> Tensor:
        """Logits (batch,) for graphs (batch, edges) whose edges sum to 1."""
        return self.layers(self._checked(graphs))[:, 0]


class TriangleDiscriminator(ShippedDiscriminator):
    """Sees a graph as a set of triangles, so that it need not learn each order of the ports anew.

    A triangle with sides a <= b <= c, in units of the mean edge, has the shape (a + b - c, c - b, b - a, n / (n^2 + a))
    for n = 0.2. Each of 32 units averages a ReLU of that over the triangles. The units are standardised, and one hidden
    layer of 64 gives the logit. In training mode, the standardised units get Gaussian noise of 0.2.

    Args:
        real: Real graphs (count, edges), on which the units are placed and standardised.
        ordered: Whether the order of the ports means something. If so, it sees the raw edges too.
        seed: The seed of the first weights.

    Example:
        >>> real = qharbor.routes.sample(ports=4, count=1000)
        >>> TriangleDiscriminator(real)(torch.rand(32, 6)).shape
        torch.Size([32])
    """

    sides: Tensor
    feature_mean: Tensor
    feature_gain: Tensor

    def __init__(self, real: Any, *, ordered: bool = False, seed: int = 0) -> None:
        super().__init__()
        graphs = as_graphs(real, "real")
        self.edge_count = graphs.shape[1]
        self.ordered = ordered
        twin = fused.FusedTriangleDiscriminator(graphs, ordered, np.random.default_rng(check_seed(seed)))
        self.register_buffer("sides", torch.tensor(triangles(port_count(graphs))), persistent=False)
        for name in ("feature_mean", "feature_gain"):
            self.register_buffer(name, torch.tensor(twin.arrays()[name]))
        self.units = nn.Parameter(torch.empty(fused.TRIANGLE_UNITS, UNIT_WEIGHTS))
        self.layers = _dense_layers(len(self.feature_mean), fused.TRIANGLE_HIDDEN_UNITS, fused.TRIANGLE_LEAK)
        self._adopt(twin)

    def forward(self, graphs: Tensor) -> Tensor:
        """Logits (batch,) for graphs (batch, edges) whose edges sum to 1."""
        edges = self._checked(graphs) * self.edge_count
        a, b, c = edges[:, self.sides].sort().values.unbind(-1)
        shapes = torch.stack([a + b - c, c - b, b - a, NEAR / (NEAR**2 + a), torch.ones_like(a)], dim=-1)
        features = (shapes @ self.units.T).relu().mean(dim=1)
        if self.ordered:
            features = torch.cat([features, edges], dim=1)
        features = (features - self.feature_mean) * self.feature_gain
        if self.training:
            features = features + fused.INSTANCE_NOISE * torch.randn_like(features)
        return self.layers(features)[:, 0]
