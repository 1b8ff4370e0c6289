"""What the trainer asks of a learning method."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from pycosim.control.policy import Policy
from pycosim.envs.episodes import Episodes
from pycosim.errors import InputError, SimulationError
from pycosim.learning.adam import Adam
from pycosim.learning.limits import Standing
from pycosim.learning.settings import LearnerSettings
from pycosim.networks.from_torch import to_graph

_STARTS = 5


class Learner(nn.Module):
    """A method is made from (episodes, settings, device, threads). It sets `actor` and `actor_adam`, and defines
    `start` and `iterate`.

    Its `state_dict` is all that a run needs to go on, with new episodes.
    """

    #: It has a `memory_size`. After `unfuse`, it can be traced from [observations, memory] to [actions, memory].
    actor: Any
    actor_adam: Adam
    observes_prior = False  # Whether the prior's memory follows the actor's own among its inputs.
    failures: torch.Tensor
    steps: torch.Tensor

    def __init__(self, episodes: Episodes, settings: LearnerSettings, device: torch.device) -> None:
        super().__init__()
        self.episodes, self.device = episodes, device
        self.budget, self._anneal = settings.steps, settings.anneal
        self.observed, self.commanded = episodes.observations.shape[1], episodes.actions.shape[1]
        for name in ("steps", "failures"):
            self.register_buffer(name, torch.tensor(0))
        self._total = self._count = 0.0
        self._randoms: list[np.random.Generator] = []  # Of each env, from `start` on.

    def start(self, seed: int) -> None:
        """Begin episodes. A resumed run gets other roads than it has had."""
        raise NotImplementedError

    def iterate(self) -> None:
        """Collect some experience, `tally` it, and learn from it."""
        raise NotImplementedError

    def reset(self, lanes: np.ndarray) -> None:
        """Begin a new episode in each of these envs."""
        # An FMU may fail at its start with some draws only, and that must not end a long run.
        for tries_left in reversed(range(_STARTS)):
            try:
                self.episodes.reset(lanes, [self._randoms[lane] for lane in lanes])
                break
            except SimulationError:
                if not tries_left:
                    raise

    def observe_prior(self, wanted: bool) -> int:
        """Let the actor read the prior's memory, or not. Give the number of inputs that this adds."""
        if wanted and not self.episodes.prior_memory.size:
            raise InputError("observe_prior needs a prior that has a memory, such as lqg. Set it to false.")
        self.observes_prior = wanted
        return self.episodes.prior_memory.shape[1] * wanted

    def tally(self, steps: int, rewards: np.ndarray, failures: int) -> None:
        """Count env steps towards the budget, with the rewards that the curve should show."""
        self.steps += steps
        self.failures += failures
        self._total, self._count = self._total + rewards.sum(), self._count + rewards.size

    def heed(self, cost: float, standings: Mapping[str, Standing]) -> None:
        """Hear how the policy stood against the recipe's limits, at a validation."""

    def policy(self, state: Mapping[str, torch.Tensor] = {}) -> Policy:
        """What the actor does with no exploration: now, or with an earlier state."""
        task, actor = self.episodes.task, copy.deepcopy(self.actor).cpu()
        actor.load_state_dict(state, strict=False)
        actor.unfuse()
        parts = to_graph(actor), task.prior, actor.memory_size
        return Policy(task.period, task.observations, task.actions, *parts, observes_prior=self.observes_prior)

    def recent_cost(self) -> float:
        """Minus the mean reward since the last call, exploration included and early endings left out."""
        cost, self._total, self._count = -self._total / self._count if self._count else np.nan, 0.0, 0.0
        return cost

    @property
    def share_done(self) -> float:
        return min(1.0, int(self.steps) / self.budget)

    @property
    def rate_factor(self) -> float:
        return max(1 - self.share_done, 0.01) if self._anneal else 1.0

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)
