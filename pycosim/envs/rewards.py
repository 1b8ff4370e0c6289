"""Rewards by name, as users type them: those of the two papers, and a function in a file."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycosim.control.objective import Signals
from pycosim.control.python import load_law
from pycosim.errors import InputError, check_known
from pycosim.tables.choices import Choice
from pycosim.vehicles.ports import describe


def _over_corners(reward: Callable[[Signals], np.ndarray], signals: Signals) -> np.ndarray:
    """The mean of a quarter car's reward over the corners, where the body's position is that above the wheel."""
    values = []
    for corner in (f"[{describe(name).corner}]" for name in signals if name.startswith("road[")):
        own = {name.removesuffix(corner): value for name, value in signals.items()}
        body = own["wheelPosition"] + own["travel"]
        previous = own["previousBodyPosition"] + body - own["bodyPosition"]
        values.append(reward(own | {"bodyPosition": body, "previousBodyPosition": previous}))
    return np.mean(values, axis=0) if values else reward(signals)


@dataclass(frozen=True)
class ResidualReward:
    """Equation 15 of the residual-RL paper, each of whose three signals is divided by a scale.

    A scale for `velocity` adds the body's velocity as a fourth, which the paper does not have.
    """

    acceleration: float = field(default=1.0, metadata={"unit": "m/s2", "low": 1e-12})
    tire: float = field(default=0.005, metadata={"unit": "m", "low": 1e-12})
    force: float = field(default=1000.0, metadata={"unit": "N", "low": 1e-12})
    velocity: float = field(default=math.inf, metadata={"unit": "m/s", "low": 1e-12})

    def __call__(self, signals: Signals) -> np.ndarray:
        return _over_corners(self._of_a_corner, signals)

    def _of_a_corner(self, signals: Signals) -> np.ndarray:
        return -(
            (signals["bodyAcceleration"] / self.acceleration) ** 2
            + 0.5 * (signals["tireDeflection"] / self.tire) ** 2
            + 0.01 * (signals["residualForce"] / self.force) ** 2
            + (signals["bodyVelocity"] / self.velocity) ** 2
        )


@dataclass(frozen=True)
class TrackingReward:
    """The PPO paper's equation 18: -alpha |body - road| - beta (wheel - road)^2 - gamma acceleration^2 - delta force^2.

    Its Table 8 varies the first three powers too, and may let the body's goal lag: the goal is then the road, plus
    the share `lag` of the body's last distance from it.
    """

    alpha: float = field(default=1.0, metadata={"unit": "", "low": 0})
    beta: float = field(default=1.0, metadata={"unit": "", "low": 0})
    gamma: float = field(default=1.0, metadata={"unit": "", "low": 0})
    delta: float = field(default=0.0, metadata={"unit": "", "low": 0})
    powers: tuple[int, int, int] = (1, 2, 2)
    lag: Callable[[np.ndarray], Any] | None = None

    def __call__(self, signals: Signals) -> np.ndarray:
        return _over_corners(self._of_a_corner, signals)

    def _of_a_corner(self, signals: Signals) -> np.ndarray:
        body, goal = signals["bodyPosition"], signals["road"]
        if self.lag:
            goal = goal + (signals["previousBodyPosition"] - goal) * self.lag(body)
        return -(
            self.alpha * np.abs(body - goal) ** self.powers[0]
            + self.beta * np.abs(signals["tireDeflection"]) ** self.powers[1]
            + self.gamma * np.abs(signals["bodyAcceleration"]) ** self.powers[2]
            + self.delta * signals["force"] ** 2
        )


def _fixed_lag(body: np.ndarray) -> float:
    return math.exp(-1 / 0.5)


def _lag_by_height(body: np.ndarray) -> np.ndarray:
    """exp(-1 / |body|), whose limit at rest is zero."""
    return np.exp(-1 / np.maximum(np.abs(body), 0.002))


TABLE_8 = {
    "1": TrackingReward(10, 10, 0),
    "2": TrackingReward(10, 10, 0, powers=(2, 2, 2)),
    "3": TrackingReward(10, 10, 1, powers=(2, 2, 1)),
    "4": TrackingReward(10, 10, 1, powers=(2, 1, 1)),
    "5": TrackingReward(10, 100, 1, powers=(2, 2, 2)),
    "6": TrackingReward(10, 100, 100, powers=(2, 1, 2)),
    "7": TrackingReward(10, 100, 10, powers=(2, 1, 2)),
    "8": TrackingReward(1, 1, 1, powers=(2, 2, 2)),
    "9": TrackingReward(1, 1, 1),
    "10": TrackingReward(1, 1, 1, powers=(1, 1, 2), lag=_fixed_lag),
    "11": TrackingReward(10, 1, 1, lag=_fixed_lag),
    "12": TrackingReward(10, 1, 1, powers=(1, 1, 2), lag=_lag_by_height),
    "13": TrackingReward(10, 2, 10, 1e-5),
}
_KINDS: dict[str, Any] = {"residual-rl": ResidualReward(), "ppo": TrackingReward()}


def parse_reward(text: str) -> Callable[[Signals], Any]:
    """`residual-rl`, `residual-rl:tire=4mm`, `ppo:12`, `ppo:alpha=10,delta=1e-5`, or `FILE.py:FUNCTION`."""
    choice = Choice.parse(text, [".py"])
    if choice.file and choice.values:
        return load_law(choice)
    if choice.kind not in _KINDS:
        raise InputError(
            f"Unknown reward '{text}'. Give residual-rl, ppo, ppo:1 to ppo:13, weights by signal, or a function of the "
            "signals, which a recipe names as FILE.py:FUNCTION."
        )
    reward = _KINDS[choice.kind]
    for row in choice.values:
        check_known("reward of Table 8", row, TABLE_8 if isinstance(reward, TrackingReward) else ())
        reward = TABLE_8[row]
    return dataclasses.replace(reward, **choice.settings("reward", reward))
