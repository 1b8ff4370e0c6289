"""The range that logs cover, and a model's force beyond it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.networks.builder import GraphBuilder
from pycosim.networks.graph import Graph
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

    def surrogate(self, model: str, core: Graph, nominals: Sequence[float] = (), **more: Any) -> Surrogate:
        """`core` takes inputs within the range and its states. It gives a network's outputs, without `outside`."""
        network = self._continued(core, len(nominals))
        return Surrogate(model=model, network=network, nominals=nominals, **self.coverage, **more)

    def _continued(self, core: Graph, states: int) -> Graph:
        """Beyond the stroke, the force goes on at that end's stiffness. Beyond the pressures, it scales with them."""
        stroke = self.high[COMPRESSION] - self.low[COMPRESSION]
        ends = np.zeros((4, len(INPUTS) + states))
        ends[:, VALVE : len(INPUTS)] = self.middle[VALVE:]
        ends[:, COMPRESSION] = self.low[COMPRESSION] + stroke * np.array([0, _EDGE, 1 - _EDGE, 1])
        slopes = np.diff(core(ends)[:, 0])[::2] / (_EDGE * stroke)
        extended, compressed = np.maximum(slopes, 0.25 * self.stiffness)

        builder = GraphBuilder()
        inputs = builder.input.take(range(len(INPUTS)))
        # States follow the real motion, however far or fast.
        unlimited = 1e9 * (np.arange(len(INPUTS)) <= VELOCITY) * bool(states)
        inside, beyond = (
            inputs.clip(self.low - unlimited, self.high + unlimited),
            inputs - inputs.clip(self.low, self.high),
        )
        own = builder.input.take(range(len(INPUTS), len(INPUTS) + states))
        answer, over = builder.embed(core, builder.apply("join", inside, own) if states else inside), beyond.take([0])
        force = answer.take([0]) + compressed * over.clip(low=0.0) + extended * over.clip(high=0.0)
        loads = builder.apply("join", force, answer.take([1]))
        if self.spring.is_inflatable:
            loads = loads * (inputs.take([PRESSURE]) / inside.take([PRESSURE]))
        outside = builder.apply("linear", abs(beyond), self.inverse_half[None] / 2)
        rest = [answer.take(range(len(OUTPUTS) - 1, len(OUTPUTS) - 1 + 2 * states))] if states else []
        return builder.graph(loads, outside, *rest)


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


def error_weights(logs: Sequence[RigLog]) -> Iterator[np.ndarray]:
    """Factors for each log's force errors, so that a gentle run counts as much as a violent one, or as its peaks."""
    least = 0.1 * np.median([log["force"][:: len(log) // 1000 + 1].std() for log in logs])
    for force in (log["force"] for log in logs):
        yield 1 / np.maximum(max(force.std(), least), np.abs(force - force.mean()) / 2.5)
