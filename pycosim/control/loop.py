"""The closed loop: controllers drive a car on a road, side by side. Rides, scores, designs and exports all use it."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import default_weights
from pycosim.control.objective import Objective
from pycosim.control.scored_batch import ScoredBatch
from pycosim.errors import InputError, SimulationError, check_known
from pycosim.metrics.trace import Trace
from pycosim.solver.batch import Batch
from pycosim.vehicles.on_road import CarOnRoad, Seed, periods_in, use_of
from pycosim.vehicles.sensors import Sensors

MAX_SAMPLES = 15_000_000
_RUNAWAY_TRAVEL = 10.0


@dataclass(frozen=True, repr=False)
class LoopResult:
    """One controller's episodes. A cost is minus the mean reward, and is infinite if the car failed or ran away."""

    costs: np.ndarray  # By seed.
    failure: str | None = None  # The first.
    traces: Sequence[Trace] = ()  # By seed, if they were recorded. Each ends where its episode does.
    states: np.ndarray | None = None  # If recorded, the FMU's by seed and period, at the period's end.

    @property
    def cost(self) -> float:
        return float(self.costs.mean())

    def raise_failure(self) -> None:
        if self.failure:
            raise SimulationError(self.failure)


def close_loop(
    setup: CarOnRoad,
    controllers: Sequence[Controller],
    seeds: Sequence[Seed],
    objective: Objective | None = None,
    record: bool = False,
    *,
    parameters: Mapping[str, Sequence[float]] = {},
    adjust: Callable[[Batch], None] | None = None,
    watch: Callable[[ScoredBatch], None] | None = None,
) -> list[LoopResult]:
    """Each controller drives an episode for each seed. A seed gives all the same road, parameters and noise.

    Controllers of one period share a batch, in which controller c has lane c * len(seeds) + s for seed s. `parameters`
    are set by lane, and `adjust` may change the roads. `watch` sees the batch after each period, and may pause lanes.
    """
    if not len(seeds):
        raise InputError("There are no seeds. Give at least one, such as [(0,)].")
    objective = objective or Objective(default_weights(setup.vehicle.ports))
    if not callable(objective.reward):
        objective = replace(objective, prior=None)
    results: dict[int, LoopResult] = {}
    for period in dict.fromkeys(controller.period for controller in controllers):
        group = {k: controller for k, controller in enumerate(controllers) if controller.period == period}
        with setup.batch(len(group) * len(seeds), period, record) as batch:
            loop = _SideBySide(setup, batch, list(group.values()), seeds, objective, record)
            results.update(zip(group, loop.play(parameters, adjust, watch), strict=True))
    return [results[k] for k in range(len(controllers))]


