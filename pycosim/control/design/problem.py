"""What a controller is designed for: a car on a road, and the linear model that best describes its ride."""

import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import default_weights
from pycosim.control.design.linear_ride import Heights, LinearRide
from pycosim.control.design.optimal import MAX_AHEAD, with_drift
from pycosim.control.design.plant import SampledPlant
from pycosim.control.design.road_model import road_model
from pycosim.control.loop import close_loop
from pycosim.control.objective import Objective
from pycosim.roads.random import IsoRoad, RandomRoad
from pycosim.solver.linearize import LinearModel, linearize, saturation
from pycosim.tables.units import Quantity
from pycosim.vehicles.on_road import DESIGN, DURATION, CarOnRoad, Seed

_LONGEST = 100.0  # In seconds, of a road that is looked at.
_MOST_PERIODS = 10_000  # Of a trial ride.
# A rare blow on a stop can decide a ride's cost, so there are many. A co-simulated car is slow, and gets a quarter.
_TRIALS, _FURTHER_TRIALS = 16, 48
_STRIDE = 0.05  # In seconds. Roughness over this time is what shakes a car.
_SPEED_SPREAD = 0.05  # What a pothole does to a wheel changes so fast with the speed that more would prove nothing.
_POINTS, _LANES = 512, 16  # At which the slopes are taken, and how many at once.
_ENVELOPE = 0.5  # In seconds, most of a cycle of the body.
_BANDWIDTH = math.tau * 30  # In rad/s, well above the wheel's mode. Up to it, a rear wheel's road is foretold.

_T = TypeVar("_T")


