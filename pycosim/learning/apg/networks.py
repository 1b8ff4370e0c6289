"""The actor that learns by gradients."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from pycosim.learning.apg.corner_views import CornerView
from pycosim.learning.apg.settings import ApgSettings
from pycosim.learning.perceptron import Perceptron
from pycosim.learning.whitening import Whitening

_SLOWEST, _FASTEST = 0.02, 0.7  # The share of the way to its drive that a state moves in a period.
_LARGEST_STATE = 10.0


class _ActorLayers(nn.Module):
    """A linear law beside a network, from what is sensed and `unscaled` inputs, of which its states are the first.

    Each state follows a learned mix of all these with a lag, so together they can become a filter.
    """

    rates: torch.Tensor

    def __init__(self, sensed: int, unscaled: int, resting: np.ndarray, settings: ApgSettings) -> None:
        super().__init__()
        self.states, width = settings.memory, sensed + unscaled
        self.whitening = Whitening(sensed)
        self.network = Perceptron([width, *settings.hidden, len(resting)], settings.gated)
        # At a limit, the tanh would pass no gradient.
        self.network.layers[-1].bias.data.copy_(torch.from_numpy(np.arctanh(resting.clip(-0.9, 0.9))))
        self.shortcut = nn.Linear(width, len(resting), bias=False)
        nn.init.zeros_(self.shortcut.weight)
        if self.states:
            self.drive = nn.Linear(width, self.states, bias=False)
            self.drive.weight.data[:, sensed:] = 0
            self.register_buffer(
                "rates", torch.tensor(np.geomspace(_SLOWEST, _FASTEST, self.states), dtype=torch.float32)
            )
        self.unfuse()

    def unfuse(self) -> None:
        self.eval()

    def answer(self, sensed: torch.Tensor, *unscaled: torch.Tensor) -> list[torch.Tensor]:
        """The actions, and the next states if it has any."""
        x = torch.cat([self.whitening(sensed), *unscaled], 1) if unscaled else self.whitening(sensed)
        results = [torch.tanh(self.network(x) + self.shortcut(x))]
        if self.states:
            states = unscaled[0][:, : self.states]
            results.append((states + self.rates * (self.drive(x) - states)).clamp(-_LARGEST_STATE, _LARGEST_STATE))
        return results


class ApgActor(_ActorLayers):
    """From [observations, earlier ones, its states, the prior's memory]."""

    def __init__(self, observed: int, of_prior: int, resting: np.ndarray, settings: ApgSettings) -> None:
        self.kept = observed * settings.history
        self.memory_size, self.first_state = self.kept + settings.memory, observed + self.kept
        self.width = observed + self.memory_size + of_prior
        super().__init__(self.first_state + of_prior, settings.memory, resting, settings)

    def sensed(self, inputs: torch.Tensor) -> torch.Tensor:
        """All the inputs but its own states."""
        first, end = self.first_state, self.first_state + self.states
        return torch.cat([inputs[:, :first], inputs[:, end : self.width]], 1) if end < self.width else inputs[:, :first]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        own = [inputs[:, self.first_state : self.first_state + self.states]] if self.states else []
        actions, *states = self.answer(self.sensed(inputs), *own)
        return torch.cat([actions, *([inputs[:, : self.kept]] if self.kept else []), *states], 1)


class SharedActor(_ActorLayers):
    """The same layers at each corner, from [observations, earlier ones, each corner's states].

    A corner reads all of these, in its own view, and is told which axle it is on.
    """

    def __init__(self, views: Sequence[CornerView], resting: np.ndarray, settings: ApgSettings) -> None:
        observed, states = len(views[0].observations), len(views) * settings.memory
        self.kept = observed * settings.history
        self.memory_size = self.kept + states
        super().__init__(observed + self.kept, states + 1, resting[views[0].actions], settings)
        self.corners = nn.ModuleList(_CornerInputs(view, settings) for view in views)
        self._order = np.argsort([action for view in views for action in view.actions]).tolist()

    def sensed(self, inputs: torch.Tensor) -> torch.Tensor:
        """The rows of all the corners."""
        return torch.cat([corner(inputs)[0] for corner in self.corners])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        answers = [self.answer(*corner(inputs)) for corner in self.corners]
        actions = torch.cat([own for own, *_ in answers], 1)[:, self._order]
        states = [part for _, *parts in answers for part in parts]
        return torch.cat([actions, *([inputs[:, : self.kept]] if self.kept else []), *states], 1)


class _CornerInputs(nn.Module):
    signs: torch.Tensor

    def __init__(self, view: CornerView, settings: ApgSettings) -> None:
        super().__init__()
        observed, times, size = len(view.observations), 1 + settings.history, settings.memory
        self._sensed = [observed * earlier + k for earlier in range(times) for k in view.observations]
        self._states = [observed * times + size * corner + k for corner in view.corners for k in range(size)]
        self._place = view.place
        self.register_buffer("signs", torch.tensor(view.signs * times), persistent=False)

    def forward(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        states = [inputs[:, self._states]] if self._states else []
        return [inputs[:, self._sensed] * self.signs, *states, inputs[:, :1] * 0 + self._place]
