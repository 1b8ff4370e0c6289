"""The envs `pycosim/QuarterCar-v0` and `pycosim/FullCar-v0`, which differ only in their default vehicle."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gymnasium.vector import AutoresetMode

from pycosim.control.actions import Action
from pycosim.control.catalogue import ControllerLike, make_controller
from pycosim.control.controller import Controller
from pycosim.control.cost import TILT_WEIGHTS, WEIGHTS, by_signal, default_weights, signal_weights
from pycosim.control.design.problem import DesignProblem
from pycosim.control.loop import LoopResult, close_loop
from pycosim.control.objective import FAILURE_REWARD, Objective, Reward, Signals
from pycosim.envs.episodes import Episodes
from pycosim.envs.gym import SingleEnv, VectorEnv, limit_given_to_make
from pycosim.envs.rewards import parse_reward
from pycosim.envs.spec import EnvTask, scaled, step_limit
from pycosim.errors import InputError, check_known, check_range
from pycosim.errors.arguments import checked, with_keywords_of
from pycosim.roads import Road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.draws import Drawn, as_list
from pycosim.vehicles.on_road import CarOnRoad, Seed, periods_in
from pycosim.vehicles.ports import Ports, scale_of
from pycosim.vehicles.sensor_settings import Delay, SensorSettings
from pycosim.vehicles.sensors import Sensors
from pycosim.vehicles.vehicle import Vehicle

_MOST_ROAD = 2e7


@checked
@dataclass(frozen=True, kw_only=True)
class CarSettings:
    """The keywords of the env. docs/envs.md explains each."""

    vehicle: Vehicle | PathLike = "sedan"
    parameters: Mapping[str, Drawn] = field(default_factory=dict)
    spring: Any = None
    damper: Any = None
    road: Road | TableLike | Sequence[Road | TableLike] = "iso:B"
    columns: Mapping[str, str | int] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    contact: str = "point"
    speed: Drawn | Mapping[str, Drawn] = SPEED
    period: Quantity = 0.01
    duration: Quantity | None = None
    actions: Sequence[str] = ("force",)
    force_limit: Quantity = 2500.0
    observations: Sequence[str] | Mapping[str, Quantity] | None = None
    noise: Mapping[str, Quantity] = field(default_factory=dict)
    delay: Delay = 0.0
    bias: Mapping[str, Drawn] = field(default_factory=dict)
    quantisation: Mapping[str, Quantity] = field(default_factory=dict)
    bandwidth: Mapping[str, Quantity] = field(default_factory=dict)
    reward: Reward | str = field(default_factory=lambda: WEIGHTS | TILT_WEIGHTS)
    terminate: Callable[[Signals], Any] | None = None
    failure_reward: float | None = None
    terminal_reward: float | None = None
    prior: ControllerLike | None = None
    residual_limit: Quantity | Mapping[str, Quantity] | None = None
    threads: int | None = None
    isolated: bool = False
    engine: str | None = None


@dataclass(frozen=True, kw_only=True)
class _ScenarioKeywords(CarSettings):
    max_episode_steps: int | None = None  # Gymnasium's, which is no setting of a recipe.


class Scenario:
    """The settings of an env, checked and resolved into a car on a road, `setup`, and the agent's `task`."""

    @with_keywords_of(_ScenarioKeywords)
    def __init__(self, *, max_episode_steps: int | None = None, **settings: Any) -> None:
        for name in settings:
            check_known("env setting", name, [field.name for field in dataclasses.fields(CarSettings)])
        self.settings = s = CarSettings(**settings)
        check_range("force_limit", quantity("force_limit", s.force_limit, "N"), 1e-3, unit="N")
        shared = ["duration", "period", "force_limit", "parameters", "columns", "units", "contact"]
        shared += ["threads", "isolated", *(field.name for field in dataclasses.fields(SensorSettings))]
        car = Vehicle.load(s.vehicle, spring=s.spring, damper=s.damper, engine=s.engine)
        setup = CarOnRoad.checked(car, s.road, s.speed, episodic=True, **{name: getattr(s, name) for name in shared})
        steps, limit = periods_in(setup.duration, setup.period), step_limit(max_episode_steps)
        if limit:
            steps = limit if s.duration is None else min(steps, limit)
        self.setup = dataclasses.replace(setup, duration=steps * setup.period)
        self.vehicle, self.problem = setup.vehicle, DesignProblem(self.setup)
        ports = self.vehicle.ports

        reward = self._reward(s.reward)
        self.weights = reward if isinstance(reward, Mapping) else default_weights(ports)
        observed = ports.states if s.observations is None else s.observations
        self._observations = by_signal(ports, scaled(observed, scale_of))
        prior = None if s.prior is None else self.classical(s.prior)
        failure_reward = _failure_reward(reward, ports) if s.failure_reward is None else s.failure_reward
        objective = Objective(reward, s.terminate, failure_reward, s.terminal_reward, prior)
        self.task = EnvTask(setup.period, steps, self._actions(prior), self._observations, objective)

    def classical(self, controller: ControllerLike) -> Controller:
        """Any controller, as `ride` takes it. A design is made for the middle of this scenario, and for its cost."""
        sensors, actions = list(self._observations), as_list(self.settings.actions)
        return make_controller(controller, self.problem, self.weights, sensors, commands=actions)

    def episodes(self, size: int, reward: Reward | str | None = None) -> Episodes:
        """Envs of this scenario, which may pay another reward."""
        task, setup = dataclasses.replace(self.task, objective=self._objective(reward)), self.setup
        # Each env keeps its own road, unless it is a measured one.
        distance = setup.duration * setup.fastest
        if size * distance > _MOST_ROAD and not all(road.extent for road in setup.roads):
            raise InputError(
                f"{size:,} envs on {distance / 1000:,.3g} km each pass the limit, {_MOST_ROAD / 1000:,.0f} km. "
                "Shorten the duration, or use fewer envs."
            )
        batch = setup.batch(size, task.period)
        read = (*task.observations, *(task.prior.signals if task.prior else ()))
        sensors = Sensors(batch, task.period, setup.sensor_settings, read, self.vehicle.commands)
        return Episodes(batch, sensors, task, setup.prepare, self.vehicle.ports)

    def play(
        self,
        controllers: Sequence[Controller],
        seeds: Sequence[Seed],
        record: bool = False,
        reward: Reward | str | None = None,
    ) -> list[LoopResult]:
        """Let each controller drive an episode for each seed, side by side."""
        return close_loop(self.setup, controllers, seeds, self._objective(reward), record)

    def _objective(self, reward: Reward | str | None) -> Objective:
        return dataclasses.replace(self.task.objective, reward=self._reward(reward)) if reward else self.task.objective

    def _reward(self, reward: Reward | str) -> Reward:
        if isinstance(reward, str):
            return parse_reward(reward)
        if not isinstance(reward, Mapping):
            return reward
        # The default has terms for pitch and roll, which not every body has.
        ports = self.vehicle.ports
        return signal_weights(ports, {k: w for k, w in reward.items() if ports.of(k) or TILT_WEIGHTS.get(k) != w})

    def _actions(self, prior: Controller | None) -> dict[str, Action]:
        ports, limits = self.vehicle.ports, self.setup.limits
        names = [name for kind in as_list(self.settings.actions) for name in ports.of(kind) or [kind]]
        for name in names:
            check_known("action", name, ports.commands)
        actions = {name: Action.between(*limits[name]) for name in names}
        held, reaches = getattr(prior, "held", {}), self._residual_limits()
        for name in prior.commands if prior else ():
            if name in held and name not in actions:
                raise InputError(f"The prior holds {name}. Add that to the actions, or set it among the parameters.")
            if name not in actions:
                raise InputError(f"The prior commands {name}, so the actions must include '{name}'.")
            if name not in held:
                low, high = limits[name]
                # By default an action can reach either limit from wherever a prior at rest leaves it.
                reach = reaches.get(name, high if name in ports.forces else high - low)
                actions[name] = Action(0.0, reach, low, high, residual=True)
        return actions

    def _residual_limits(self) -> dict[str, float]:
        """A single value is for the forces."""
        given, ports, found = self.settings.residual_limit, self.vehicle.ports, {}
        limits = given if isinstance(given, Mapping) else {} if given is None else {"force": given}
        for name, value in by_signal(ports, limits).items():
            check_known("command", name, ports.commands)
            found[name] = quantity("residual_limit", value, ports[name].unit)
            check_range("residual_limit", found[name], 1e-6 * ports[name].scale, unit=ports[name].unit)
        return found


