"""A recipe's [td3] table. docs/learners.md explains each setting."""

from collections.abc import Sequence
from dataclasses import dataclass

from pycosim.errors import InputError, check_count, check_range
from pycosim.learning.settings import ActorCriticSettings


@dataclass(frozen=True)
class Td3Settings(ActorCriticSettings):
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
    symmetric: bool = False  # Whether opposite observations give opposite forces, and the same other actions.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("window", "policy_delay", "target_delay")
        self._check_flags("lstm", "residual_connections", "quadratic_critic", "biases", "symmetric")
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
