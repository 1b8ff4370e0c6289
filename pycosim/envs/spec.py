"""What an env asks of its agent, whatever the FMU."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.policy import Action
from pycosim.errors import InputError, check_range
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity

Signals = Mapping[str, np.ndarray]
#: A function of the signals, or the weights of a quadratic cost.
Reward = Callable[[Signals], Any] | Mapping[str, float]
#: Draws the road and the parameters of one lane, before its reset.
Prepare = Callable[[Batch, int, np.random.Generator], None]
#: A value, or a range (low, high) from which each episode draws one.
Drawn = Quantity | Sequence[Quantity]


@dataclass(frozen=True)
class Task:
    period: float
    steps: int
    actions: Mapping[str, Action]
    observations: Mapping[str, float]  # Each signal, and its scale.
    reward: Reward
    terminate: Callable[[Signals], Any] | None = None
    prior: LinearController | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    noise: Mapping[str, Quantity] = field(default_factory=dict)
    delay: Quantity = 0.0
    failure_reward: float = -100.0

    def __post_init__(self) -> None:
        if not self.actions or not self.observations:
            raise InputError("An env needs at least one action and one observation.")
        check_range("failure_reward", self.failure_reward, -math.inf)
        for name, scale in self.observations.items():
            check_range(f"The scale of {name}", scale, 1e-30)
        if not (callable(self.reward) or isinstance(self.reward, Mapping)):
            raise InputError(
                f"The reward is {self.reward!r}, but must be a function of the signals, or weights such as "
                "{'bodyAcceleration': 1}."
            )

    def draw_parameters(self, batch: Batch, lane: int, random: np.random.Generator) -> None:
        for name, (low, high) in self.ranges.items():
            is_real = batch.fmu.variables[name].kind == "Real"
            batch.set(name, random.uniform(low, high) if is_real else random.integers(int(low), int(high) + 1), lane)


def timing(period: Quantity, duration: Quantity) -> tuple[float, int]:
    """The period in seconds, and the number of periods that cover the duration."""
    period, duration = quantity("period", period, "s"), quantity("duration", duration, "s")
    check_range("period", period, 1e-6, unit="s")
    check_range("duration", duration, period, 1e15 * period, "s")
    return period, math.ceil(duration / period * (1 - 1e-12))


def bounds(name: str, drawn: Drawn, unit: str) -> tuple[float, float]:
    if np.ndim(drawn) == 0:
        return (quantity(name, drawn, unit),) * 2
    ends = [quantity(name, end, unit) for end in drawn]  # type: ignore[union-attr]
    if len(ends) != 2 or not ends[0] <= ends[1]:
        raise InputError(f"{name} is {drawn!r}, but a range must be (low, high).")
    return ends[0], ends[1]


def split_draws(fmu: Fmu, parameters: Mapping[str, Drawn]) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """The middle of each parameter, and the ranges of those that are drawn."""
    middles, ranges = {}, {}
    for name, drawn in parameters.items():
        low, high = bounds(name, drawn, fmu.settable(name).unit)
        fmu.checked({name: low})
        fmu.checked({name: high})
        middles[name] = (low + high) / 2 if fmu.variables[name].kind == "Real" else low
        if low < high:
            ranges[name] = (low, high)
    return middles, ranges


def scaled(
    observations: Sequence[str] | Mapping[str, float], default: Callable[[str], float] = lambda _: 1.0
) -> dict[str, float]:
    if isinstance(observations, Mapping):
        return {name: quantity(f"The scale of {name}", scale, "") for name, scale in observations.items()}
    return {name: default(name) for name in as_list(observations)}


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]