def _failure_reward(reward: Reward, ports: Ports) -> float:
    """It grows with weights above the default's, so that it stays far below what a sound ride earns."""

    def usual_cost(weights: Mapping[str, float]) -> float:
        return sum(weight * scale_of(name) ** 2 for name, weight in weights.items())

    ratio = usual_cost(reward) / usual_cost(default_weights(ports)) if isinstance(reward, Mapping) else 1
    return FAILURE_REWARD * max(1, ratio)


class QuarterCarEnv(SingleEnv):
    """A car on a road, with any number of corners.

    Action: a number in [-1, 1] for each of `actions` at each corner, by default the force over `force_limit`.
    Observation: each of `observations` over its fixed scale, read before the action takes effect.
    Reward: minus the quadratic cost, averaged over the period.
    Start: at rest, on a road, a speed and parameters that are drawn for each episode.
    End: truncated after `duration`. Terminated if `terminate` says so, or if the FMU fails.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        settings.setdefault("max_episode_steps", limit_given_to_make())
        super().__init__(Scenario(**settings).episodes, render_mode)


class QuarterCarVectorEnv(VectorEnv):
    """Many of `QuarterCarEnv`, stepped in one compiled loop."""

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(Scenario(**settings).episodes, num_envs, autoreset_mode, render_mode)
