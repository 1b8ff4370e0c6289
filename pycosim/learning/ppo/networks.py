"""PPO's actor and critic."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from pycosim.learning.ppo.settings import PpoSettings
from pycosim.learning.whitening import Whitening

_FOLLOWING = 0.1  # How far the units move towards those of the latest experience.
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


class PpoActor(nn.Module):
    """The mean action. Its memory is its earlier observations, so that it learns as fast as a network with none."""

    def __init__(self, width: int, memory_size: int, resting: np.ndarray, settings: PpoSettings) -> None:
        super().__init__()
        self.memory_size = memory_size
        self.whitening = Whitening(width)
        self.network = Perceptron([width, *settings.hidden, len(resting)], settings.gated)
        self.network.layers[-1].bias.data.copy_(torch.from_numpy(resting))
        self.shortcut = nn.Linear(width, len(resting), bias=False) if settings.shortcuts else None
        self.pace = settings.shortcut_pace
        if self.shortcut:
            nn.init.zeros_(self.shortcut.weight)

    def mean(self, white: torch.Tensor) -> torch.Tensor:
        return self.network(white) + self.pace * self.shortcut(white) if self.shortcut else self.network(white)

    def follow(self, features: torch.Tensor) -> None:
        """Keep the inputs white as the policy changes what the car does, with no change of any action."""
        change = self.whitening.follow(features, _FOLLOWING)
        self.network.change_inputs(change)
        if self.shortcut:
            self.shortcut.weight.copy_(self.shortcut.weight @ change)

    def unfuse(self) -> None:
        """Use plain layers, which a graph has."""
        self.eval()

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        actions = self.mean(self.whitening(features))
        return torch.cat([actions, features[:, : self.memory_size]], 1) if self.memory_size else actions


class Critic(nn.Module):
    """The value beyond the quadratic form's, less `offset` and over `scale`."""

    offset: torch.Tensor
    scale: torch.Tensor

    def __init__(self, width: int, settings: PpoSettings) -> None:
        super().__init__()
        self.whitening = Whitening(width)
        hidden = settings.hidden if settings.critic_hidden is None else settings.critic_hidden
        self.network = Perceptron([width, *hidden, 1], settings.gated)
        self.register_buffer("offset", torch.tensor(0.0))
        self.register_buffer("scale", torch.tensor(1.0))

    def follow(self, states: torch.Tensor) -> None:
        self.network.change_inputs(self.whitening.follow(states, _FOLLOWING))

    def standardise(self, targets: torch.Tensor) -> torch.Tensor:
        """Move the output's units towards those of the targets, with no change of any value, and give these in them."""
        last, shift = self.network.layers[-1], _FOLLOWING * (targets.mean() - self.offset)
        growth = (targets.std() / self.scale).clamp(1e-3, 1e3) ** _FOLLOWING
        last.bias -= shift / self.scale
        last.bias /= growth
        last.weight /= growth
        self.offset += shift
        self.scale *= growth
        return (targets - self.offset) / self.scale

    def forward(self, white: torch.Tensor) -> torch.Tensor:
        return self.network(white).view(-1)
