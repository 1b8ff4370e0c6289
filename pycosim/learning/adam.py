"""Torch's fused Adam on one flat vector. With networks this small, the number of calls is what an update costs."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim.adam import adam

_DEFAULTS: Any = {"eps": 1e-8, "weight_decay": 0, "amsgrad": False, "maximize": False}


def flatten(parameters: Iterable[nn.Parameter]) -> torch.Tensor:
    """Move the parameters into one vector, of which each becomes a view."""
    parameters = list(parameters)
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


class Adam(nn.Module):
    """It is a module so that its moments are saved with the networks. Make it once they are on their device."""

    moments: torch.Tensor
    count: torch.Tensor

    def __init__(
        self, parameters: Iterable[nn.Parameter], gradient_limit: float, betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        super().__init__()
        self._trained, self._limit = list(parameters), gradient_limit
        self._options = _DEFAULTS | {"beta1": betas[0], "beta2": betas[1]}
        self.weights = flatten(self._trained)
        self.register_buffer("moments", self.weights.new_zeros(2, len(self.weights)))
        self._moments = [[moment] for moment in self.moments]
        self.register_buffer("count", torch.tensor(0))
        self._count = self.count.numpy()
        # Each parameter's gradient is a view too, so that autograd does the gathering.
        self._gradient = torch.zeros_like(self.weights)
        parts = self._gradient.split([parameter.numel() for parameter in self._trained])
        for parameter, part in zip(self._trained, parts, strict=True):
            parameter.grad = part.view_as(parameter)

    def descend(self, loss: torch.Tensor, rate: float, weights: torch.Tensor | None = None) -> None:
        """Take one step down the loss, or down its sum with these weights, with the gradient's norm clipped."""
        gradient = self._gradient.zero_()
        torch.autograd.backward(loss, weights, inputs=self._trained)
        if (norm := torch.linalg.vector_norm(gradient).item()) > self._limit:
            gradient *= self._limit / norm
        # The class torch.optim.Adam would first import torch's compiler, which takes a second.
        means, squares = self._moments
        adam(
            [self.weights],
            [gradient],
            means,
            squares,
            [],
            [self.count.to(gradient)],
            fused=True,
            lr=rate,
            **self._options,
        )
        self._count[...] += 1
