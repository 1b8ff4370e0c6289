"""The `dynamic` model's gas: two chambers with a valve between, whose shape and laws are all learnt.

Mass and energy are conserved, gas flows only to the lower pressure, and heat only to the lower temperature. So no
weights can make it create energy. Pressures, temperatures and densities are relative to those at rest.
"""

import numpy as np
import torch
from torch import Tensor

from pycosim.surrogates.envelope import COMPRESSION, PRESSURE, VALVE, VELOCITY, Envelope
from pycosim.surrogates.layers import FASTEST, Part, WeightRange, conditions, position

_LEAST = 1e-4  # Keeps a mass positive while the fit tries wild weights.


class Gas(Part):
    """Its states are the stroke that has not yet passed the valve, and each chamber's entropy."""

    STATES = 3

    def __init__(self, envelope: Envelope) -> None:
        scale = position(envelope).weight[0, COMPRESSION].item()
        force, loads = envelope.stiffness / scale, 1.3 * np.maximum(envelope.loads, 0) * (envelope.loads[0] > 0)
        squeeze = np.clip(force / (loads.mean() + 1e-9), 0.02, 0.6)
        strength = WeightRange(0.01 * force, loads[0] * squeeze, 0, 10 * loads[1] + 1e-9)
        cooling = WeightRange(0.01, 0.3, 1e-3, FASTEST)
        knobs = {
            "weak": strength,
            "outside": WeightRange(0.1, 0.2, 0, 0.8),
            "squeeze": WeightRange(0.1, squeeze, 0.005, 0.98),
            "flare": WeightRange(1, 0, -0.25, 0.25),
            "waist": WeightRange(1, 0, -0.12, 0.12),
            "reserve": WeightRange(0.1, 0.5, 0.02, 20),
            "exponent": WeightRange(1, 1.4, 1, 1.67),
            "conductance": WeightRange(0.1, 8, 0, FASTEST / 10),
            "orifice": WeightRange(1, 0.4, 0, 0.6),
            "laminar": WeightRange(0.001, 0.005, 0.001, 1),
            "choking": WeightRange(1, 0, 0, 10),
            "cooling": cooling,
            "reserve_cooling": cooling,
        }
        if envelope.varies[PRESSURE]:
            knobs["strong"] = WeightRange(strength.unit, loads[1] * squeeze, 0, strength.high)
        super().__init__(knobs, 1)
        self.position, self.rest, self.conditions = (
            position(envelope),
            position(envelope, moves=False),
            conditions(envelope),
        )
        self.scale = scale

    def shape(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The volume, and the area that is its slope. Beyond the logs, both change by a fixed ratio a step."""
        inside = y.clamp(-1, 1)
        volume = 1 - self.squeeze * inside * (1 + (inside - 1) * (self.flare + self.waist * (inside + 1)))
        area = 1 + self.flare * (2 * inside - 1) + self.waist * (3 * inside * inside - 1)
        beyond = torch.exp(self.squeeze * area / volume * (inside - y))
        return volume * beyond, area * beyond

    def forward(self, inputs: Tensor, opening: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, v = self.scale * inputs[:, :VELOCITY], self.scale * inputs[:, VELOCITY:VALVE]
        volumes, areas = self.shape(torch.cat([self.position(inputs), self.rest(inputs)], 1))
        initial, area = volumes[:, 1:2], areas[:, :1]
        # Near the mass that a slow stroke moves, so that the first state stays small while the valve is open.
        per_stroke = self.squeeze * self.reserve / (initial + self.reserve)
        moved = per_stroke * (x - states[:, :1])
        masses = torch.cat([initial - moved, self.reserve + moved], 1).clamp(min=_LEAST)
        densities = masses / torch.cat([volumes[:, :1], self.reserve + 0 * x], 1)
        temperatures = torch.exp((self.exponent - 1) * torch.log(densities) + states[:, 1:3])
        pressures = densities * temperatures
        main, other, warm, other_warm = pressures[:, :1], pressures[:, 1:2], temperatures[:, :1], temperatures[:, 1:2]

        drop = (main - other).abs() / (main + other)
        narrowing = torch.exp(0.5 * self.orifice * torch.log(drop * drop + self.laminar * self.laminar))
        ease = self.conductance * opening / (narrowing * (1 + self.choking * drop) * torch.sqrt(warm + other_warm))
        flow = ease * (main - other)
        mixing = self.exponent * torch.relu(torch.cat([-flow, flow], 1)) / masses
        cooling = torch.cat([self.cooling / warm, self.reserve_cooling / other_warm], 1)
        heating = cooling * (1 - temperatures) + mixing * (torch.cat([other_warm, warm], 1) / temperatures - 1)
        stiffness = self.exponent * pressures / masses

        strength = self.strength(self.conditions(inputs)) / self.squeeze
        outside = self.outside * self.weak / self.squeeze
        force = area * (strength * main - outside) - areas[:, 1:2] * (strength - outside)
        rates = torch.cat([ease * (stiffness[:, :1] + stiffness[:, 1:2]), cooling + mixing], 1)
        return torch.cat([force, strength * (main - 1)], 1), torch.cat([v - flow / per_stroke, heating], 1), rates
