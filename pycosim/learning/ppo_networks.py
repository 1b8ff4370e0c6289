"""PPO's actor and critic."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from pycosim.envs.task import Task
from pycosim.errors import InputError
from pycosim.learning.learner import Whitening
from pycosim.learning.settings import PpoSettings

_FORM = 4.0


class _QuickTanh(torch.autograd.Function):
    """On a processor, torch's sigmoid is three times as fast as its tanh."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor) -> torch.Tensor:
        outputs = inputs.mul_(2).sigmoid_().mul_(2).sub_(1)
        context.mark_dirty(inputs)
        context.save_for_backward(outputs)
        return outputs

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return torch.ops.aten.tanh_backward(gradient, *context.saved_tensors)


class Perceptron(nn.Module):
    """Its output starts at zero."""

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.is_relu = activation == "relu"
        for layer in self.layers:
            nn.init.orthogonal_(layer.weight, 0.0 if layer is self.layers[-1] else 2**0.5 if self.is_relu else 1.0)
            nn.init.zeros_(layer.bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        *hidden, last = self.layers
        activate = torch.relu if self.is_relu else _QuickTanh.apply if self.training else torch.tanh
        for layer in hidden:
            x = activate(layer(x))
        return last(x)


def memory_matrix(task: Task, settings: PpoSettings) -> np.ndarray:
    """The actor's next memory from [observations, memory]: the earlier observations, then a copy of the prior's."""
    names, observed = list(task.observations), len(task.observations)
    kept, prior = observed * settings.history, task.prior if settings.observe_prior else None
    if settings.observe_prior and not (prior and prior.memory_size):
        raise InputError("observe_prior needs a prior that has a memory, such as lqg. Set it to false.")
    size = kept + (prior.memory_size if prior else 0)
    matrix = np.eye(size, observed + size, dtype=np.float32)
    if prior:
        if unseen := set(prior.signals).difference(names):
            raise InputError(f"observe_prior needs all that the prior reads. Add {min(unseen)} to the observations.")
        rows = prior.matrix[-prior.memory_size :]
        matrix[kept:] = 0
        matrix[kept:, observed + kept :] = rows[:, len(prior.signals) :]
        for name, column in zip(prior.signals, rows.T, strict=False):
            matrix[kept:, names.index(name)] += column * task.observations[name]
    return matrix


class Actor(nn.Module):
    """The mean action. Its memory is a fixed linear filter, so that it learns as fast as a network with none."""

    def __init__(self, memory: np.ndarray, resting: np.ndarray, settings: PpoSettings) -> None:
        super().__init__()
        self.memory_size, width = memory.shape
        if self.memory_size:
            self.filter = nn.Linear(width, self.memory_size, bias=False).requires_grad_(False)
            self.filter.weight.copy_(torch.from_numpy(memory))
        self.whitening = Whitening(width)
        self.network = Perceptron([width, *settings.hidden, len(resting)], settings.activation)
        self.network.layers[-1].bias.data.copy_(torch.from_numpy(resting))  # type: ignore[operator]
        self.shortcut = nn.Linear(width, len(resting), bias=False) if settings.shortcuts else None
        if self.shortcut:
            nn.init.zeros_(self.shortcut.weight)

    def mean(self, white: torch.Tensor) -> torch.Tensor:
        return self.network(white) + self.shortcut(white) if self.shortcut else self.network(white)

    def unfuse(self) -> None:
        """Use the plain tanh, which a graph has."""
        self.eval()

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        actions = self.mean(self.whitening(features))
        return torch.cat([actions, self.filter(features)], 1) if self.memory_size else actions


class Critic(nn.Module):
    """A network, beside a quadratic form, which is a linear car's exact value."""

    offset: torch.Tensor

    def __init__(self, width: int, settings: PpoSettings) -> None:
        super().__init__()
        self.whitening = Whitening(width)
        hidden = settings.hidden if settings.critic_hidden is None else settings.critic_hidden
        self.network = Perceptron([width, *hidden, 1], settings.activation)
        self.form = nn.Parameter(torch.zeros(width, width)) if settings.shortcuts else None
        self.register_buffer("offset", torch.tensor(0.0))

    def forward(self, white: torch.Tensor) -> torch.Tensor:
        values = self.network(white)[:, 0] + self.offset
        # Adam moves every entry alike, so a wide form needs small ones.
        return values if self.form is None else values + (white @ (self.form * _FORM / len(self.form)) * white).sum(1)
