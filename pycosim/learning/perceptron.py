"""Layers of tanh, plain or gated."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

_MINUS_ONE = torch.tensor(-1.0)


class _QuickPerceptron(torch.autograd.Function):
    """Tanh layers and a linear one as a single operation, which works in place. Deep or wide networks gain most."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        context.weights, context.inputs = parameters[::2], [x]
        *hidden, (last_weight, last_bias) = zip(parameters[::2], parameters[1::2], strict=True)
        for weight, bias in hidden:
            # On a processor, torch's sigmoid is three times as fast as its tanh.
            x = torch.addmm(bias, x, weight.T, alpha=2, beta=2).sigmoid_()
            torch.add(_MINUS_ONE, x, alpha=2, out=x)
            context.inputs.append(x)
        return torch.addmm(last_bias, x, last_weight.T)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        found: list[torch.Tensor] = []
        for weight in reversed(context.weights):
            x = context.inputs.pop()
            found += gradient.sum(0), (gradient.T @ x if len(weight) <= x.shape[1] else (x.T @ gradient).T)
            if context.inputs:
                gradient = torch.ops.aten.tanh_backward.grad_input(gradient @ weight, x, grad_input=x)
        return None, *reversed(found)


class Perceptron(nn.Module):
    """Its output starts at zero.

    A gated layer multiplies one linear map by the tanh of another. That learns products quickly, such as the sign of
    force times velocity, by which a semi-active damper is switched.
    """

    def __init__(self, widths: Sequence[int], gated: bool) -> None:
        super().__init__()
        layers = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
        self.layers: Any = nn.ModuleList(layers)
        self.gates: Any = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths[:-1]) if gated)
        for layer in (*self.layers, *self.gates):
            nn.init.orthogonal_(layer.weight, 0.0 if layer is self.layers[-1] else 1.0)
        for layer in layers:
            nn.init.zeros_(layer.bias)
        # A module list is slow to walk.
        self._parts = [part for layer in layers for part in (layer.weight, layer.bias)]

    def change_inputs(self, change: torch.Tensor) -> None:
        """Take new inputs, which this matrix turns into the old ones."""
        for layer in (self.layers[0], *self.gates[:1]):
            layer.weight.copy_(layer.weight @ change)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.training and not self.gates:
            return _QuickPerceptron.apply(x, *self._parts)
        *hidden, last = self.layers
        for k, layer in enumerate(hidden):
            x = layer(x) * torch.tanh(self.gates[k](x)) if self.gates else torch.tanh(layer(x))
        return last(x)
