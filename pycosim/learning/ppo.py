"""Proximal policy optimisation with a Gaussian policy, clipped ratios and generalised advantages."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from pycosim.envs.episodes import Episodes
from pycosim.errors import check_known
from pycosim.learning.adam import Adam
from pycosim.learning.learner import Learner, Outcome
from pycosim.learning.ppo_networks import Actor, Critic, memory_matrix
from pycosim.learning.quadratic import SHARED_WEIGHT, WIDEST, QuadraticForm
from pycosim.learning.settings import PpoSettings


@dataclass(frozen=True)
class Experience:
    """By step and env. A state is the actor's features, and then the signals that only the critic sees."""

    states: np.ndarray  # With one more step, for the state after the last.
    last_states: np.ndarray  # Those in which the episodes that are over ended, in order.
    actions: np.ndarray
    noise: np.ndarray  # Each action's distance from the policy's mean, in standard deviations.
    outcomes: Outcome
    rewards: np.ndarray  # In the critic's units.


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
    result = rewards + discount * np.where(terminated, 0, next_values) - values
    for step in reversed(range(len(result) - 1)):
        result[step] += discount * gae_lambda * result[step + 1] * ~over[step]
    return result.astype(np.float32)


class Ppo(Learner):
    """The actor and the critic share nothing, so with `threads` above one they learn side by side."""

    def __init__(self, episodes: Episodes, settings: PpoSettings, device: torch.device, threads: int = 1) -> None:
        super().__init__(episodes, settings, device)
        self.settings, self._threads = settings, min(threads, 2)
        for name in settings.critic_signals:
            check_known("signal", name, episodes.batch.column)
        self._secret_columns = [episodes.batch.column[name] for name in settings.critic_signals]
        self._filter = memory_matrix(episodes.task, settings).T.copy()
        self._features = len(self._filter)
        self._state = np.zeros((episodes.size, self._features + len(self._secret_columns)), np.float32)
        self.actor = Actor(self._filter.T, episodes.resting_actions, settings).to(device)
        self.critic = Critic(self._state.shape[1], settings).to(device)
        # The form takes the true signals if there are any, and otherwise the observations.
        formed = range(self._features, self._state.shape[1]) or range(self.observed)
        self._formed = list(formed[: WIDEST if settings.shortcuts else 0])
        self.form = QuadraticForm(len(self._formed))
        self.log_std = nn.Parameter(self.tensor(np.log(self.exploration)))
        self.actor_adam, self.critic_adam = (
            Adam((parameter for parameter in group if parameter.requires_grad), settings.gradient_limit)
            for group in ([*self.actor.parameters(), self.log_std], self.critic.parameters())
        )

    def iterate(self) -> None:
        if self.steps:
            self._update(self._collect(self.settings.horizon))
            return
        e = self._collect(max(self.warm_up_steps, self.settings.horizon))
        self.actor.whitening.fit(e.states[..., : self._features])
        self.critic.whitening.fit(e.states)
        self.critic.offset.fill_(np.where(e.outcomes.failed, 0, e.rewards).mean() * self._horizon)

    def restart(self, over: np.ndarray) -> np.ndarray:
        lanes = super().restart(over)
        self._state[lanes] = 0
        self._observe()
        return lanes

    def _observe(self) -> None:
        self._state[:, : self.observed] = self.episodes.observations
        if self._secret_columns:
            self._state[:, self._features :] = self.episodes.batch.outputs[:, self._secret_columns]

    @torch.no_grad()
    def _collect(self, steps: int) -> Experience:
        state, features = self._state, self._state[:, : self._features]
        states, last_states = np.empty((steps + 1, *state.shape), np.float32), [state[:0]]
        noise, outcomes = self.paired_noise(steps), self.new_outcomes(steps)
        actions = noise * self.log_std.exp().cpu().numpy()
        for step in range(steps):
            states[step] = state
            actions[step] += self.actor.mean(self.actor.whitening(self.tensor(features))).cpu().numpy()
            any_over = self.play(actions[step], outcomes, step)
            features[:, self.observed :] = features @ self._filter
            self._observe()
            if any_over:
                reached = state.copy()
                lanes = self.restart(outcomes.over[step])
                outcomes.over[step, lanes] = True
                last_states.append(reached[lanes])
        states[steps] = state
        rewards = self.settle(outcomes, np.ones_like(outcomes.over))
        return Experience(states, np.concatenate(last_states), actions, noise, outcomes, rewards)

    def _update(self, e: Experience) -> None:
        s, count = self.settings, e.rewards.size
        with torch.no_grad():
            every = np.concatenate([e.states.reshape(-1, e.states.shape[-1]), e.last_states])
            states, terms = self.tensor(every), self.form.terms(every[:, self._formed])
            self.actor.follow(states[:, : self._features])
            self.critic.follow(states)
            seen, judged = self.actor.whitening(states[:count, : self._features]), self.critic.whitening(states)
            found = torch.cat([self.critic(part) for part in judged.split(s.minibatch)])
            found = (self.critic.offset + self.critic.scale * found).cpu().numpy() + self.form(terms)
            old_log_density = -0.5 * (e.noise**2).sum(-1) - self.log_std.sum().item()
        values = found[: count + len(self._state)].reshape(e.states.shape[:2])
        values, next_values, o = values[:-1], values[1:].copy(), e.outcomes
        next_values[o.over] = found[count + len(self._state) :]
        gains = advantages(e.rewards, values, next_values, o.terminated, o.over, s.discount, s.gae_lambda)
        sound = ~o.failed.any(0).reshape(-1, 2).any(1)
        self.form.correct(terms[:, :count], gains.ravel(), np.tile(sound, len(gains)))
        beyond = (gains + values - self.form(terms[:, :count]).reshape(gains.shape)).astype(np.float32)
        actions, old, standard, targets = (
            self.tensor(column).flatten(0, 1)
            for column in (e.actions, old_log_density, (gains - gains.mean()) / (gains.std() + 1e-12), beyond)
        )
        with torch.no_grad():
            targets = self.critic.standardise(targets)
        # Twins stay in one minibatch.
        orders = [(2 * self.random.permutation(count // 2)[:, None] + (0, 1)).ravel() for _ in range(s.epochs)]

        def minibatches(*columns: torch.Tensor) -> zip:
            shuffled = [[column.index_select(0, self.tensor(order)) for order in orders] for column in columns]
            return zip(
                *([part for epoch in epochs for part in epoch.split(s.minibatch)] for epochs in shuffled), strict=True
            )

        def improve_actor() -> None:
            for features, action, before, gain in minibatches(seen, actions, old, standard):
                noise = (action - self.actor.mean(features)) * torch.exp(-self.log_std)
                ratio = torch.exp((-0.5 * noise.square().sum(1) - self.log_std.sum() - before).clamp(max=10))
                loss = -torch.minimum(ratio * gain, ratio.clamp(1 - s.clip, 1 + s.clip) * gain).mean()
                self.actor_adam.descend(loss, s.learning_rate * self.rate_factor)

        def improve_critic() -> None:
            for state, target in minibatches(judged, targets):
                first, second = (self.critic(state) - target).view(-1, 2).unbind(1)
                loss = ((first - second).square() + SHARED_WEIGHT * (first + second).square()).mean()
                self.critic_adam.descend(loss, s.critic_learning_rate * self.rate_factor)

        with ThreadPoolExecutor(self._threads) as pool:
            for job in [pool.submit(improve_actor), pool.submit(improve_critic)]:
                job.result()
