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

    def descend(self, loss: torch.Tensor, rate: float, weights: torch.Tensor | None = None) -> None:
        """Take one step down the loss, or down its sum with these weights, with the gradient's norm clipped."""
        gradient = torch.cat([part.ravel() for part in torch.autograd.grad(loss, self._trained, weights)])
        gradient /= torch.linalg.vector_norm(gradient).clamp_(min=self._limit).div_(self._limit)
        count, (mean, square) = int(self.count.add_(1)), self._moments
        mean.lerp_(gradient, 1 - _FIRST)
        square.lerp_(gradient.square_(), 1 - _SECOND)
        correction = (1 - _SECOND**count) ** 0.5
        spread = square.sqrt().add_(_EPSILON * correction)
        self.weights.addcdiv_(mean, spread, value=-rate * correction / (1 - _FIRST**count))
