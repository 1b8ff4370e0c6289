"""What a controller is, and the linear kind that every classical one comes down to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    """[force, next memory] = matrix [readings, memory]."""

    period: float
    signals: tuple[str, ...]
    matrix: np.ndarray
    commands = ("force",)

    @classmethod
    def feedback(cls, period: float, signals: Sequence[str], gains: Sequence[float]) -> "LinearController":
        """force = -gains . signals."""
        return cls(period, tuple(signals), -np.array([gains], float))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "LinearController":
        return cls(float(stored["period"]), tuple(stored["signals"]), np.array(stored["matrix"], float))

    def to_json(self) -> dict[str, Any]:
        return {"period": self.period, "signals": self.signals, "matrix": self.matrix.tolist()}

    @property
    def memory_size(self) -> int:
        return len(self.matrix) - 1

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if not self.memory_size:
            return readings @ self.matrix.T
        results = np.hstack([readings, memory]) @ self.matrix.T
        memory[:] = results[:, 1:]
        return results[:, :1]
