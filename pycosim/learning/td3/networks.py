"""TD3's actor and twin critics. Sequences are by step, then window, then value."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from pycosim.learning.td3.settings import Td3Settings
from pycosim.learning.whitening import Whitening


def _xavier(*shape: int) -> torch.Tensor:
    """Uniform, for weights whose last two sizes are the fans."""
    return (2 * torch.rand(shape) - 1) * (6 / (shape[-1] + shape[-2])) ** 0.5


def _lstm(inputs: int, units: int, biases: bool = True) -> nn.LSTM:
    lstm = nn.LSTM(inputs, units, bias=biases)
    for parameter in lstm.parameters():
        nn.init.xavier_uniform_(parameter.data.view(4 * units, -1))
    return lstm


class Td3Actor(nn.Module):
    """A dense layer, an LSTM as wide, and more dense layers. A residual connection adds a layer's input to its output.

    Its actions start as the resting ones, so a residual starts as its prior.

    A symmetric actor runs the layers on the observations and on their negatives, with a memory for each, and gives the
    mean of the two answers, the second times `mirror`. Rectifiers alone push more one way than the other, and a body
    on a soft suspension turns that small mean force into a large offset.
    """

    mirror: torch.Tensor

    def __init__(self, observed: int, resting: np.ndarray, mirror: Sequence[float], settings: Td3Settings) -> None:
        super().__init__()
        self.observed, self.units, self.is_residual = observed, settings.hidden[0], settings.residual_connections
        self.is_symmetric = settings.symmetric
        self.memory_size = 2 * self.units * settings.lstm * (2 if self.is_symmetric else 1)
        self.register_buffer("mirror", torch.tensor(mirror), persistent=False)
        self.whitening = Whitening(observed)
        widths = [observed, *settings.hidden, len(resting)]
        layers = [nn.Linear(*pair, bias=settings.biases) for pair in itertools.pairwise(widths)]
        for layer in layers:
            nn.init.xavier_uniform_(layer.weight, 0.0 if layer is layers[-1] else 1.0)
        if settings.biases:
            for layer in layers:
                nn.init.zeros_(layer.bias)
            layers[-1].bias.data.copy_(torch.from_numpy(np.arctanh(resting.clip(-0.9, 0.9))))
        self.first, self.middle, self.last = layers[0], nn.ModuleList(layers[1:-1]), layers[-1]
        self.lstm = _lstm(self.units, self.units, settings.biases) if settings.lstm else None

    def run(self, white: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions for sequences of whitened observations, and the memory after them."""
        if not self.is_symmetric:
            return self._sequences(white, memory)
        both, memory = self._sequences(torch.cat([white, -white], 1), torch.cat(memory.tensor_split(2, 1)))
        return self._mean(*both.chunk(2, 1)), torch.cat(memory.chunk(2), 1)

    def _sequences(self, white: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = self.first(white).relu()
        if self.lstm:
            outputs, state = self.lstm(x, tuple(part.contiguous() for part in memory[None].chunk(2, -1)))
            x, memory = self._joined(x, outputs), torch.cat(state, -1)[0]
        return self._head(x), memory

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """One step, in operations that a graph has. It needs `unfuse` first."""
        white = self.whitening(inputs[:, : self.observed])
        actions, *memory = self._step(white, inputs, self.observed)
        if self.is_symmetric:
            mirrored, *more = self._step(-white, inputs, self.observed + self.memory_size // 2)
            actions, memory = self._mean(actions, mirrored), memory + more
        return torch.cat([actions, *memory], 1) if memory else actions

    def _step(self, white: torch.Tensor, inputs: torch.Tensor, start: int) -> list[torch.Tensor]:
        """The actions, and the parts of the next memory. The present one is in the inputs, from column `start` on."""
        x, n = torch.relu(self.first(white)), self.units
        if not self.memory_size:
            return [self._head(x)]
        gates = self.gates(torch.cat([x, inputs[:, start : start + n]], 1))
        admit, keep, show = (torch.sigmoid(gates[:, k * n : (k + 1) * n]) for k in (0, 1, 3))
        cell = keep * inputs[:, start + n : start + 2 * n] + admit * torch.tanh(gates[:, 2 * n : 3 * n])
        output = show * torch.tanh(cell)
        return [self._head(self._joined(x, output)), output, cell]

    def unfuse(self) -> None:
        """Give the LSTM's gates as one dense layer."""
        if self.lstm:
            inner, recurrent, *biases = self.lstm.parameters()
            self.gates = nn.utils.skip_init(nn.Linear, 2 * self.units, 4 * self.units)
            bias = sum(biases, torch.zeros(4 * self.units))
            self.gates.load_state_dict({"weight": torch.cat([inner, recurrent], 1), "bias": bias})

    def _mean(self, actions: torch.Tensor, mirrored: torch.Tensor) -> torch.Tensor:
        return (actions + mirrored * self.mirror) * 0.5

    def _joined(self, inputs: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        return inputs + outputs if self.is_residual else outputs

    def _head(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.middle:
            x = self._joined(x, torch.relu(layer(x)))
        return torch.tanh(self.last(x))


class Critics(nn.Module):
    """Two critics that share no weight, and are computed together. Results lead with the twin.

    Each joins the observation, its LSTM's output and the action, and passes them through dense layers.
    """

    own: torch.Tensor

    def __init__(self, observed: int, commanded: int, settings: Td3Settings) -> None:
        super().__init__()
        units = settings.critic_lstm_units if settings.lstm else 0
        self.lstm = _lstm(observed, 2 * units) if units else None
        # One LSTM of twice the width stands for both, with the links between its halves held at zero.
        self.register_buffer("own", torch.block_diag(*torch.ones(2, units, units)).repeat(4, 1), persistent=False)
        if self.lstm:
            self.lstm.weight_hh_l0.data.mul_(self.own)  # type: ignore[operator]
            self.lstm.weight_hh_l0.register_hook(lambda gradient: gradient * self.own)  # type: ignore[operator]
        widths = [observed + units + commanded, *settings.hidden, 1]
        self.weights = nn.ParameterList(_xavier(2, *pair) for pair in itertools.pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(2, 1, width) for width in widths[1:])
        self.weights[-1].data.zero_()
        size = observed + commanded
        self.form = nn.Parameter(torch.zeros(2, size, size)) if settings.quadratic_critic else None
        # A parameter list is slow to walk.
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def context(self, white: torch.Tensor) -> torch.Tensor:
        """What each twin knows at each step of the sequences, the action aside."""
        twice = white.expand(2, *white.shape)
        if not self.lstm:
            return twice
        return torch.cat([self.lstm(white)[0].unflatten(-1, (2, -1)).movedim(-2, 0), twice], -1)

    def forward(self, context: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return _values(context, actions, self._layers, self.form)

    def first(self, context: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """The first twin's values, which are all that the actor learns from. Only the actions get a gradient."""
        layers = [(weight.detach()[:1], bias.detach()[:1]) for weight, bias in self._layers]
        return _values(context.detach()[:1], actions, layers, None if self.form is None else self.form.detach()[:1])[0]


def _values(
    context: torch.Tensor,
    actions: torch.Tensor,
    layers: Sequence[tuple[torch.Tensor, torch.Tensor]],
    form: torch.Tensor | None,
) -> torch.Tensor:
    x = joined = torch.cat([context, actions.expand(len(context), *actions.shape)], -1).flatten(1, 2)
    *hidden, (last_weight, last_bias) = layers
    for weight, bias in hidden:
        x = torch.baddbmm(bias, x, weight).relu_()
    x = torch.baddbmm(last_bias, x, last_weight)
    if form is not None:
        present = joined[..., -form.shape[-1] :]
        x = x + (torch.bmm(present, form) * present).sum(-1, keepdim=True)
    return x.view(context.shape[:-1])