class DesignProblem:
    """It works each thing out once, so the controllers of one ride should share it.

    Its trial rides have seeds that no other ride or episode has. A road that is not random is taken at other speeds.
    """

    def __init__(self, setup: CarOnRoad) -> None:
        self.setup, self.forces = setup, setup.vehicle.ports.forces
        self.passive = LinearController.feedback(setup.period, (), (), self.forces)
        self._passive_costs: dict[tuple[Any, ...], np.ndarray] = {}
        self._made: dict[Hashable, Any] = {}
        self._changed: dict[frozenset[tuple[str, Quantity]], DesignProblem] = {}

        randoms = [isinstance(road, RandomRoad) for road in setup.roads]
        spreads = [0 if random else _SPEED_SPREAD for random in randoms]
        speeds = [(low * (1 - s), high * (1 + s)) for (low, high), s in zip(setup.speeds, spreads, strict=True)]
        duration = min(DURATION if all(randoms) else setup.duration, _LONGEST, _MOST_PERIODS * setup.period)
        self.trials = replace(setup, speeds=speeds, duration=duration)
        #: Whether its episodes differ in more than the sample of the road.
        self.is_mixed = bool(setup.ranges) or len(setup.roads) > 1 or setup.speeds[0][0] < setup.speeds[0][1]
        # Episodes start anywhere on a measured road, and some of its stretches leave nothing to gain.
        self.is_mixed |= setup.episodic and bool(setup.road.extent)
        self.is_one_random_road = randoms[0] and not self.is_mixed
        # A sharp edge can fall anywhere within a period, and it takes many speeds to try that.
        share = 4 if setup.vehicle.is_cosimulated else 1
        fixed = max(2, min(12, int(12 * DURATION / duration)))
        count = max(8, _TRIALS // share) if self.is_mixed else _TRIALS // share if randoms[0] else fixed
        self._further_seeds: list[Seed] = [(2, k, DESIGN) for k in range(_FURTHER_TRIALS // share)]
        self.seeds: list[Seed] = [(0, k, DESIGN) for k in range(count)]

    def changed(self, values: Mapping[str, Quantity]) -> "DesignProblem":
        """With these parameters and held inputs set on the vehicle."""
        if values and (key := frozenset(values.items())) not in self._changed:
            self._changed[key] = DesignProblem(self.setup.changed(values))
        return self._changed[key] if values else self

    @functools.cached_property
    def on_a_good_road(self) -> "DesignProblem":
        return DesignProblem(replace(self.setup, roads=[IsoRoad("B")], speeds=[(self.setup.speed,) * 2]))

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """What `make` gives, which is kept for whoever next asks with this key."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def trial_costs(
        self, laws: Sequence[Controller], weights: Mapping[str, float], further: bool = False
    ) -> np.ndarray:
        """On the real car, by controller and by trial ride. The passive car's come first."""
        seeds = self._further_seeds if further else self.seeds
        known = self._passive_costs.get(key := (further, *weights.items()))
        ridden = [self.passive, *laws] if known is None else laws
        costs = [result.costs for result in close_loop(self.trials, ridden, seeds, Objective(weights))]
        self._passive_costs[key] = costs.pop(0) if known is None else known
        return np.array([self._passive_costs[key], *costs])

    @functools.cached_property
    def model(self) -> LinearModel:
        """The statistical linearisation along the passive car's trial rides."""
        car, ports = self.setup.vehicle, self.setup.vehicle.ports
        inputs = [*self.forces, *ports.roads, *filter(None, ports.driven.values())]
        lanes = 1 if car.fmu.interface.canBeInstantiatedOnlyOncePerProcess else _LANES
        with car.open_batch(lanes, 1.0, inputs, threads=1) as batch:
            if batch.cosimulated:
                return car.linear_model
            batch.reset()
            batch.raise_failure()
            return linearize(batch, inputs, car.signals, self._motion())

    @functools.cached_property
    def actuator_limit(self) -> float:
        """The force beyond which the vehicle's strongest actuator does no more."""
        car = self.setup.vehicle
        with car.open_batch(1, 1.0, self.forces) as batch:
            if batch.cosimulated:
                return math.inf
            batch.reset()
            batch.raise_failure()
            return max(saturation(batch, name, car.ports.outputs, np.geomspace(1, 1e6, 13)) for name in self.forces)

    @functools.cached_property
    def plant(self) -> SampledPlant:
        """With a road of its own under each wheel."""
        return SampledPlant(self.model, self.setup.period, self._road_pole, self.setup.delay)

    def on_tracks(self, wheelbase: bool = True, drifting: bool = False) -> SampledPlant:
        """The plant on tracks with the road's coherence. With `wheelbase`, each axle meets the road of the one ahead.

        Where the speed is drawn, so is the time between the axles, and only waves that are far longer are foretold.
        """
        setup, layout = self.setup, self.setup.vehicle.layout
        if len(layout.x) == 1 and not drifting:
            return self.plant

        def make() -> SampledPlant:
            doubt = layout.wheelbase * (1 / min(map(min, setup.speeds)) - 1 / setup.fastest) / 2
            coherence = functools.partial(setup.road.coherence, width=layout.track)
            is_right, bandwidth = [side < 0 for side in layout.sides], wheelbase / max(1 / _BANDWIDTH, doubt)
            road = road_model(layout.behind, is_right, setup.speed, coherence, bandwidth)
            model = with_drift(self.model) if drifting else self.model
            return SampledPlant(model, setup.period, self._road_pole, setup.delay, road)

        return self.once(("plant", wheelbase, drifting), make)

    def foresight(self, ahead: int, wheelbase: bool = True) -> tuple[SampledPlant, np.ndarray]:
        """The plant for a law that sees so many periods ahead of the car, and how far that is from each wheel."""
        setup, behind = self.setup, np.array(self.setup.vehicle.layout.behind)
        further = bool(ahead) * wheelbase * behind / setup.fastest // setup.period
        return self.plant if ahead else self.on_tracks(wheelbase), np.minimum(ahead + further.astype(int), MAX_AHEAD)

    @functools.cached_property
    def ride(self) -> LinearRide:
        """The linearised vehicle on a sample of the road."""
        return LinearRide(self.plant, self._heights, self._sample.duration)

    @functools.cached_property
    def intensity(self) -> float:
        """That of the white noise which would make a road as rough as this one is where it is not level, in m2/s."""
        heights = self._heights(np.arange(0, self._sample.duration, _STRIDE))
        decay = math.exp(-self._road_pole * _STRIDE)
        surprises = (heights[1:] - decay * heights[:-1])[np.abs(np.diff(heights, axis=0)) > 1e-9]
        variance = float(surprises @ surprises) / max(1, len(surprises))
        return max(1e-8, variance * 2 * self._road_pole / (1 - decay**2))

    def _motion(self) -> np.ndarray | None:
        """Rows of the states and inputs from the passive rides, drawn most densely where the car moves most."""
        trials = replace(self.trials, ranges={})
        seeds, weights = self.seeds[: 4 if self.is_mixed else 2], default_weights(trials.vehicle.ports)
        (result,) = close_loop(trials, [self.passive], seeds, Objective(weights), record=True)
        assert result.states is not None
        times = np.arange(1, result.states.shape[1] + 1) * trials.period
        activity, window = np.zeros(result.states.shape[:2]), np.ones(min(len(times), math.ceil(_ENVELOPE / times[0])))
        for row, trace in zip(activity, result.traces, strict=True):
            # A car that fails leaves a shorter trace.
            rates = sum(weight * trace.signals[name][:, -1] ** 2 for name, weight in weights.items())
            row[: np.size(rates)] = rates
            row[:] = np.convolve(row, window, "same") * (row > 0)
        if (total := activity.cumsum())[-1] < 1e-12:
            return None
        lanes, steps = np.divmod(np.searchsorted(total, (np.arange(_POINTS) + 0.5) * total[-1] / _POINTS), len(times))
        # By seed, time, the three moments around it, and road.
        around = np.add.outer(times, [-1e-5, 0, 1e-5]).ravel()
        roads = np.array([trials.heights(seed)(around).reshape(len(times), 3, -1) for seed in seeds])
        before, now, after = roads[lanes, steps].transpose(1, 0, 2) + np.zeros(len(trials.vehicle.ports.roads))
        slopes = (after - before)[:, [bool(name) for name in trials.vehicle.ports.driven.values()]] / 2e-5
        return np.hstack([result.states[lanes, steps], np.zeros((_POINTS, len(self.forces))), now, slopes])

    @property
    def _road_pole(self) -> float:
        return 2 * math.pi * self.setup.road.corner * self.setup.speed

    @functools.cached_property
    def _sample(self) -> CarOnRoad:
        road, speed = self.setup.road, self.setup.speed
        duration = _LONGEST if isinstance(road, RandomRoad) else min(_LONGEST, self.setup.duration)
        return replace(self.setup, roads=[road], speeds=[(speed, speed)], duration=duration)

    @functools.cached_property
    def _heights(self) -> Heights:
        return self._sample.heights((1, DESIGN))
