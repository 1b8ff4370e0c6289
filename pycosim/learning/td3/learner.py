"""Twin delayed deep deterministic policy gradients, on windows of consecutive steps."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from pycosim.envs.episodes import Episodes
from pycosim.learning.actor_critic import ActorCritic
from pycosim.learning.adam import Adam, flatten
from pycosim.learning.td3.networks import Critics, Td3Actor
from pycosim.learning.td3.replay import Replay
from pycosim.learning.td3.settings import Td3Settings
from pycosim.vehicles.ports import describe

_AT_ONCE = 16


class Td3(ActorCritic):
    """A window starts from the memory that the actor had there, and every step of it is learned from.

    An env whose episode ends waits for the next window, and its further steps carry no weight. So no window crosses an
    episode's end.
    """

    warmed: torch.Tensor  # The steps that were taken before any learning.

    def __init__(self, episodes: Episodes, settings: Td3Settings, device: torch.device, threads: int = 1) -> None:
        super().__init__(episodes, settings, device)
        self.settings = s = settings
        # When every motion is reversed, so is a force. A damper's or a valve's setting stays.
        mirror = [-1.0 if describe(name).kind == "force" else 1.0 for name in episodes.task.actions]
        self.actor = Td3Actor(self.observed, episodes.resting_actions, mirror, s).to(device)
        self.critics = Critics(self.observed, self.commanded, s).to(device)
        self.target_actor, self.target_critics = copy.deepcopy(self.actor), copy.deepcopy(self.critics)
        self.actor_adam, self.critic_adam = (
            Adam(_trained(net), s.gradient_limit) for net in (self.actor, self.critics)
        )
        self._targets = [flatten(_trained(net)) for net in (self.target_actor, self.target_critics)]
        self._memory = torch.zeros(episodes.size, self.actor.memory_size, device=device)
        shapes = {
            "observations": (s.window + 1, self.observed),
            "actions": (s.window, self.commanded),
            "memory": (self.actor.memory_size,),
            **dict.fromkeys(("rewards", "discounts", "counted"), (s.window,)),
        }
        self.replay = Replay(math.ceil(min(s.buffer, s.steps) / (s.window * s.envs)) * s.envs, shapes, device)
        self._drawn = self._minibatches()
        self.register_buffer("warmed", torch.tensor(0))

    def iterate(self) -> None:
        s = self.settings
        if not self.steps:
            seen = self._collect(max(1, min(self.warm_up_steps, s.buffer // s.envs) // s.window))
            self.actor.whitening.fit(seen, centred=s.biases and not s.symmetric)
            self.warmed.copy_(self.steps)
            return
        self._collect(1)
        while self.critic_adam.count < s.updates_per_step * int(self.steps - self.warmed):
            self.update()

    def restart(self, over: np.ndarray) -> np.ndarray:
        lanes = super().restart(over)
        self._memory[lanes] = 0
        return lanes

    @torch.no_grad()
    def _collect(self, windows: int) -> np.ndarray:
        """Play and keep this many windows in each env. Give their observations."""
        episodes, length = self.episodes, self.settings.window
        observations = np.empty((windows, length + 1, *episodes.observations.shape), np.float32)
        memories = np.empty((windows, *self._memory.shape), np.float32)
        actions, outcomes = self.paired_noise(windows * length) * self.exploration, self.new_outcomes(windows * length)
        counted = np.ones_like(outcomes.over)
        for window in range(windows):
            memories[window], observations[window, 0] = self._memory.cpu().numpy(), episodes.observations
            over = np.zeros(episodes.size, bool)
            for k, step in enumerate(range(window * length, (window + 1) * length), start=1):
                white = self.actor.whitening(self.tensor(episodes.observations))
                chosen, self._memory = self.actor.run(white[None], self._memory)
                actions[step] = (actions[step] + chosen[0].cpu().numpy()).clip(-1, 1)
                self.play(actions[step], outcomes, step)
                observations[window, k], counted[step] = episodes.observations, ~over
                over |= outcomes.over[step]
            if over.any():
                self.restart(over)

        def by_window(steps: np.ndarray) -> np.ndarray:
            return steps.reshape(windows, -1, *steps.shape[1:]).swapaxes(1, 2).reshape(windows * episodes.size, -1)

        self.replay.add(
            observations=by_window(np.concatenate(observations)),
            actions=by_window(actions),
            memory=np.concatenate(memories),
            rewards=by_window(self.settle(outcomes, counted)),
            discounts=by_window(self.settings.discount * ~outcomes.terminated),
            counted=by_window(counted),
        )
        return observations

    def _minibatches(self) -> Iterator[tuple[torch.Tensor, ...]]:
        """Several are drawn at once, which costs little more than one.

        Those of a group come between the same two moves of the target networks, so their targets are found together.
        """
        s, windows = self.settings, self.settings.minibatch // (2 * self.settings.window) * 2
        group = math.gcd(s.target_delay, _AT_ONCE)
        while True:
            drawn = self.replay.draw(_AT_ONCE * windows // 2, self.random)
            drawn["observations"] = self.actor.whitening(drawn["observations"])
            noise = self.random.normal(0, s.target_noise, drawn["actions"].shape).astype(np.float32)
            drawn["noise"] = self.tensor(noise.clip(-s.target_noise_limit, s.target_noise_limit))
            drawn["counted"] = drawn["counted"] / s.minibatch
            memories = drawn.pop("memory").split(group * windows)
            by_step = (field.transpose(0, 1).contiguous().split(group * windows, 1) for field in drawn.values())
            for memory, white, actions, rewards, discounts, weights, noises in zip(memories, *by_step, strict=True):
                targets = torch.addcmul(rewards, discounts, self._values_ahead(memory, white, noises))
                parts = (field.split(windows, 1) for field in (white[:-1], actions, targets, weights))
                # A resumed run may start within a group.
                taken = int(self.critic_adam.count) % group
                yield from list(zip(memory.split(windows), *parts, strict=True))[taken:]

    @torch.inference_mode()
    def _values_ahead(self, memory: torch.Tensor, white: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        following = self.target_actor.run(white, memory)[0][1:].add_(noise).clamp_(-1, 1)
        return self.target_critics(self.target_critics.context(white)[:, 1:], following).amin(0)

    def update(self) -> None:
        s, pace = self.settings, self.rate_factor
        memory, white, actions, targets, weights = next(self._drawn)
        context = self.critics.context(white)
        errors = self.critics(context, actions) - targets
        self.critic_adam.descend(errors, s.critic_learning_rate * pace, errors.detach() * weights)

        updates = int(self.critic_adam.count)
        if updates % s.policy_delay == 0:
            values = self.critics.first(context, self.actor.run(white, memory)[0])
            self.actor_adam.descend(values, s.learning_rate * pace, -weights)
        if updates % s.target_delay == 0:
            for target, adam in zip(self._targets, (self.actor_adam, self.critic_adam), strict=True):
                target.lerp_(adam.weights, s.target_rate)


def _trained(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]
