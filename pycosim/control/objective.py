"""What a period earns, and what ends an episode."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.cost import WEIGHTS
from pycosim.errors import InputError, check_range

Signals = Mapping[str, np.ndarray]
#: A function of the signals, or the weights of a quadratic cost.
Reward = Callable[[Signals], Any] | Mapping[str, float]

FAILURE_REWARD = -100.0


@dataclass(frozen=True)
class Objective:
    reward: Reward = field(default_factory=lambda: WEIGHTS)
    terminate: Callable[[Signals], Any] | None = None
    #: What each step that a failure cuts off earns, or the episode's worst reward if that is lower.
    failure_reward: float = FAILURE_REWARD
    #: What each step that `terminate` cuts off earns. With None it is priced as a failure, so that it never pays.
    terminal_reward: float | None = None
    #: A reward function can read each command less this controller's.
    prior: Controller | None = None

    def __post_init__(self) -> None:
        check_range("failure_reward", self.failure_reward, -math.inf)
        if self.terminal_reward is not None:
            check_range("terminal_reward", self.terminal_reward, -math.inf)
        if not (callable(self.reward) or isinstance(self.reward, Mapping)):
            raise InputError(
                f"The reward is {self.reward!r}, but must be a function of the signals, or weights such as "
                "{'bodyAcceleration': 1}."
            )
        if not (self.terminate is None or callable(self.terminate)):
            raise InputError(f"terminate is {self.terminate!r}, but must be a function of the signals.")

    @property
    def weights(self) -> Mapping[str, float]:
        return {} if callable(self.reward) else self.reward
