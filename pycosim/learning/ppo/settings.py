"""A recipe's [ppo] table. docs/learners.md explains each setting."""

from collections.abc import Sequence
from dataclasses import dataclass

from pycosim.errors import InputError, check_count, check_range
from pycosim.learning.settings import ActorCriticSettings, check_widths


@dataclass(frozen=True)
class PpoSettings(ActorCriticSettings):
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
            check_widths("critic_hidden", self.critic_hidden)
        if not isinstance(self.critic_signals, list | tuple):
            raise InputError(f"critic_signals is {self.critic_signals!r}, but must be a list of signals.")
