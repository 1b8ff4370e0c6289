"""What a controller is, and the linear kind that every classical one comes down to."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from pycosim.vehicles.ports import describe


class Controller(Protocol):
    """Turns readings into commands once a period, with a row for each car. `memory` is zero when a ride starts.

    One that keeps state outside `memory` serves one batch at a time, and `copy.copy` makes one for another.
    """

    @property
    def period(self) -> float: ...
    @property
    def signals(self) -> tuple[str, ...]: ...
    @property
    def commands(self) -> tuple[str, ...]: ...
    @property
    def memory_size(self) -> int: ...

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class LinearController:
    """[commands, next memory] = matrix [readings, memory] + offset. The forces come before any held commands."""

    period: float
    signals: tuple[str, ...]
    matrix: np.ndarray
    commands: tuple[str, ...] = ("force",)
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))
    tuned: Mapping[str, float] = field(default_factory=dict)  # What the design chose for itself, for reports.
    limit: float = math.inf  # The actuator's own, in N. No force is commanded beyond it.

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", self.offset + np.zeros(len(self.matrix)))

    @classmethod
    def feedback(
        cls, period: float, signals: Sequence[str], gains: Any, forces: Sequence[str] = ("force",)
    ) -> "LinearController":
        """forces = -gains signals. A single row of gains serves every force."""
        return cls(period, tuple(signals), np.zeros((len(forces), len(signals))) - gains, tuple(forces))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "LinearController":
        matrix, offset = np.array(stored["matrix"], float), np.array(stored.get("offset", 0), float)
        commands = tuple(stored.get("commands", ["force"]))
        limit = float(stored.get("limit", math.inf))
        return cls(float(stored["period"]), tuple(stored["signals"]), matrix, commands, offset, limit=limit)

    def to_json(self) -> dict[str, Any]:
        arrays = {"matrix": self.matrix.tolist(), "offset": self.offset.tolist()}
        limit = {"limit": self.limit} if self.limit < math.inf else {}
        return {"period": self.period, "signals": self.signals, "commands": self.commands, **arrays, **limit}

    @property
    def memory_size(self) -> int:
        return len(self.matrix) - len(self.commands)

    @functools.cached_property
    def forces(self) -> tuple[str, ...]:
        return tuple(name for name in self.commands if describe(name).kind == "force")

    @property
    def held(self) -> dict[str, float]:
        return {name: float(self.offset[k]) for k, name in enumerate(self.commands) if name not in self.forces}

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        """The most that each command may be, either way."""
        return np.array([self.limit if name in self.forces else math.inf for name in self.commands])

    def holding(self, settings: Mapping[str, float]) -> "LinearController":
        """The same law, which also holds these commands at constant values."""
        places = [len(self.commands)] * len(settings)
        return replace(
            self,
            matrix=np.insert(self.matrix, places, 0, axis=0),
            commands=(*self.commands, *settings),
            offset=np.insert(self.offset, places, list(settings.values())),
        )

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if self.memory_size:
            results = np.concatenate([readings, memory], axis=1) @ self.matrix.T + self.offset
            commands, memory[:] = results[:, : len(self.commands)], results[:, len(self.commands) :]
        else:
            commands = readings @ self.matrix.T + self.offset
        return commands if self.limit == math.inf else np.minimum(np.maximum(commands, -self.bounds), self.bounds)
