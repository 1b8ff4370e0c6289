"""The range that logs cover, and a model's force beyond it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pycosim.networks.from_torch import to_graph
from pycosim.rigs.logs import RigLog
from pycosim.vehicles.parts.fitted import INPUTS, OUTPUTS, FittedSpring, Surrogate

COMPRESSION, VELOCITY, VALVE, PRESSURE, HEIGHT = range(len(INPUTS))
_EDGE = 0.1  # The share of the stroke whose stiffness is continued.
_LEAST_DWELL, _LEAST_GAP = 0.025, 0.14


@dataclass(frozen=True)
class Envelope:
    low: np.ndarray
    high: np.ndarray
    stiffness: float  # A usual ratio of force to compression.
    pace: float  # A usual ratio of velocity to compression.
    loads: list[float]
    conventions: Mapping[str, Any]
    settings: Sequence[float] = (0.0, 1.0)  # Of the valve or the command. A model is straight between these.

    @classmethod
    def of(cls, logs: Sequence[RigLog], conventions: Mapping[str, Any]) -> "Envelope":
        """From the logs that have each input. An input that none has is an open valve, or zero."""
        ends = [[end(log[name]) for log in logs if name in log for end in (np.min, np.max)] for name in INPUTS]
        low, high = np.transpose([(min(own), max(own)) if own else (k == VALVE,) * 2 for k, own in enumerate(ends)])
        # A spring at rest is always in range.
        low[:VALVE], high[:VALVE] = np.minimum(low[:VALVE], 0), np.maximum(high[:VALVE], 0)
        stiffness, pace = (
            float(np.median([log[name].std() / log["compression"].std() for log in logs]))
            for name in ("force", "velocity")
        )
        loads = [log.at_rest("force") for log in logs]
        return cls(low, high, stiffness, pace, [min(loads), max(loads)], conventions, _settings(logs, conventions))

    @property
    def varies(self) -> np.ndarray:
        """Whether the logs can show the effect of each input."""
        return self.high - self.low > np.array([0, 0, 0.1, 0.01 * self.high[PRESSURE], 1e-3])

    @property
    def has_command(self) -> bool:
        """Whether the valve's place holds a damper's command."""
        return "command" in self.conventions and bool(self.varies[VALVE])

    @property
    def used(self) -> list[str]:
        return [name for name, varies in zip(INPUTS, self.varies, strict=True) if varies]

    @property
    def coverage(self) -> dict[str, Any]:
        """The fields that every fitted spring takes from its logs."""
        ranges = dict(zip(INPUTS, np.column_stack([self.low, self.high]).tolist(), strict=True))
        return {"ranges": ranges, "used": self.used, "loads": self.loads, "conventions": self.conventions}

    @property
    def spring(self) -> FittedSpring:
        """What is known of the spring before any model is fitted."""
        return FittedSpring(model="", **self.coverage)

    @property
    def middle(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def inverse_half(self) -> np.ndarray:
        """Scales each input about `middle` to [-1, 1], or to 0 if it does not vary."""
        return 2 * self.varies / np.where(self.varies, self.high - self.low, 1)

    def surrogate(self, model: str, core: nn.Module, nominals: Sequence[float] = (), **more: Any) -> Surrogate:
        """`core` takes inputs within the range and its states. It gives a network's outputs, without `outside`."""
        network = to_graph(Continued(core.double(), self, len(nominals)))
        return Surrogate(model=model, network=network, nominals=nominals, **self.coverage, **more)


def _settings(logs: Sequence[RigLog], conventions: Mapping[str, Any]) -> list[float]:
    """Both ends, and the values between at which a damper's command stayed longest."""
    settings = [0.0, 1.0]
    if "command" in conventions:
        commands = np.concatenate([log["valve"][np.linspace(0, len(log) - 1, 1000, dtype=int)] for log in logs])
        groups = sorted((commands[np.round(20 * commands) == k] for k in range(21)), key=len, reverse=True)
        for group in (group for group in groups if len(group) > _LEAST_DWELL * len(commands)):
            if np.abs(np.subtract(settings, group.mean())).min() > _LEAST_GAP:
                settings.append(float(group.mean()))
    return sorted(settings)


class Continued(nn.Module):
    """Beyond the stroke, the force goes on at the stiffness of that end. Beyond the pressures, it scales with them."""

    low: Tensor
    high: Tensor
    lowest: Tensor
    highest: Tensor

    def __init__(self, core: nn.Module, envelope: Envelope, states: int) -> None:
        super().__init__()
        self.core, self.states = core, states
        self.follows_pressure = envelope.spring.is_inflatable
        self.outside = nn.Linear(len(INPUTS), 1, bias=False).double()
        self.outside.weight.data[0] = torch.tensor(envelope.inverse_half / 2)
        # States follow the real motion, however far or fast.
        unlimited = 1e9 * (np.arange(len(INPUTS)) <= VELOCITY) * bool(states)
        low, high = envelope.low, envelope.high
        for name, bound in {"low": low, "high": high, "lowest": low - unlimited, "highest": high + unlimited}.items():
            self.register_buffer(name, torch.tensor(bound))

        stroke = high[COMPRESSION] - low[COMPRESSION]
        ends = torch.zeros(4, len(INPUTS) + states, dtype=torch.float64)
        ends[:, VALVE : len(INPUTS)] = torch.tensor(envelope.middle[VALVE:])
        ends[:, COMPRESSION] = low[COMPRESSION] + stroke * torch.tensor([0, _EDGE, 1 - _EDGE, 1])
        slopes = core(ends)[:, 0].diff()[::2].detach() / (_EDGE * stroke)
        self.extended, self.compressed = slopes.clamp(min=0.25 * envelope.stiffness).tolist()

    def forward(self, given: Tensor) -> Tensor:
        inputs = given[:, : len(INPUTS)]
        inside = torch.minimum(torch.maximum(inputs, self.lowest), self.highest)
        beyond = inputs - torch.minimum(torch.maximum(inputs, self.low), self.high)
        size = len(INPUTS) + self.states
        answer = self.core(torch.cat([inside, given[:, len(INPUTS) : size]], 1) if self.states else inside)
        over = beyond[:, :1]
        force = answer[:, :1] + self.compressed * torch.relu(over) - self.extended * torch.relu(-over)
        loads = torch.cat([force, answer[:, 1:2]], 1)
        if self.follows_pressure:
            loads = loads * (inputs[:, PRESSURE:HEIGHT] / inside[:, PRESSURE:HEIGHT])
        rest = [answer[:, len(OUTPUTS) - 1 : len(OUTPUTS) - 1 + 2 * self.states]] if self.states else []
        return torch.cat([loads, self.outside(beyond.abs()), *rest], 1)


def error_weights(logs: Sequence[RigLog]) -> Iterator[np.ndarray]:
    """Factors for each log's force errors, so that a gentle run counts as much as a violent one, or as its peaks."""
    least = 0.1 * np.median([log["force"][:: len(log) // 1000 + 1].std() for log in logs])
    for force in (log["force"] for log in logs):
        yield 1 / np.maximum(max(force.std(), least), np.abs(force - force.mean()) / 2.5)
