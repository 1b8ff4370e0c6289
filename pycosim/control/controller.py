"""What a controller is, and the linear kind that every classical one comes down to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np


class Controller(Protocol):
    """Turns readings into commands once a period, with a row for each car. `memory` starts at zero."""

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
    """[commands, next memory] = matrix [readings, memory] + offset. The first command is the force."""

    period: float
    signals: tuple[str, ...]
    matrix: np.ndarray
    commands: tuple[str, ...] = ("force",)
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))
    tuned: Mapping[str, float] = field(default_factory=dict)  # What the design chose for itself, for reports.

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", self.offset + np.zeros(len(self.matrix)))

    @classmethod
    def feedback(cls, period: float, signals: Sequence[str], gains: Sequence[float]) -> "LinearController":
        """force = -gains . signals."""
        return cls(period, tuple(signals), -np.array([gains], float))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "LinearController":
        matrix, offset = np.array(stored["matrix"], float), np.array(stored.get("offset", 0), float)
        commands = tuple(stored.get("commands", ["force"]))
        return cls(float(stored["period"]), tuple(stored["signals"]), matrix, commands, offset)

    def to_json(self) -> dict[str, Any]:
        arrays = {"matrix": self.matrix.tolist(), "offset": self.offset.tolist()}
        return {"period": self.period, "signals": self.signals, "commands": self.commands, **arrays}

    @property
    def memory_size(self) -> int:
        return len(self.matrix) - len(self.commands)

    @property
    def held(self) -> dict[str, float]:
        return {name: float(self.offset[k]) for k, name in enumerate(self.commands) if k}

    def holding(self, settings: Mapping[str, float]) -> "LinearController":
        """The same law, which also holds these commands at constant values."""
        places = [1] * len(settings)
        return replace(
            self,
            matrix=np.insert(self.matrix, places, 0, axis=0),
            commands=("force", *settings, *self.commands[1:]),
            offset=np.insert(self.offset, places, list(settings.values())),
        )

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if not self.memory_size:
            return readings @ self.matrix.T + self.offset
        results = np.concatenate([readings, memory], axis=1) @ self.matrix.T + self.offset
        memory[:] = results[:, len(self.commands) :]
        return results[:, : len(self.commands)]
