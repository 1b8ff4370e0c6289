"""Proximal policy optimisation with a Gaussian policy, clipped ratios and generalised advantages."""

import copy
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from pycosim.envs.episodes import Episodes
from pycosim.learning.recipe import PpoSettings
from pycosim.learning.tracing import to_graph
from pycosim.networks.graph import Graph

_MAX_GRADIENT_NORM = 1.0
_REWARD_SIZE = 0.1


def _perceptron(widths: Sequence[int], last_gain: float, generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    for k, (inputs, outputs) in enumerate(itertools.pairwise(widths), start=2):
        linear = nn.utils.skip_init(nn.Linear, inputs, outputs)
        nn.init.orthogonal_(linear.weight, last_gain if k == len(widths) else 1.0, generator)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.Tanh()]
    return nn.Sequential(*layers[:-1])


class Critic(nn.Module):
    """A quadratic form, which is a linear car's exact value, plus a network for the rest."""

    def __init__(self, observed: int, hidden: Sequence[int], generator: torch.Generator) -> None:
        super().__init__()
        self.form = nn.Parameter(torch.zeros(observed, observed))
        self.rest = _perceptron([observed, *hidden, 1], 0.0, generator)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations @ self.form * observations).sum(-1) + self.rest(observations)[..., 0]


@dataclass(frozen=True)
class Experience:
    """By step and env."""

    observations: np.ndarray
    successors: np.ndarray  # What followed each step, before any reset.
    actions: np.ndarray
    noise: np.ndarray  # Each action's distance from the policy's mean, in standard deviations.
    rewards: np.ndarray
    terminated: np.ndarray
    over: np.ndarray


def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminated: np.ndarray,
    over: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """A time limit is no true ending, so the value is bootstrapped through it. Nothing carries over any ending."""
    result = rewards + discount * next_values * ~terminated - values
    for step in reversed(range(len(result) - 1)):
        result[step] += discount * gae_lambda * result[step + 1] * ~over[step]
    return result.astype(np.float32)


class Ppo:
    """Envs work in pairs, on the same road and with opposite exploration.

    The road decides far more of a reward than the action does. In a pair its share of the gradient cancels.
    """

    def __init__(self, episodes: Episodes, settings: PpoSettings, seed: int) -> None:
        self.episodes, self.settings = episodes, settings
        self.iterations = math.ceil(settings.steps / (episodes.size * settings.horizon))
        self._done = 0
        self._generator = torch.Generator().manual_seed(seed)
        seeds = np.random.SeedSequence(seed).spawn(1 + episodes.size // 2)
        self._random = np.random.default_rng(seeds.pop())
        self._randoms = [np.random.default_rng(copy.copy(seeds[lane // 2])) for lane in range(episodes.size)]
        observed, commanded = episodes.observations.shape[1], episodes.actions.shape[1]
        # The actor starts at zero, so a residual starts as its prior.
        self.actor = _perceptron([observed, *settings.hidden, commanded], 0.0, self._generator)
        self.critic = Critic(observed, settings.hidden, self._generator)
        self.log_std = nn.Parameter(torch.full((commanded,), math.log(settings.exploration)))
        self._groups = [[*self.actor.parameters(), self.log_std], list(self.critic.parameters())]
        self._optimizer = torch.optim.Adam([{"params": group} for group in self._groups], eps=1e-5, fused=True)
        self._reward_scale = self._value_offset = 0.0
        episodes.reset(np.arange(episodes.size), self._randoms)

    def network(self) -> Graph:
        """The policy's mean."""
        return to_graph(self.actor)

    def iterate(self) -> float:
        """Collect experience and learn from it. Give its mean reward."""
        experience = self._collect()
        rates = self.settings.learning_rate, self.settings.critic_learning_rate
        for group, rate in zip(self._optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - self._done / self.iterations)
        self._update(experience)
        self._done += 1
        return float(experience.rewards.mean())

    @torch.inference_mode()
    def _collect(self) -> Experience:
        episodes, shape = self.episodes, (self.settings.horizon, self.episodes.size)
        observations, successors = np.empty((2, *shape, episodes.observations.shape[1]), np.float32)
        noise = self._random.standard_normal((shape[0], shape[1] // 2, len(self.log_std)), np.float32).repeat(2, axis=1)
        noise[:, 1::2] *= -1
        actions = noise * self.log_std.exp().numpy()
        rewards, terminated, over = np.empty(shape), np.zeros(shape, bool), np.zeros(shape, bool)
        current = torch.from_numpy(episodes.observations)
        for step in range(shape[0]):
            observations[step] = episodes.observations
            actions[step] += self.actor(current).numpy()
            episodes.actions[:] = actions[step]
            any_over = episodes.step()
            successors[step], rewards[step] = episodes.observations, episodes.rewards
            if any_over:
                terminated[step], over[step] = episodes.terminated, episodes.terminated | episodes.truncated
                lanes = np.flatnonzero(over[step])
                episodes.reset(lanes, [self._randoms[lane] for lane in lanes])
        return Experience(observations, successors, actions, noise, rewards, terminated, over)

    def _update(self, e: Experience) -> None:
        s = self.settings
        # The first rollout sets the units, so that the critic's output is of order one with any road and reward.
        if not self._reward_scale:
            self._reward_scale = _REWARD_SIZE / (float(np.abs(e.rewards[~e.terminated]).mean()) or 1.0)
            self._value_offset = float(e.rewards[~e.terminated].mean()) * self._reward_scale / max(1 - s.discount, 1e-3)
        rewards = e.rewards * self._reward_scale
        with torch.no_grad():
            values, next_values = (
                self.critic(torch.from_numpy(x)).numpy() + self._value_offset for x in (e.observations, e.successors)
            )
            old_log_density = -0.5 * (e.noise**2).sum(-1) - self.log_std.sum().item()
        gains = advantages(rewards, values, next_values, e.terminated, e.over, s.discount, s.gae_lambda)
        columns = (
            e.observations,
            e.actions,
            old_log_density,
            (gains - gains.mean()) / (gains.std() + 1e-12),
            gains + values - self._value_offset,
        )
        data = [torch.from_numpy(column).flatten(0, 1) for column in columns]

        for _ in range(s.epochs):
            order = (
                2 * torch.randperm(len(data[0]) // 2, generator=self._generator)[:, None] + torch.arange(2)
            ).ravel()
            for observed, action, old, gain, target in zip(
                *(column[order].split(s.minibatch) for column in data), strict=True
            ):
                noise = (action - self.actor(observed)) * torch.exp(-self.log_std)
                ratio = torch.exp(-0.5 * noise.square().sum(-1) - self.log_std.sum() - old)
                policy_loss = -torch.minimum(ratio * gain, ratio.clamp(1 - s.clip, 1 + s.clip) * gain).mean()
                value_loss = (self.critic(observed) - target).square().mean()
                self._optimizer.zero_grad()
                (policy_loss + value_loss).backward()
                for group in self._groups:
                    nn.utils.clip_grad_norm_(group, _MAX_GRADIENT_NORM, foreach=True)
                self._optimizer.step()
