"""The settings of the learners. docs/training.md explains each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pycosim.errors import InputError, check_count, check_range


@dataclass(frozen=True)
class LearnerSettings:
    steps: int = 4_000_000  # Env steps in all.
    envs: int = 256
    minibatch: int = 2048
    hidden: Sequence[int] = (32, 32)
    learning_rate: float = 1e-3
    critic_learning_rate: float = 1e-2
    anneal: bool = True  # Whether both rates fall linearly to zero.
    gradient_limit: float = 1.0
    discount: float = 0.99
    exploration: float | Sequence[float] = 0.2  # The standard deviation of every action, or of each.
    training_reward: Any = None  # To learn from, in place of the env's, by which policies are still judged.

    def __post_init__(self) -> None:
        self._check_counts("steps", "envs", "minibatch")
        self._check_flags("anneal")
        if self.envs % 2:
            raise InputError(f"envs is {self.envs}, but must be even, because they work in pairs.")
        if not isinstance(self.hidden, list | tuple):
            raise InputError(f"hidden is {self.hidden!r}, but must be a list of layer widths, such as [64, 64].")
        check_count("The number of hidden layers", len(self.hidden), 0, 64)
        for width in self.hidden:
            check_count("A hidden layer's width", width, 1, 8192)
        check_range("The number of weights between hidden layers", sum(map(math.prod, pairwise(self.hidden))), 0, 1e8)
        for name in ("learning_rate", "critic_learning_rate"):
            check_range(name, getattr(self, name), 1e-9, 10)
        for deviation in self.exploration if isinstance(self.exploration, list | tuple) else [self.exploration]:
            check_range("exploration", deviation, 1e-9, 10)  # type: ignore[arg-type]
        check_range("gradient_limit", self.gradient_limit, 1e-9)
        check_range("discount", self.discount, 0, 1)

    def _check_counts(self, *names: str) -> None:
        for name in names:
            check_count(name, getattr(self, name), 1)

    def _check_flags(self, *names: str) -> None:
        for name in names:
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} is {getattr(self, name)!r}, but must be true or false.")


@dataclass(frozen=True)
class PpoSettings(LearnerSettings):
    horizon: int = 64  # Steps of each env between updates.
    epochs: int = 2
    gae_lambda: float = 0.9
    clip: float = 0.2
    critic_hidden: Sequence[int] | None = None  # By default, the actor's.
    gated: bool = False
    shortcuts: bool = True  # A linear law beside the actor's network, and a quadratic form beside the critic's.
    shortcut_pace: float = 1.0  # How much faster than the network the linear law learns.
    history: int = 0  # How many earlier observations the policy keeps.
    observe_prior: bool = False  # Whether the policy sees the prior's memory, such as a Kalman filter's estimate.
    critic_signals: Sequence[str] = ()  # True signals, which only the critic sees.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("horizon", "epochs")
        self._check_flags("gated", "shortcuts", "observe_prior")
        check_range("envs times horizon", self.envs * self.horizon, 2, 1e7)
        check_range("gae_lambda", self.gae_lambda, 0, 1)
        check_range("clip", self.clip, 1e-9, 10)
        check_range("shortcut_pace", self.shortcut_pace, 1e-3, 1e3)
        check_count("history", self.history, 0, 64)
        if self.critic_hidden is not None:
            LearnerSettings(hidden=self.critic_hidden)
        if not isinstance(self.critic_signals, list | tuple):
            raise InputError(f"critic_signals is {self.critic_signals!r}, but must be a list of signals.")


@dataclass(frozen=True)
class Td3Settings(LearnerSettings):
    steps: int = 400_000
    envs: int = 64
    minibatch: int = 256  # In steps, which come as whole windows.
    hidden: Sequence[int] = (64, 64)
    critic_learning_rate: float = 3e-3
    discount: float = 0.95
    updates_per_step: float = 0.01
    buffer: int = 1_000_000
    window: int = 4
    policy_delay: int = 2
    target_delay: int = 2
    target_rate: float = 0.1
    target_noise: float = 0.02
    target_noise_limit: float = 0.05
    lstm: bool = True
    critic_lstm_units: int = 16
    residual_connections: bool = True
    quadratic_critic: bool = True
    biases: bool = True  # Without them, the actor gives no action while all that it has seen is zero.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("window", "policy_delay", "target_delay")
        self._check_flags("lstm", "residual_connections", "quadratic_critic", "biases")
        check_count("critic_lstm_units", self.critic_lstm_units, 1, 4096)
        check_count("minibatch", self.minibatch, 2 * self.window, 1e6)
        check_count("buffer", self.buffer, self.envs * self.window, 2e7)
        check_range("updates_per_step", self.updates_per_step, 1e-6, 100)
        for name in ("target_rate", "target_noise", "target_noise_limit"):
            check_range(name, getattr(self, name), 0, 1)
        if not self.hidden or (self.residual_connections and len(set(self.hidden)) > 1):
            raise InputError(
                f"hidden is {list(self.hidden)}, but TD3 needs at least one layer, and residual connections need equal "
                "widths."
            )


@dataclass(frozen=True)
class ValidationSettings:
    rounds: int = 12
    roads: int = 8

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds, 1, 10_000)
        check_count("roads", self.roads, 1, 1024)
