"""The env `pycosim/QuarterCar-v0`."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from pycosim.control.catalogue import make_controller
from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import WEIGHTS, checked_weights
from pycosim.control.policy import Action
from pycosim.envs.episodes import Episodes
from pycosim.envs.gym import SingleEnv, VectorEnv
from pycosim.envs.rewards import parse_reward
from pycosim.envs.spec import Drawn, Reward, Signals, Task, as_list, bounds, scaled, split_draws, timing
from pycosim.errors import InputError, check_known, check_range
from pycosim.roads import Road, parse_road
from pycosim.roads.base import SPEED, check_speed
from pycosim.solver.batch import Batch
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import STATES, scale_of
from pycosim.vehicles.vehicle import Vehicle

# Three intervals of a 10 ms period integrate the wheel's motion to a few parts in a thousand.
_LONGEST_INTERVAL = 0.01 / 3
_MOST_ROAD = 2e7
_KINDS: dict[str, tuple[Any, str]] = {
    "parameters": (Mapping, "a table of names and values"),
    "noise": (Mapping, "a table of signals and standard deviations"),
    "prior": (str | None, "a controller's name, such as 'skyhook'"),
    "terminate": (Callable | None, "a function of the signals"),
    "isolated": (bool, "true or false"),
}


@dataclass(frozen=True)
class CarSettings:
    """The keywords of the env. docs/envs.md explains each."""

    vehicle: Vehicle | PathLike = "sedan"
    parameters: Mapping[str, Drawn] = field(default_factory=dict)
    spring: Any = None
    road: Road | PathLike | Sequence[Road | PathLike] = "iso:B"
    speed: Drawn | Mapping[str, Drawn] = SPEED
    period: Quantity = 0.01
    duration: Quantity | None = None
    actions: Sequence[str] = ("force",)
    force_limit: Quantity = 2500.0
    observations: Sequence[str] | Mapping[str, float] = STATES
    noise: Mapping[str, Quantity] = field(default_factory=dict)
    delay: Quantity = 0.0
    reward: Reward | str = field(default_factory=lambda: WEIGHTS)
    terminate: Callable[[Signals], Any] | None = None
    failure_reward: float = Task.failure_reward
    prior: str | None = None
    residual_limit: Quantity | None = None
    threads: int | None = None
    isolated: bool = False

    def __post_init__(self) -> None:
        for name, (kind, wanted) in _KINDS.items():
            if not isinstance(getattr(self, name), kind):
                raise InputError(f"{name} is {getattr(self, name)!r}, but must be {wanted}.")


class Scenario:
    """Settings, checked and resolved: the vehicle, the roads and the task."""

    def __init__(self, max_episode_steps: int | None = None, render_mode: None = None, **settings: Any) -> None:
        for name in settings:
            check_known("env setting", name, [field.name for field in dataclasses.fields(CarSettings)])
        if render_mode is not None:
            raise InputError("This env does not render. pycosim ride plots what a controller does.")
        self.settings = s = CarSettings(**settings)
        self.roads = [parse_road(road) for road in as_list(s.road)]
        if not self.roads:
            raise InputError("The list of roads is empty. Give at least one, such as 'iso:B'.")
        self._road_speeds = [bounds("speed", speed, "m/s") for speed in self._speed_of_each_road()]
        self.speeds = min(map(min, self._road_speeds)), max(map(max, self._road_speeds))
        for speed in self.speeds:
            check_speed(speed)
        # By default an episode ends before the shortest measured road does.
        shortest = min(10.0, *((road.extent or math.inf) / self.speeds[1] for road in self.roads))
        period, steps = timing(s.period, shortest if s.duration is None else s.duration)
        check_range("period", period, 1e-4, 10, "s")

        vehicle = Vehicle.load(s.vehicle, spring=s.spring)
        middles, ranges = split_draws(vehicle.fmu, s.parameters)
        self.vehicle = vehicle = Vehicle.load(vehicle, middles)
        reward = self._reward(s.reward)
        self.weights = reward if isinstance(reward, Mapping) else WEIGHTS
        self.force_limit = quantity("force_limit", s.force_limit, "N")
        check_range("force_limit", self.force_limit, 1e-3, unit="N")
        self._period = period
        actions, prior = self._actions(), self.classical(s.prior) if s.prior else None
        if prior and (idle := prior.held.keys() - actions):
            raise InputError(f"The prior holds {min(idle)}. Add that to the actions, or set it among the parameters.")
        self.task = Task(
            period=period,
            steps=max_episode_steps or steps,
            actions=actions,
            observations=scaled(s.observations, scale_of),
            reward=reward,
            terminate=s.terminate,
            prior=prior,
            ranges=ranges,
            noise=s.noise,
            delay=s.delay,
            failure_reward=s.failure_reward,
        )

    def classical(self, name: str) -> LinearController:
        """A controller designed for the middle of this scenario, and for its cost."""
        s, speed = self.settings, sum(self._road_speeds[0]) / 2
        controller = make_controller(
            name,
            self.vehicle,
            self._period,
            self.roads[0],
            speed,
            self.weights,
            delay=s.delay,
            noise=s.noise,
            sensors=list(scaled(s.observations)),
        )
        if not isinstance(controller, LinearController):
            raise InputError(f"The prior is '{name}', but must be a classical controller, such as skyhook or lqg.")
        return controller

    def episodes(self, size: int, also_sensed: Sequence[str] = (), reward: Reward | str | None = None) -> Episodes:
        """Envs of this scenario, which may read further signals or pay another reward."""
        task, s = dataclasses.replace(self.task, reward=self._reward(reward)) if reward else self.task, self.settings
        # Each env keeps its own road, unless it is a measured one.
        distance = task.steps * task.period * self.speeds[1]
        if size * distance > _MOST_ROAD and not all(road.extent for road in self.roads):
            raise InputError(
                f"{size:,} envs on {distance / 1000:,.3g} km each pass the limit, {_MOST_ROAD / 1000:,.0f} km. "
                "Shorten the duration, or use fewer envs."
            )
        samples = max(1, math.ceil(task.period / _LONGEST_INTERVAL - 1e-9))
        batch = self.vehicle.batch(size, task.period / samples, samples, s.threads, s.isolated)
        return Episodes(batch, task, self.prepare, also_sensed)

    def cost(self, controller: Controller, seeds: Sequence[Sequence[int]]) -> float:
        """Minus the env's mean reward over an episode for each seed, or infinity if a car fails."""
        episodes = self.episodes(len(seeds), controller.signals)
        with episodes.batch:
            return episodes.play(controller, seeds)

    def prepare(self, batch: Batch, lane: int, random: np.random.Generator) -> None:
        """Draw an episode's road, speed and parameters."""
        chosen = random.integers(len(self.roads)) if len(self.roads) > 1 else 0
        road, speed = self.roads[chosen], random.uniform(*self._road_speeds[chosen])
        batch.drive(lane, "road", road.profile(random, speed, self.task.steps * self.task.period), speed)
        self.task.draw_parameters(batch, lane, random)

    def _reward(self, reward: Reward | str) -> Reward:
        if isinstance(reward, str):
            return parse_reward(reward)
        return checked_weights(reward, self.vehicle.signals) if isinstance(reward, Mapping) else reward

    def _speed_of_each_road(self) -> list[Drawn]:
        speed, names = self.settings.speed, [str(road) for road in as_list(self.settings.road)]
        if not isinstance(speed, Mapping):
            return [speed] * len(names)
        if missing := [name for name in names if name not in speed]:
            raise InputError(f"The table of speeds has none for the road '{missing[0]}'. Add it, or give one speed.")
        return [speed[name] for name in names]

    def _actions(self) -> dict[str, Action]:
        s, limit = self.settings, self.force_limit
        residual = limit if s.residual_limit is None else quantity("residual_limit", s.residual_limit, "N")
        check_range("residual_limit", residual, 1e-3, unit="N")
        names = as_list(s.actions)
        for name in names:
            check_known("action", name, self.vehicle.commands)
        if s.prior and "force" not in names:
            raise InputError("A prior commands the force, so the actions must include 'force'.")
        force = Action(0.0, residual if s.prior else limit, -limit, limit)
        return {name: force if name == "force" else Action.between(0.0, 1.0) for name in names}


class QuarterCarEnv(SingleEnv):
    """A quarter car on a road.

    Action: a number in [-1, 1] for each of `actions`, by default the force over `force_limit`.
    Observation: each of `observations` over its fixed scale, read before the action takes effect.
    Reward: minus the quadratic cost, averaged over the period.
    Start: at rest, on a road, a speed and parameters that are drawn for each episode.
    End: truncated after `duration`. Terminated if `terminate` says so, or if the FMU fails.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(Scenario(**settings).episodes(1))


class QuarterCarVectorEnv(VectorEnv):
    """Many of `QuarterCarEnv`, stepped in one compiled loop."""

    def __init__(
        self, num_envs: int = 1, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **settings: Any
    ) -> None:
        super().__init__(Scenario(**settings).episodes(num_envs), autoreset_mode)
