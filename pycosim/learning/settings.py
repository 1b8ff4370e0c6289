"""The settings that learners share. docs/learners.md explains each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pycosim.errors import InputError, check_count, check_range
from pycosim.tables.units import Quantity


def check_widths(name: str, widths: Sequence[int]) -> None:
    if not isinstance(widths, list | tuple):
        raise InputError(f"{name} is {widths!r}, but must be a list of layer widths, such as [64, 64].")
    check_count("The number of hidden layers", len(widths), 0, 64)
    for width in widths:
        check_count("A hidden layer's width", width, 1, 8192)
    check_range("The number of weights between hidden layers", sum(map(math.prod, pairwise(widths))), 0, 1e8)


@dataclass(frozen=True)
class LearnerSettings:
    steps: int = 4_000_000  # Env steps in all.
    envs: int = 256
    hidden: Sequence[int] = (32, 32)
    learning_rate: float = 1e-3
    anneal: bool = True  # Whether the learning rates fall linearly.
    gradient_limit: float = 1.0
    training_reward: Any = None  # To learn from, in place of the env's, by which policies are still judged.

    def __post_init__(self) -> None:
        self._check_counts("steps", "envs")
        self._check_flags("anneal")
        check_widths("hidden", self.hidden)
        check_range("learning_rate", self.learning_rate, 1e-9, 10)
        check_range("gradient_limit", self.gradient_limit, 1e-9)

    @property
    def limits(self) -> Mapping[str, Quantity]:
        """On RMS values, if the method can heed them."""
        return {}

    def _check_counts(self, *names: str) -> None:
        for name in names:
            check_count(name, getattr(self, name), 1)

    def _check_flags(self, *names: str) -> None:
        for name in names:
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} is {getattr(self, name)!r}, but must be true or false.")


@dataclass(frozen=True)
class ActorCriticSettings(LearnerSettings):
    minibatch: int = 2048
    critic_learning_rate: float = 1e-2
    discount: float = 0.99
    exploration: float | Sequence[float] = 0.2  # The standard deviation of every action, or of each.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("minibatch")
        if self.envs % 2:
            raise InputError(f"envs is {self.envs}, but must be even, because they work in pairs.")
        check_range("critic_learning_rate", self.critic_learning_rate, 1e-9, 10)
        check_range("discount", self.discount, 0, 1)
        for deviation in self.exploration if isinstance(self.exploration, list | tuple) else [self.exploration]:
            check_range("exploration", deviation, 1e-9, 10)  # type: ignore[arg-type]


@dataclass(frozen=True)
class ValidationSettings:
    rounds: int = 12
    roads: int = 8

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds, 1, 10_000)
        check_count("roads", self.roads, 1, 1024)