class _SideBySide:
    def __init__(
        self,
        setup: CarOnRoad,
        batch: Batch,
        controllers: Sequence[Controller],
        seeds: Sequence[Seed],
        objective: Objective,
        record: bool,
    ) -> None:
        self._setup, self._seeds, self._period = setup, seeds, controllers[0].period
        self._steps = periods_in(max(setup.duration, self._period), self._period)
        if record and self._steps * (samples := batch.samples.shape[1] - 1) * len(seeds) > MAX_SAMPLES:
            longest = MAX_SAMPLES / samples / len(seeds) * self._period
            raise InputError(f"The ride lasts {setup.duration:,.0f} s, and the limit is {longest:,.0f} s. Shorten it.")
        self._record = np.zeros((self._steps, *batch.samples.shape)) if record else None
        self._states = np.zeros((self._steps if record else 0, *batch.states.shape))
        readers = [*controllers, *filter(None, [objective.prior])]
        read = [name for controller in readers for name in controller.signals]
        sensors = Sensors(batch, self._period, setup.sensor_settings, read, setup.vehicle.commands)
        self._cars = ScoredBatch(batch, sensors, objective, self._steps, setup.vehicle.ports)
        self._drivers = [
            _Driver(controller, setup, self._cars, slice(k * len(seeds), (k + 1) * len(seeds)))
            for k, controller in enumerate(controllers)
        ]
        self._failures: dict[int, str] = {}

    def play(
        self,
        parameters: Mapping[str, Sequence[float]],
        adjust: Callable[[Batch], None] | None,
        watch: Callable[[ScoredBatch], None] | None,
    ) -> list[LoopResult]:
        cars, seeds, batch = self._cars, [*self._seeds] * len(self._drivers), self._cars.batch

        def prepare(batch: Batch, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
            self._setup.prepare(batch, lanes, randoms, [*map(use_of, seeds)], parameters)
            if adjust:
                adjust(batch)

        cars.start(np.arange(cars.size), [np.random.default_rng(seed) for seed in seeds], prepare)
        self._fail({lane: batch.failure(lane) for lane in np.flatnonzero(batch.status).tolist()})
        totals, travels = np.zeros(cars.size), [batch.column[name] for name in self._setup.vehicle.ports.of("travel")]
        changing = [driver for driver in self._drivers if not driver.is_constant]
        for step in range(self._steps):
            if cars.prior:
                cars.ask_prior()
            for driver in changing if step else self._drivers:
                driver.command()
            any_over = cars.advance()
            totals += cars.rewards
            if watch:
                watch(cars)
            if self._record is not None:
                self._record[step], self._states[step] = batch.samples, batch.states
            if any_over or step % 16 == 0:
                self._fail(cars.failures | self._runaways(travels))
                cars.pause(np.flatnonzero(cars.terminated))
                if not cars.running.any():
                    break
        costs = -totals / self._steps
        costs[list(self._failures)] = math.inf
        return [self._result(range(cars.size)[driver.lanes], costs[driver.lanes]) for driver in self._drivers]

    def _runaways(self, travels: Sequence[int]) -> dict[int, str]:
        batch = self._cars.batch
        beyond = (np.abs(batch.outputs[:, travels]) > _RUNAWAY_TRAVEL).any(axis=1) & self._cars.running
        return {
            lane: f"The loop is unstable: the travel passed {_RUNAWAY_TRAVEL:g} m by t = {batch.time[lane]:.3g} s. "
            "Lower the gains, the period or the delay."
            for lane in np.flatnonzero(beyond).tolist()
        }

    def _fail(self, failures: dict[int, str]) -> None:
        if failures:
            self._failures |= failures
            self._cars.pause(np.array(list(failures)))

    def _result(self, lanes: range, costs: np.ndarray) -> LoopResult:
        failure = next((reason for lane, reason in self._failures.items() if lane in lanes), None)
        if self._record is None:
            return LoopResult(costs, failure)
        column, names = self._cars.batch.column, self._setup.vehicle.signals
        records = (self._record[: self._cars.steps[lane], lane] for lane in lanes)
        traces = [Trace(self._period, {name: record[:, :, column[name]] for name in names}) for record in records]
        return LoopResult(costs, failure, traces, self._states[:, lanes.start : lanes.stop].swapaxes(0, 1))


class _Driver:
    """One controller, and the lanes that it commands."""

    def __init__(self, controller: Controller, setup: CarOnRoad, cars: ScoredBatch, lanes: slice) -> None:
        limits = setup.limits
        for name in controller.commands:
            check_known("command", name, limits)
        self.lanes, self._act = lanes, copy.copy(controller).act
        self.is_constant = isinstance(controller, LinearController) and not controller.matrix.size
        self._readings, self._inputs = cars.sensors.readings[lanes], cars.batch.inputs[lanes]
        self._read = cars.sensors.columns(controller.signals)
        self._written = np.array([cars.batch.input_column[name] for name in controller.commands], int)
        self._lows, self._highs = np.array([limits[name] for name in controller.commands]).reshape(-1, 2).T
        self._memory = np.zeros((len(self._inputs), controller.memory_size))

    def command(self) -> None:
        commands = self._act(self._readings.take(self._read, axis=1), self._memory)
        self._inputs[:, self._written] = np.minimum(np.maximum(commands, self._lows), self._highs)
