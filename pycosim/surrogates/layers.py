"""What the parts of the `dynamic` model share. They work in double precision, and torch never trains them."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pycosim.surrogates.envelope import COMPRESSION, HEIGHT, PRESSURE, Envelope
from pycosim.vehicles.parts.fitted import INPUTS

FASTEST = 1000.0  # Rates per second. Faster ones would only slow a solver down.


@dataclass(frozen=True)
class WeightRange:
    """A weight, as `unit` times the sinh of what is fitted: linear near zero, and a logarithm far off."""

    unit: float
    start: ArrayLike
    low: float
    high: float


def layer(weight: ArrayLike, bias: ArrayLike | None = None) -> nn.Linear:
    outputs, inputs = np.shape(weight)
    made = nn.Linear(inputs, outputs, bias is not None, dtype=torch.float64).requires_grad_(False)
    made.weight[:] = torch.tensor(weight)
    if bias is not None:
        made.bias[:] = torch.tensor(bias)
    return made


def position(envelope: Envelope, centres: ArrayLike = (0,), width: float = 1.0, moves: bool = True) -> nn.Linear:
    """How far the spring is compressed from any height, from -1 to 1 over the logs, less each centre, in widths."""
    weight = np.zeros(len(INPUTS))
    weight[[COMPRESSION, HEIGHT]] = 1, -1
    weight *= 2 / (np.abs(weight) @ (envelope.high - envelope.low))
    bias = -weight @ envelope.middle - np.array(centres)
    weight[COMPRESSION] *= moves
    return layer(np.tile(weight, (len(bias), 1)) / width, bias / width)


def conditions(envelope: Envelope) -> nn.Linear:
    """The shares of the lowest and of the highest pressure."""
    weight = np.outer([-0.5, 0.5], np.diag(envelope.inverse_half)[PRESSURE])
    return layer(weight, 0.5 - weight @ envelope.middle)


class Blend(nn.Module):
    """The share of each of the envelope's settings in a value between them. None is negative, and they add up to 1."""

    def __init__(self, envelope: Envelope) -> None:
        super().__init__()
        starts, gaps, count = np.array(envelope.settings[:-1]), np.diff(envelope.settings), len(envelope.settings)
        self.ramps = layer(1 / gaps[:, None], -starts / gaps)
        self.shares = layer(np.eye(count, count - 1, -1) - np.eye(count, count - 1), np.eye(count)[0])

    def forward(self, setting: Tensor) -> Tensor:
        return self.shares(self.ramps(setting).clamp(0, 1))


class Part(nn.Module):
    """A force with states, which no other part feels. Each knob has a weight for each of `width` copies."""

    def __init__(self, knobs: dict[str, WeightRange], width: int) -> None:
        super().__init__()
        self.knobs, self.width = knobs, width
        for name, knob in knobs.items():
            self.register_buffer(name, torch.tensor(np.resize(knob.start, width), dtype=torch.float64))

    def strength(self, shares: Tensor) -> Tensor:
        """Linear in the initial pressure, as a gas's is."""
        if "strong" not in self.knobs:
            return self.weak
        return self.weak * shares[:, :1] + self.strong * shares[:, 1:2]

    def __getattr__(self, name: str) -> Tensor:
        """Tells the type checker what the knobs are."""
        return super().__getattr__(name)  # type: ignore[return-value]
