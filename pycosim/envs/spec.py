"""What an env asks of its agent, whatever the FMU."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pycosim.control.actions import Action
from pycosim.control.controller import Controller
from pycosim.control.objective import Objective
from pycosim.errors import InputError, check_count, check_range
from pycosim.tables.units import quantity
from pycosim.vehicles.draws import as_list


@dataclass(frozen=True)
class EnvTask:
    period: float
    steps: int
    actions: Mapping[str, Action]
    observations: Mapping[str, float]  # Each signal, and its scale.
    objective: Objective

    def __post_init__(self) -> None:
        if not self.actions or not self.observations:
            raise InputError("An env needs at least one action and one observation.")
        for name, scale in self.observations.items():
            check_range(f"The scale of {name}", scale, 1e-30)

    @property
    def prior(self) -> Controller | None:
        return self.objective.prior

    @property
    def failure_reward(self) -> float:
        return self.objective.failure_reward


def step_limit(max_episode_steps: int | None) -> int | None:
    """To Gymnasium, -1 means that it adds no limit."""
    if max_episode_steps is None or max_episode_steps == -1:
        return None
    check_count("max_episode_steps", max_episode_steps, 1, 1e15)
    return max_episode_steps


def scaled(
    observations: Sequence[str] | Mapping[str, Any], default: Callable[[str], float] = lambda _: 1.0
) -> dict[str, float]:
    if isinstance(observations, Mapping):
        return {name: quantity(f"The scale of {name}", scale, "") for name, scale in observations.items()}
    return {name: default(name) for name in as_list(observations)}
