"""What PPO and TD3 share: envs in pairs, the units of observations and rewards, and the price of ending early."""

import copy
from dataclasses import dataclass

import numpy as np
import torch

from pycosim.envs.episodes import Episodes
from pycosim.errors import InputError
from pycosim.learning.learner import Learner
from pycosim.learning.settings import ActorCriticSettings

_REWARD_SIZE = 0.1
_LOWEST_REWARD = -1e9  # It keeps a runaway's squared errors within single precision.


@dataclass(frozen=True)
class StepResults:
    """By step and env."""

    rewards: np.ndarray
    terminated: np.ndarray
    over: np.ndarray
    charged: np.ndarray  # Ended early, at no price that the user set.
    failed: np.ndarray


class ActorCritic(Learner):
    """Envs work in pairs, on the same road and with opposite exploration.

    The road decides far more of a reward than the action does, and in a pair its share of the gradient cancels.
    """

    reward_scale: torch.Tensor
    worst_reward: torch.Tensor

    def __init__(self, episodes: Episodes, settings: ActorCriticSettings, device: torch.device) -> None:
        super().__init__(episodes, settings, device)
        self._horizon = 1 / max(1 - settings.discount, 1e-3)
        if np.size(settings.exploration) not in (1, self.commanded):
            actions = ", ".join(episodes.task.actions)
            raise InputError(f"exploration is {settings.exploration}. Give one number, or one for each of: {actions}.")
        self.exploration = np.full(self.commanded, settings.exploration, np.float32)
        for name, start in (("reward_scale", 1.0), ("worst_reward", 0.0)):
            self.register_buffer(name, torch.from_numpy(np.array(start)))

    def start(self, seed: int) -> None:
        size = self.episodes.size
        seeds = np.random.SeedSequence(seed, spawn_key=(int(self.steps),)).spawn(1 + size // 2)
        self.random = np.random.default_rng(seeds.pop())
        self._randoms = [np.random.default_rng(copy.copy(seeds[lane // 2])) for lane in range(size)]
        self.restart(np.ones(size, bool))
        # The first episodes are cut short at random. Otherwise every update would see one moment of the ride.
        self.episodes.steps[:] = self.random.integers(self.episodes.task.steps, size=size // 2).repeat(2)

    @property
    def warm_up_steps(self) -> int:
        """How long each env plays before any learning: an episode, within a tenth of the budget."""
        return min(self.episodes.task.steps, self.budget // (10 * self.episodes.size), 2**19 // self.episodes.size)

    def paired_noise(self, steps: int) -> np.ndarray:
        noise = self.random.standard_normal((steps, self.episodes.size // 2, self.commanded), np.float32).repeat(2, 1)
        noise[:, 1::2] *= -1
        return noise

    def restart(self, over: np.ndarray) -> np.ndarray:
        """Reset these envs and their twins, and give them."""
        lanes = np.flatnonzero(over.reshape(-1, 2).any(1).repeat(2))
        self.reset(lanes)
        return lanes

    def new_outcomes(self, steps: int) -> StepResults:
        shape = steps, self.episodes.size
        return StepResults(np.zeros(shape), *np.zeros((4, *shape), bool))

    def play(self, actions: np.ndarray, outcomes: StepResults, step: int) -> bool:
        """Take a step, note its outcome, and say whether any episode is over."""
        episodes = self.episodes
        episodes.actions[:] = actions
        any_over = episodes.step()
        outcomes.rewards[step] = episodes.rewards
        if any_over:
            outcomes.terminated[step] = episodes.terminated
            outcomes.over[step] = episodes.terminated | episodes.truncated
            outcomes.charged[step] = episodes.charged
            outcomes.failed[step, list(episodes.failures)] = True
            if (price := episodes.objective.terminal_reward) is not None:
                # The env has priced the steps up to the time limit. Values reach beyond it, so the price must too.
                left = np.maximum(0, episodes.task.steps - episodes.steps)
                outcomes.rewards[step] += price * (self._horizon - 1 - left) * (episodes.terminated & ~episodes.charged)
        return any_over

    def settle(self, outcomes: StepResults, counted: np.ndarray) -> np.ndarray:
        """The rewards in the critic's units, in which the first are of a fixed size.

        Values reach beyond the time limit, so ending early must cost more than any future could. It is priced as the
        worst reward ever seen, for ever.
        """
        sound = outcomes.rewards[counted & ~outcomes.charged]
        if not self.steps:
            usual = outcomes.rewards[counted & ~outcomes.terminated]
            self.reward_scale.fill_(_REWARD_SIZE / (np.abs(usual).mean() if usual.any() else 1.0))
        self.tally(outcomes.rewards.size, sound, int((counted & outcomes.failed).sum()))
        self.worst_reward.clamp_(max=sound.min(initial=self.episodes.task.failure_reward))
        rewards = np.where(outcomes.charged, float(self.worst_reward) * self._horizon, outcomes.rewards)
        return np.fmax(rewards * float(self.reward_scale), _LOWEST_REWARD).astype(np.float32)
