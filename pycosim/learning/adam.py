"""Adam on one flat vector. With networks this small, the number of torch calls is what an update costs."""

from collections.abc import Iterable

import torch
from torch import nn

_FIRST, _SECOND, _EPSILON = 0.9, 0.999, 1e-8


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

    def __init__(self, parameters: Iterable[nn.Parameter], gradient_limit: float) -> None:
        super().__init__()
        self._trained, self._limit = list(parameters), gradient_limit
        self.weights = flatten(self._trained)
        self.register_buffer("moments", self.weights.new_zeros(2, len(self.weights)))
        self._moments = self.moments.unbind()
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
        self._count[...] += 1
        count, (mean, square) = int(self._count), self._moments
        mean.lerp_(gradient, 1 - _FIRST)
        square.lerp_(gradient.square_(), 1 - _SECOND)
        correction = (1 - _SECOND**count) ** 0.5
        spread = square.sqrt().add_(_EPSILON * correction)
        self.weights.addcdiv_(mean, spread, value=-rate * correction / (1 - _FIRST**count))
