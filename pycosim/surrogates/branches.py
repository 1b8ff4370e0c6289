"""The `dynamic` model's relaxing branches, for friction, creep and whatever else has a memory.

With x the compression and v its velocity, a branch has a stretch e, and stores an energy E that a network n shapes:

    de/dt = v - r e        E = k exp(n(x) + c tanh e) e² / 2        force = dE/dx + dE/de

It takes in force times v and loses r e dE/de. So while k and r are not negative, no weights can make it create energy.
"""

import numpy as np
import torch
from torch import Tensor

from pycosim.surrogates.envelope import COMPRESSION, PRESSURE, VALVE, VELOCITY, Envelope
from pycosim.surrogates.layers import FASTEST, Blend, Part, WeightRange, conditions, position

_CENTRES, _WIDTH = (-0.8, 0.8), 1.0
_SHORTEST_SLIDE = 1e-4


class Branches(Part):
    """They start as a slow one, a fast one, and two of friction. Stretches are in half strokes."""

    STATES = 4

    def __init__(self, envelope: Envelope) -> None:
        scale = position(envelope).weight[0, COMPRESSION].item()
        force, slide = envelope.stiffness / scale, 1 / (scale * _SHORTEST_SLIDE)
        sliding = WeightRange(0.3, np.minimum([0, 0, 50, 5], slide), 0, slide)
        strength = WeightRange(0.01 * force, 0.05 * force, 0, 1e4 * force)
        rate = WeightRange(
            envelope.pace / 100, np.minimum(envelope.pace * np.array([0.2, 3, 0, 0]), FASTEST), 0, FASTEST
        )
        knobs = {
            "weak": strength,
            **dict.fromkeys(("extended", "compressed", "swell", "haste"), WeightRange(1, 0, -2, 2)),
            "knee": WeightRange(0.01, 0.1, 0.003, 10),
            "open": rate,
            "choke": WeightRange(0.3, 1, 0, 10),
            **dict.fromkeys(("sticking", "loading", "unloading"), sliding),
        }
        # A damper's command sets how easily a branch gives way, in rebound and in compression.
        self.eases = [f"ease{k}" for k in range(1, len(envelope.settings))] if envelope.has_command else []
        if self.eases:
            knobs |= dict.fromkeys((*self.eases, "skew"), WeightRange(1, 0, -4, 4))
        elif envelope.varies[VALVE]:
            knobs["shut"] = rate
        knobs |= {"strong": strength} if envelope.varies[PRESSURE] else {}
        super().__init__(knobs, self.STATES)
        self.hidden, self.conditions, self.scale = position(envelope, _CENTRES, _WIDTH), conditions(envelope), scale
        self.blend = Blend(envelope)

    def forward(self, inputs: Tensor, opening: Tensor, e: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        v, hidden, bent = self.scale * inputs[:, VELOCITY:VALVE], torch.tanh(self.hidden(inputs)), torch.tanh(e)
        slopes = (1 - hidden * hidden) / _WIDTH
        strain = e * torch.exp(self.extended * hidden[:, :1] + self.compressed * hidden[:, 1:2] + self.swell * bent)
        growth = self.extended * slopes[:, :1] + self.compressed * slopes[:, 1:2] + self.swell * (1 - bent * bent)
        # A rate blends from its value at small strain to that at large, as an orifice or yielding friction does.
        reach = strain.abs() + self.knee
        small, work = self.knee / reach, v * strain / reach
        relaxation = self.open * opening + self.shut * (1 - opening) if "shut" in self.knobs else self.open
        relaxation = (
            relaxation * (small + self.choke * (1 - small)) * torch.exp(self.haste * (hidden[:, :1] + hidden[:, 1:2]))
        )
        sliding = self.sticking * small * v.abs() + self.loading * torch.relu(work) + self.unloading * torch.relu(-work)
        rate = relaxation + sliding
        if self.eases:
            shares, ease = self.blend(opening), 0.5 * self.skew * strain / reach
            for k, name in enumerate(self.eases, start=1):
                ease = ease + getattr(self, name) * shares[:, k : k + 1]
            rate = rate * torch.exp(ease)
        return self.strength(self.conditions(inputs)) * strain * (1 + 0.5 * growth * e), v - rate * e, rate
