"""Proximal policy optimisation with a Gaussian policy, clipped ratios and generalised advantages."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from pycosim.envs.episodes import Episodes
from pycosim.errors import check_known
from pycosim.learning.actor_critic import ActorCritic, StepResults
from pycosim.learning.adam import Adam
from pycosim.learning.ppo.networks import Critic, PpoActor
from pycosim.learning.ppo.quadratic import SHARED_WEIGHT, WIDEST, QuadraticForm
from pycosim.learning.ppo.settings import PpoSettings
from pycosim.vehicles.ports import describe

Columns = list[torch.Tensor]


@dataclass(frozen=True)
class Experience:
    """By step and env. A state is the actor's features, and then the signals that only the critic sees.

    The features are the observations, the earlier observations, and the prior's memory.
    """

    states: np.ndarray  # With one more step, for the state after the last.
    last_states: np.ndarray  # Those in which the episodes that are over ended, in order.
    actions: np.ndarray
    noise: np.ndarray  # Each action's distance from the policy's mean, in standard deviations.
    outcomes: StepResults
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


class Ppo(ActorCritic):
    """The actor and the critic share nothing, so with `threads` above one they learn side by side."""

    def __init__(self, episodes: Episodes, settings: PpoSettings, device: torch.device, threads: int = 1) -> None:
        super().__init__(episodes, settings, device)
        self.settings, self._threads = settings, min(threads, 2)
        # A kind stands for every corner's signal, and for none if the car lacks it.
        column, self._secret_columns = episodes.batch.column, list[int]()
        for wanted in map(str, settings.critic_signals):
            if describe(wanted).kind != wanted or not describe(wanted).is_known:
                check_known("signal", wanted, column)
            self._secret_columns += [k for name, k in column.items() if wanted in (name, describe(name).kind)]
        self._remembered = self.observed * (1 + settings.history)
        self._features = self._remembered + self.observe_prior(settings.observe_prior)
        self._state = np.zeros((episodes.size, self._features + len(self._secret_columns)), np.float32)
        self.actor = PpoActor(self._features, self._remembered - self.observed, episodes.resting_actions, settings).to(
            device
        )
        self.critic = Critic(self._state.shape[1], settings).to(device)
        # The form takes the true signals if there are any, and otherwise the observations.
        formed = range(self._features, self._state.shape[1]) or range(self.observed)
        self._formed = list(formed[: WIDEST if settings.shortcuts else 0])
        self.form = QuadraticForm(len(self._formed))
        self._apart_and_shared = torch.tensor([[1, SHARED_WEIGHT**0.5], [-1, SHARED_WEIGHT**0.5]], device=device)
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
        self.critic.offset.fill_(np.where(e.outcomes.terminated, 0, e.rewards).mean() * self._horizon)

    def restart(self, over: np.ndarray) -> np.ndarray:
        lanes = super().restart(over)
        self._state[lanes] = 0
        self._observe()
        return lanes

    def _observe(self) -> None:
        self._state[:, : self.observed] = self.episodes.observations
        if self.observes_prior:
            self._state[:, self._remembered : self._features] = self.episodes.prior_memory
        if self._secret_columns:
            self._state[:, self._features :] = self.episodes.batch.outputs[:, self._secret_columns]

    @torch.inference_mode()
    def _collect(self, steps: int) -> Experience:
        state, features = self._state, self._state[:, : self._features]
        states, last_states = np.empty((steps + 1, *state.shape), np.float32), [state[:0]]
        noise, outcomes = self.paired_noise(steps), self.new_outcomes(steps)
        actions = noise * self.log_std.exp().cpu().numpy()
        for step in range(steps):
            states[step] = state
            actions[step] += self.actor.mean(self.actor.whitening(self.tensor(features))).cpu().numpy()
            any_over = self.play(actions[step], outcomes, step)
            state[:, self.observed : self._remembered] = state[:, : self.actor.memory_size]
            self._observe()
            if any_over:
                reached = state.copy()
                lanes = self.restart(outcomes.over[step])
                outcomes.over[step, lanes] = True
                last_states.append(reached[lanes])
        states[steps] = state
        rewards = self.settle(outcomes, np.ones_like(outcomes.over))
        return Experience(states, np.concatenate(last_states), actions, noise, outcomes, rewards)

    @torch.no_grad()
    def _judge(self, e: Experience) -> tuple[Columns, Columns]:
        """Bring the units and the quadratic form up to date, and give what the actor and the critic learn from."""
        s, o, count, ends = self.settings, e.outcomes, e.rewards.size, e.states[..., 0].size
        every = np.concatenate([e.states.reshape(ends, -1), e.last_states])
        states, terms = self.tensor(every), self.form.terms(every[:, self._formed])
        self.actor.follow(states[:, : self._features])
        self.critic.follow(states)
        seen, judged = self.actor.whitening(states[:count, : self._features]), self.critic.whitening(states)
        learned = self.critic.offset + self.critic.scale * torch.cat([*map(self.critic, judged.split(s.minibatch))])
        found = learned.cpu().numpy() + self.form.value(terms)

        values = found[:ends].reshape(e.states.shape[:2])
        values, next_values = values[:-1], values[1:].copy()
        next_values[o.over] = found[ends:]
        gains = advantages(e.rewards, values, next_values, o.terminated, o.over, s.discount, s.gae_lambda).ravel()
        # The price of ending early is no quadratic, and is left to the network.
        sound_pairs = ~o.terminated.any(0).reshape(-1, 2).any(1)
        self.form.correct(terms[:, :count], gains, np.tile(sound_pairs, len(values)))
        targets = (gains + values.ravel() - self.form.value(terms[:, :count])).astype(np.float32)

        log_density = -0.5 * (e.noise**2).sum(-1).ravel() - self.log_std.sum().item()
        for_actor = e.actions.reshape(count, -1), log_density, (gains - gains.mean()) / (gains.std() + 1e-12)
        return [seen, *map(self.tensor, for_actor)], [judged, self.critic.standardise(self.tensor(targets))]

    def _update(self, e: Experience) -> None:
        s, (for_actor, for_critic) = self.settings, self._judge(e)
        # Twins stay side by side in one minibatch.
        pairs = [self.random.permutation(e.rewards.size // 2) for _ in range(s.epochs)]
        orders = [self.tensor((2 * order[:, None] + (0, 1)).ravel()) for order in pairs]
        size = 2 * math.ceil(s.minibatch / 2)

        def learn(adam: Adam, rate: float, loss: Callable[..., torch.Tensor], columns: Columns) -> None:
            for order in orders:
                for minibatch in zip(*(column.index_select(0, order).split(size) for column in columns), strict=True):
                    adam.descend(loss(*minibatch), rate)

        with ThreadPoolExecutor(self._threads) as pool:
            jobs = (
                pool.submit(learn, self.actor_adam, s.learning_rate * self.rate_factor, self._actor_loss, for_actor),
                pool.submit(
                    learn, self.critic_adam, s.critic_learning_rate * self.rate_factor, self._critic_loss, for_critic
                ),
            )
        for job in jobs:
            job.result()

    def _actor_loss(
        self, white: torch.Tensor, actions: torch.Tensor, old_log_density: torch.Tensor, gains: torch.Tensor
    ) -> torch.Tensor:
        """It has the clipped objective's gradient, in fewer operations: a clipped sample counts for nothing."""
        noise = (actions - self.actor.mean(white)) * torch.exp(-self.log_std)
        log_density = torch.addcmul(-self.log_std, noise, noise, value=-0.5).sum(1)
        ratio = (log_density.detach() - old_log_density).clamp_(max=10).exp_()
        is_free = (ratio - 1) * gains.sign() < self.settings.clip
        return log_density @ (ratio * gains * is_free).div_(-len(gains))

    def _critic_loss(self, white: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return ((self.critic(white) - targets).view(-1, 2) @ self._apart_and_shared).square().mean()
