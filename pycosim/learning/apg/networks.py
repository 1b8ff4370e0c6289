"""The actor that learns by gradients."""

import numpy as np
import torch
from torch import nn

from pycosim.learning.apg.settings import ApgSettings
from pycosim.learning.perceptron import Perceptron
from pycosim.learning.whitening import Whitening

_SLOWEST, _FASTEST = 0.02, 0.7  # The share of the way to its drive that a state moves in a period.
_LARGEST_STATE = 10.0


class ApgActor(nn.Module):
    """A linear law beside a network, from [observations, earlier ones, its states, the prior's memory].

    Each state follows a learned mix of all these with a lag, so together they can become a filter.
    """

    rates: torch.Tensor

    def __init__(self, observed: int, of_prior: int, resting: np.ndarray, settings: ApgSettings) -> None:
        super().__init__()
        self.kept, self.states = observed * settings.history, settings.memory
        self.memory_size, self.first_state = self.kept + self.states, observed + self.kept
        sensed, self.width = self.first_state + of_prior, observed + self.memory_size + of_prior
        self.whitening = Whitening(sensed)
        self.network = Perceptron([self.width, *settings.hidden, len(resting)], settings.gated)
        # At a limit, the tanh would pass no gradient.
        self.network.layers[-1].bias.data.copy_(torch.from_numpy(np.arctanh(resting.clip(-0.9, 0.9))))
        self.shortcut = nn.Linear(self.width, len(resting), bias=False)
        nn.init.zeros_(self.shortcut.weight)
        if self.states:
            self.drive = nn.Linear(self.width, self.states, bias=False)
            self.drive.weight.data[:, sensed:] = 0
            self.register_buffer(
                "rates", torch.tensor(np.geomspace(_SLOWEST, _FASTEST, self.states), dtype=torch.float32)
            )
        self.unfuse()

    def sensed(self, inputs: torch.Tensor) -> torch.Tensor:
        """All the inputs but its own states."""
        first, end = self.first_state, self.first_state + self.states
        return torch.cat([inputs[:, :first], inputs[:, end : self.width]], 1) if end < self.width else inputs[:, :first]

    def unfuse(self) -> None:
        self.eval()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        x = self.whitening(self.sensed(inputs))
        memory = [inputs[:, : self.kept]] if self.kept else []
        if self.states:
            states = inputs[:, self.first_state : self.first_state + self.states]
            x = torch.cat([x, states], 1)
            memory.append((states + self.rates * (self.drive(x) - states)).clamp(-_LARGEST_STATE, _LARGEST_STATE))
        return torch.cat([torch.tanh(self.network(x) + self.shortcut(x)), *memory], 1)
