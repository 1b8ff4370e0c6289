"""PPO's actor and critic."""

import numpy as np
import torch
from torch import nn

from pycosim.learning.perceptron import Perceptron
from pycosim.learning.ppo.settings import PpoSettings
from pycosim.learning.whitening import Whitening

_FOLLOWING = 0.1  # How far the units move towards those of the latest experience.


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
