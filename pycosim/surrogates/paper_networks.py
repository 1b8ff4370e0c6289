"""The paper's three networks. Each gives force and pressure, and has one loss for data and one for physics."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pycosim.rigs.conventions import ATMOSPHERE
from pycosim.rigs.logs import RigLog
from pycosim.surrogates.envelope import COMPRESSION, HEIGHT, PRESSURE, VALVE, VELOCITY, Envelope
from pycosim.surrogates.samples import Samples

_ADIABATIC = 1.4


def _perceptron(inputs: int, width: int, outputs: int, activation: type[nn.Module]) -> nn.Sequential:
    hidden = nn.Linear(inputs, width), activation(), nn.Linear(width, width), activation()
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def _slope(output: Tensor, inputs: Tensor) -> Tensor:
    return torch.autograd.grad(output.sum(), inputs, create_graph=True)[0][:, COMPRESSION]


class Network(nn.Module):
    """Scales the inputs, and the force and pressure about their static values, so that every layer sees about 1."""

    middle: Tensor
    scale: Tensor

    def __init__(self, envelope: Envelope, samples: Samples) -> None:
        super().__init__()
        spread = samples.inputs.std(axis=0) + 1e-12
        self.register_buffer("middle", torch.tensor(samples.inputs.mean(axis=0), dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(envelope.varies / spread, dtype=torch.float32))
        initial, self.stiffness, self.speed = samples.inputs[:, PRESSURE], envelope.stiffness, float(spread[VELOCITY])
        self.area = float(samples.force @ initial / (initial @ initial)) if initial.min() > 0 else 0.0
        self.load = float(np.mean(samples.force - self.area * initial))
        self.force_scale = float(np.std(samples.force - self.area * initial))
        self.pressure_scale = self.force_scale / self.area if self.area else 0.0

    def scaled(self, inputs: Tensor) -> Tensor:
        return (inputs - self.middle) * self.scale

    def force(self, inputs: Tensor, output: Tensor) -> Tensor:
        return self.load + self.area * inputs[:, PRESSURE:HEIGHT] + self.force_scale * output

    def pressure(self, inputs: Tensor, output: Tensor) -> Tensor:
        return inputs[:, PRESSURE:HEIGHT] + self.pressure_scale * output

    def misfit(self, batch: dict[str, Tensor], force: Tensor, pressure: Tensor | None = None) -> Tensor:
        """The mean square of the relative errors. A pressure counts as the force that it would exert."""
        errors = [force[:, 0] - batch["force"]]
        if pressure is not None:
            errors.append(self.area * (pressure[:, 0] - batch["pressure"]).nan_to_num())
        return (torch.stack(errors) * batch["weights"]).square().mean(dim=1).sum()

    def losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


class Fnn(Network):
    def __init__(self, envelope: Envelope, samples: Samples) -> None:
        super().__init__(envelope, samples)
        self.layers = _perceptron(len(self.middle), 128, 1, nn.ReLU)

    def forward(self, inputs: Tensor) -> Tensor:
        force = self.force(inputs, self.layers(self.scaled(inputs)))
        return torch.cat([force, 0 * force], 1)

    def losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return self.misfit(batch, self(batch["inputs"])), torch.zeros(())


class Pinn(Network):
    """Parallel networks for the pressure and the effective area, whose product is the force."""

    def __init__(self, envelope: Envelope, samples: Samples) -> None:
        super().__init__(envelope, samples)
        self.gas, self.shape = (_perceptron(len(self.middle), 48, 1, nn.Tanh) for _ in range(2))

    def parts(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        scaled = self.scaled(inputs)
        return self.pressure(inputs, self.gas(scaled)), self.area * (1 + 0.05 * self.shape(scaled))

    def forward(self, inputs: Tensor) -> Tensor:
        pressure, area = self.parts(inputs)
        return torch.cat([pressure * area, pressure], 1)

    def losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Equation 16, with dF/dx from the log. Both sides are times v, which spares dividing by it."""
        inputs = batch["inputs"].requires_grad_()
        pressure, area = self.parts(inputs)
        residual = batch["force_rate"] - inputs[:, VELOCITY].detach() * _slope(pressure * area, inputs)
        return self.misfit(batch, pressure * area, pressure), (residual / (self.stiffness * self.speed)).square().mean()


class Pehn(Network):
    """A network for the pressure feeds one for the force, the effective area and the polytropic exponent."""

    def __init__(self, envelope: Envelope, samples: Samples, gas: Sequence[float], exponent: float | None) -> None:
        super().__init__(envelope, samples)
        self.first = _perceptron(len(self.middle), 48, 1, nn.Tanh)
        self.second = _perceptron(len(self.middle) + 1, 48, 3, nn.Tanh)
        self.gas, self.exponent = gas, exponent

    def parts(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scaled = self.scaled(inputs)
        change = self.first(scaled)
        rest = self.second(torch.cat([scaled, change], 1))
        return self.force(inputs, rest[:, :1]), self.pressure(inputs, change), rest

    def forward(self, inputs: Tensor) -> Tensor:
        force, pressure, _ = self.parts(inputs)
        return torch.cat([force, pressure], 1)

    def losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Equation 26, with absolute pressure for the gas and gauge pressure for the area."""
        inputs = batch["inputs"].requires_grad_()
        force, pressure, rest = self.parts(inputs)
        area = self.area * (1 + 0.05 * rest[:, 1:2])
        exponent = self.exponent or 1 + (_ADIABATIC - 1) * torch.sigmoid(rest[:, 2])
        initial, valve = inputs[:, PRESSURE].detach(), inputs[:, VALVE].detach()
        gas = (self.gas[0] * (1 - valve) + self.gas[1] * valve) / batch["volume"]
        stiffness = exponent * (initial + ATMOSPHERE) * gas + initial * _slope(area, inputs)
        # Equation 15 ties the area to the data. Left free, it would meet any constraint at no cost.
        data = self.misfit(batch, force, pressure) + 0.1 * self.misfit(batch, area * pressure.detach())
        return data, ((_slope(force, inputs) - stiffness) / self.stiffness).square().mean()


def gas_stiffness(logs: Sequence[RigLog]) -> list[float]:
    """A0² / V0 with the valve shut and open, from dP/dx = n P A0 / V0.

    The logs' own exponent n comes from their temperature. With none logged, they are taken as adiabatic.
    """
    found: list[list[float]] = [[], []]
    for log in (log for log in logs if "pressure" in log):
        pressure, area = np.log(log["pressure"] + ATMOSPHERE), log["force"].mean() / log["pressure"].mean()
        warming = np.polyfit(pressure, np.log(log["temperature"]), 1)[0] if "temperature" in log else 1
        exponent = 1 / (1 - np.clip(warming, 0, 1 - 1 / _ADIABATIC))
        for is_open in (0, 1):
            if (rows := log["valve"].round() == is_open).mean() > 0.2:
                found[is_open].append(area * np.polyfit(log["compression"][rows], pressure[rows], 1)[0] / exponent)
    return [float(np.median(own or found[0] + found[1])) for own in found]
