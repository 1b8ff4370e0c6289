"""The `dynamic` model: a gas, relaxing branches, and a frame with no memory, side by side. Each part is passive."""

import numpy as np
import torch
from torch import Tensor, nn

from pycosim.surrogates.branches import Branches
from pycosim.surrogates.envelope import HEIGHT, PRESSURE, VALVE, VELOCITY, Envelope
from pycosim.surrogates.gas import Gas
from pycosim.surrogates.layers import FASTEST, Blend, Part, WeightRange, conditions, layer, position
from pycosim.vehicles.parts.fitted import INPUTS

STATES = 1 + Gas.STATES + Branches.STATES  # First, how far the valve is shut.
FORCES = Branches.STATES + 1
_SPRINGS, _KNEES = np.linspace(-1.2, 1.2, 9), (0.01, 0.03, 0.1, 0.3, 1.0)


class Memory(Part):
    """Gives the branches' forces, the gas's force and pressure, the states' derivatives, and their decay rates."""

    def __init__(self, envelope: Envelope) -> None:
        super().__init__({"switching": WeightRange(10, 50, 2, FASTEST)}, 1)
        self.branches, self.gas = Branches(envelope), Gas(envelope)

    def forward(self, given: Tensor) -> Tensor:
        first, last = len(INPUTS) + 1, len(INPUTS) + STATES
        inputs, shut = given[:, : len(INPUTS)], given[:, first - 1 : first]
        opening = (1 - shut).clamp(0, 1)
        gas = self.gas(inputs, opening, given[:, first : first + Gas.STATES])
        branches = self.branches(inputs, opening, given[:, first + Gas.STATES : last])
        closing = self.switching * (1 - inputs[:, VALVE:PRESSURE] - shut)
        rates = self.switching + 0 * shut, gas[2], branches[2]
        return torch.cat([branches[0], gas[0], closing, gas[1], branches[1], *rates], 1)


class Frame(nn.Module):
    """A static load, a spring that only stiffens, and a damper that only resists, with a set for each setting."""

    sharpness: Tensor
    sides: Tensor

    def __init__(self, envelope: Envelope) -> None:
        super().__init__()
        width = 1.2 * float(_SPRINGS[1] - _SPRINGS[0])
        self.conditions, self.blend = conditions(envelope), Blend(envelope)
        self.settings = len(envelope.settings) if envelope.varies[VALVE] else 0
        self.hidden, self.unloaded = position(envelope, _SPRINGS, width), position(envelope, _SPRINGS, width, False)
        self.per_stroke = float(envelope.inverse_half[0])
        self.per_speed = 1 / float(max(-envelope.low[VELOCITY], envelope.high[VELOCITY]))
        self.register_buffer("sharpness", 1 / torch.tensor(_KNEES * 2, dtype=torch.float64))
        self.register_buffer("sides", torch.tensor([1.0, -1.0], dtype=torch.float64).repeat_interleave(len(_KNEES)))
        self.heights = position(envelope, moves=False)
        loads, forces = self.basis(torch.zeros(1, len(INPUTS) + STATES, dtype=torch.float64))
        self.load, self.force = layer(np.zeros((1, loads.shape[1]))), layer(np.zeros((1, forces.shape[1])))

    def basis(self, given: Tensor) -> tuple[Tensor, Tensor]:
        """Terms of the static load, and forces that rise with the compression or have the sign of the velocity."""
        inputs, shut = given[:, : len(INPUTS)], given[:, len(INPUTS) : len(INPUTS) + 1]
        x, v = self.per_stroke * inputs[:, :VELOCITY], self.per_speed * inputs[:, VELOCITY:VALVE]
        shares = self.conditions(inputs)
        springs = torch.cat([x, torch.tanh(self.hidden(inputs)) - torch.tanh(self.unloaded(inputs))], 1)
        linear = torch.cat([torch.relu(v), -torch.relu(-v)], 1)
        knees = self.sides * torch.tanh(self.sharpness * torch.relu(self.sides * v))
        dampers = torch.cat([knees, linear, linear * v.abs().clamp(max=1)], 1)
        blend = self.blend(1 - shut)
        damping = [dampers * blend[:, k : k + 1] for k in range(self.settings)] or [dampers]
        loads = torch.cat([shares, shares * self.heights(inputs)], 1)
        return loads, torch.cat([springs * shares[:, :1], springs * shares[:, 1:2], *damping], 1)

    def forward(self, given: Tensor) -> Tensor:
        loads, forces = self.basis(given)
        return self.load(loads) + self.force(forces)


class Dynamic(nn.Module):
    def __init__(self, envelope: Envelope) -> None:
        super().__init__()
        self.frame, self.memory = Frame(envelope), Memory(envelope)
        self.total, self.pressure = layer(np.ones((1, FORCES))), layer(np.zeros((1, 5)), [0.0])

    def parts(self, given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The force, the terms that the pressure is read from, and the memory's own outputs."""
        memory = self.memory(given)
        force, x = self.frame(given) + self.total(memory[:, :FORCES]), given[:, :VELOCITY]
        return (
            force,
            torch.cat([memory[:, FORCES : FORCES + 1], given[:, PRESSURE:HEIGHT], force, x, x * force], 1),
            memory,
        )

    def forward(self, given: Tensor) -> Tensor:
        force, terms, memory = self.parts(given)
        return torch.cat([force, self.pressure(terms), memory[:, FORCES + 1 : FORCES + 1 + 2 * STATES]], 1)
