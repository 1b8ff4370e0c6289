"""From an agent's action in [-1, 1] to a command: the one mapping of envs, policies and exports."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Action:
    """The command is centre + span * action, within the limits. If `residual`, the prior's command is added."""

    centre: float
    span: float
    low: float
    high: float
    residual: bool = False

    @classmethod
    def between(cls, low: float, high: float) -> "Action":
        return cls((low + high) / 2, (high - low) / 2, low, high)


def to_command(action: Any, centre: Any, span: Any, low: Any, high: Any) -> Any:
    """`centre` includes any prior's command. It takes numbers in a kernel, arrays, and a graph's values alike."""
    return np.minimum(np.maximum(centre + span * np.minimum(np.maximum(action, -1.0), 1.0), low), high)


def action_arrays(actions: Mapping[str, Action]) -> np.ndarray:
    """The centres, spans, lows and highs, as four rows."""
    return np.array([[a.centre, a.span, a.low, a.high] for a in actions.values()], float).T.copy()
