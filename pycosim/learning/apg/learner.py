"""Learning by backpropagation through short stretches of the simulation."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch

from pycosim.control.cost import by_signal
from pycosim.control.policy import Policy
from pycosim.envs.episodes import Episodes
from pycosim.errors import InputError, check_known, check_range
from pycosim.learning.adam import Adam
from pycosim.learning.apg.adjoint_graph import adjoint_graph
from pycosim.learning.apg.corner_views import corner_views
from pycosim.learning.apg.networks import ApgActor, SharedActor
from pycosim.learning.apg.settings import ApgSettings
from pycosim.learning.apg.solenoids import Solenoids
from pycosim.learning.apg.unrolled import PlayedStep, Unrolled
from pycosim.learning.learner import Learner
from pycosim.learning.limits import Standing
from pycosim.networks.from_torch import to_graph
from pycosim.networks.graph import Graph
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import Ports, describe

_BETAS = (0.8, 0.95)  # A run has hundreds of updates, so Adam's memory is short.
_WARM_UP, _STIRRING = 100, 0.25
# An RMS falls with about the eighth root of its weight. The policy follows late, so the price moves more gently.
_FIRST_SHARE, _PRICE_POWER, _PRICE_STEP = 0.5, 5, 3.0
_LARGEST_SHARE = 2.0  # Of an env in the gradient, over the median env's.


class Apg(Learner):
    """Each update goes back through `horizon` and `lookahead` steps, and learns from the first `horizon` of them.

    The others begin the next stretch. So no action is judged by its first effects alone, and no critic is needed.
    """

    usual_cost: torch.Tensor
    prices: torch.Tensor  # The weight that each limit adds to its signal's.

    def __init__(self, episodes: Episodes, settings: ApgSettings, device: torch.device, threads: int = 1) -> None:
        super().__init__(episodes, settings, device)
        self.settings, weights = settings, episodes.objective.weights
        if not weights:
            raise InputError(
                "[apg] learns from a reward's weights, such as reward = { bodyAcceleration = 1, travel = 1000 }, and "
                "this one is a function. Give weights as the reward or as training_reward, or learn with [ppo]."
            )
        of_prior = self.observe_prior(settings.observe_prior)
        ports = Ports(episodes.batch.fmu)
        first = _first_actions(episodes, ports, settings.start)
        if settings.shared:
            self.actor = SharedActor(corner_views(episodes.task, ports), first, settings)
        else:
            self.actor = ApgActor(self.observed, of_prior, first, settings)
        self.actor.to(device)
        trained = (parameter for parameter in self.actor.parameters() if parameter.requires_grad)
        self.actor_adam, self._traced = Adam(trained, settings.gradient_limit, _BETAS), to_graph(self.actor)
        self._back = adjoint_graph(self._traced, self.observed + self.actor.memory_size + of_prior)
        self.register_buffer("usual_cost", torch.tensor(1.0))
        self.register_buffer("prices", torch.zeros(len(settings.rms), dtype=torch.float64))

        # A limit on a kind of signal is on the mean square over the corners.
        names = list(episodes.batch.column)
        limited = np.array([[key in (n, describe(n).kind) for n in names] for key in settings.rms]).reshape(
            -1, len(names)
        )
        is_charged = limited.any(axis=0) | np.isin(names, list(weights))
        charged = np.array(names)[is_charged].tolist()
        self._weights = np.array([weights.get(name, 0.0) for name in charged])
        self._limited = (limited / limited.sum(axis=1, keepdims=True))[:, is_charged]
        self._solenoids = Solenoids(episodes.task, quantity("dwell", settings.dwell, "s"))
        self._unrolled = Unrolled(episodes, charged, self.actor.memory_size, self.observes_prior, self._solenoids)
        self._played: list[PlayedStep] = []

    def start(self, seed: int) -> None:
        size = self.episodes.size
        seeds = np.random.SeedSequence(seed, spawn_key=(int(self.steps),)).spawn(1 + size)
        self._random, *self._randoms = map(np.random.default_rng, seeds)
        self.reset(np.arange(size))
        self._unrolled.begin(np.arange(size))
        # The first episodes are cut short at random. Otherwise every update would see one moment of the ride.
        self.episodes.steps[:] = self._random.integers(self.episodes.task.steps, size=size)

    def iterate(self) -> None:
        s, network = self.settings, self._network()
        self._solenoids.harden(self.share_done)
        if not self.steps:
            self._warm_up(network)
            return
        played = self._played + self._play(network, s.horizon + s.lookahead - len(self._played))
        weights = (self._weights + self.prices.numpy() @ self._limited) / float(self.usual_cost)
        by_step = self._unrolled.gradients(played, self._back, weights)
        gradients = np.concatenate((_evened(by_step) if self._solenoids.is_switched.any() else by_step)[: s.horizon])
        inputs, self._played = self._inputs(played[: s.horizon]), played[s.horizon :]
        by_output = self.tensor(gradients / len(gradients)).float()
        self.actor_adam.descend((self.actor(inputs) * by_output).sum(), s.learning_rate * self.rate_factor)

    def policy(self, state: Mapping[str, torch.Tensor] = {}) -> Policy:
        return self._solenoids.fitted_to(super().policy(state))

    def heed(self, cost: float, standings: Mapping[str, Standing]) -> None:
        """A limit's price rises while it is passed, and falls while it is not reached."""
        for k, (rms, limit) in enumerate(standings.values()):
            if math.isfinite(cost):
                price = float(self.prices[k]) or _FIRST_SHARE * cost / limit**2
                self.prices[k] = price * np.clip((rms / limit) ** _PRICE_POWER, 1 / _PRICE_STEP, _PRICE_STEP)

    def _warm_up(self, network: Graph) -> None:
        """Measure the sizes of the inputs and of the cost.

        Without noise on the actions, the policy's own commands would seem to follow from the prior's memory. Whitening
        would then magnify what they add so much that the first update made the loop unstable.
        """

        def stirred(inputs: np.ndarray) -> np.ndarray:
            results = network(inputs)
            results[:, : self.commanded] += self._random.normal(0, _STIRRING, (len(results), self.commanded))
            return results

        played = self._play(stirred, max(2, min(_WARM_UP, self.budget // (10 * self.episodes.size))))
        self.actor.whitening.fit(self.actor.sensed(self._inputs(played)).cpu().numpy())
        cost = self.recent_cost()
        self.usual_cost.fill_(cost if cost > 0 else 1.0)

    def _network(self) -> Graph:
        """The actor as it is now, with its adjoint brought up to date. Tracing it again would take longer."""
        for name, parameter in self.actor.named_parameters():
            self._traced.weights[name][:] = parameter.detach().cpu().numpy()
        self._traced.reload_layers()
        self._back.reload_layers()
        return self._traced

    def _play(self, network: Callable[[np.ndarray], np.ndarray], count: int) -> list[PlayedStep]:
        played = [self._unrolled.play(network, self.reset) for _ in range(count)]
        rewards = np.concatenate([step.rewards for step in played])
        self.tally(count * self.episodes.size, rewards, sum(step.failures for step in played))
        return played

    def _inputs(self, played: list[PlayedStep]) -> torch.Tensor:
        return self.tensor(np.concatenate([step.inputs for step in played], dtype=np.float32))


def _first_actions(episodes: Episodes, ports: Ports, start: Mapping[str, Quantity]) -> np.ndarray:
    """Those of the untrained policy. A command that `start` leaves out is at rest."""
    actions, first = episodes.task.actions, episodes.resting_actions.copy()
    for name, value in by_signal(ports, start).items():
        check_known("action to start", name, actions)
        action, command = actions[name], quantity(f"start.{name}", value, ports[name].unit)
        check_range(f"start.{name}", command, action.centre - action.span, action.centre + action.span)
        first[list(actions).index(name)] = (command - action.centre) / action.span
    return first


def _evened(gradients: np.ndarray) -> np.ndarray:
    """A gradient that passes straight through a switch in a closed loop can grow 10,000 times in a single env."""
    sizes = np.linalg.norm(gradients, axis=(0, 2))[:, None]
    most = _LARGEST_SHARE * np.median(sizes)
    return gradients * np.divide(most, sizes, out=np.ones(sizes.shape), where=sizes > most)
