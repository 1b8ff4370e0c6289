"""A car on a road: all that a ride, a design, an episode and a study need to know of their conditions."""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_range
from pycosim.metrics.seat import Seat
from pycosim.numerics.curves import Curve
from pycosim.roads import Road, parse_road
from pycosim.roads.base import SPEED, check_speed
from pycosim.roads.cams import Cams
from pycosim.solver.batch import Batch
from pycosim.storage.formats import TableLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.contact import parse_contact
from pycosim.vehicles.drawn_layouts import layouts, moving_wheels
from pycosim.vehicles.draws import Drawn, Ranges, as_list, bounds, draw_values, set_covered, split_draws
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.ports import covered
from pycosim.vehicles.road_supply import RoadSupply
from pycosim.vehicles.sampling import longest_interval, mode_interval, pulse_interval
from pycosim.vehicles.sensor_settings import Delay, SensorSettings
from pycosim.vehicles.stretches import Use
from pycosim.vehicles.vehicle import Vehicle

Seed = Sequence[int]
#: The last word of a seed. An env's seeds have one word, so training never sees these roads.
RIDE, VALIDATION, TEST, STUDY, DESIGN = 1, 2, 3, 4, 5

#: Of an episode, and of a ride on a road with no end.
DURATION = 10.0
_SENSED_PERIOD = 0.01  # A longer period needs as many samples for its sensors in each such time.
_LANES_AT_ONCE = 64


@dataclass(frozen=True)
class CarOnRoad:
    vehicle: Vehicle  # With the middle of each drawn parameter.
    roads: Sequence[Road]
    speeds: Sequence[tuple[float, float]]  # The range on each road.
    period: float  # Of a controller that brings none.
    duration: float
    force_limit: float = math.inf
    noise: Mapping[str, Quantity] = field(default_factory=dict)
    delay: float = 0.0  # Of every reading. With `delays` it is the longest of those, which designs allow for.
    ranges: Ranges = field(default_factory=dict)
    threads: int | None = None
    isolated: bool = False
    #: Episodes start anywhere on their stretch of a measured road. A ride takes it from its start.
    episodic: bool = False
    delays: Mapping[str, Quantity] = field(default_factory=dict)
    bias: Mapping[str, Drawn] = field(default_factory=dict)
    quantisation: Mapping[str, Quantity] = field(default_factory=dict)
    bandwidth: Mapping[str, Quantity] = field(default_factory=dict)
    cams: Cams | None = None  # None for tires that touch the road at a point.
    seat: Seat = field(default_factory=Seat)  # Where comfort is judged.

    @classmethod
    def checked(
        cls,
        vehicle: Vehicle,
        road: Road | TableLike | Sequence[Road | TableLike] = "iso:B",
        speed: Drawn | Mapping[str, Drawn] = SPEED,
        *,
        duration: Quantity | None = None,
        period: Quantity = 0.01,
        force_limit: Quantity | None = None,
        noise: Mapping[str, Quantity] = {},
        delay: Delay = 0.0,
        bias: Mapping[str, Drawn] = {},
        quantisation: Mapping[str, Quantity] = {},
        bandwidth: Mapping[str, Quantity] = {},
        parameters: Mapping[str, Drawn] = {},
        columns: Mapping[str, str | int] = {},
        units: Mapping[str, str] = {},
        contact: str = "point",
        seat: str | Sequence[Quantity] = (),
        threads: int | None = None,
        isolated: bool = False,
        episodic: bool = False,
    ) -> "CarOnRoad":
        """From settings as users give them. The default duration takes all wheels over a measured road, or is 10 s."""
        roads = [parse_road(one, columns, units) for one in as_list(road)]
        if not roads:
            raise InputError("The list of roads is empty. Give at least one, such as 'iso:B'.")
        speeds = [bounds("speed", one, "m/s") for one in _speed_of_each(as_list(road), speed)]
        check_speed(min(map(min, speeds)))
        check_speed(fastest := max(map(max, speeds)))
        period = quantity("period", period, "s")
        check_range("period", period, 1e-4, 10, "s")
        middles, ranges = split_draws(vehicle.fmu, parameters)
        vehicle = Vehicle.load(vehicle, middles) if middles else vehicle
        if duration is None:
            ends = [one.extent + vehicle.layout.wheelbase for one in roads if one.extent]
            whole = min(ends) / fastest if ends else DURATION
            duration = max(period, min(whole, DURATION) if episodic else whole)
        duration = quantity("duration", duration, "s")
        periods_in(duration, period if episodic else min(period, max(duration, 1e-6)))
        limit = math.inf if force_limit is None else quantity("force_limit", force_limit, "N")
        check_range("force_limit", min(limit, 1), 0, unit="N")
        return cls(
            vehicle,
            roads,
            speeds,
            period,
            duration,
            limit,
            noise,
            delay=max(SensorSettings(delay=delay).delays(period), default=0.0),
            delays=delay if isinstance(delay, Mapping) else {},
            ranges=ranges,
            threads=threads,
            isolated=isolated,
            episodic=episodic,
            bias=bias,
            quantisation=quantisation,
            bandwidth=bandwidth,
            cams=parse_contact(contact, vehicle),
            seat=Seat.parse(seat),
        )

    @property
    def road(self) -> Road:
        """The one that controllers are designed for."""
        return self.roads[0]

    @property
    def speed(self) -> float:
        """The one that controllers are designed for."""
        return sum(self.speeds[0]) / 2

    @property
    def end_of_road(self) -> float:
        """The time at which the last wheel leaves the first road. It is infinite unless that is a measured one."""
        return (self.road.extent + self.vehicle.layout.wheelbase) / self.speed if self.road.extent else math.inf

    @property
    def fastest(self) -> float:
        return max(map(max, self.speeds))

    @property
    def notes(self) -> list[str]:
        """Sentences for a report, on how the wheels meet the road and where comfort is judged."""
        notes = [road.note(self.vehicle.layout.track) for road in self.roads]
        if self.cams:
            radius, apart = self.cams.radius, self.cams.separation
            notes.append(f"Each tire meets the road as two cams of radius {radius:g} m, {apart:.2g} m apart.")
        if len(self.vehicle.layout.motions) > 1:
            notes.append(f"Comfort is ISO 2631-1's total value for a seat {self.seat}.")
        elif self.seat != Seat():
            notes.append("The seat's place has no effect, because this car neither pitches nor rolls.")
        return list(dict.fromkeys(filter(None, notes)))

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """What each command is clipped to."""
        ports, limit = self.vehicle.ports, self.force_limit
        ranges = {name: (ports[name].low, ports[name].high) for name in ports.commands}
        return ranges | dict.fromkeys(ports.forces, (-limit, limit))

    @property
    def sensor_settings(self) -> SensorSettings:
        return SensorSettings(self.noise, self.delays or self.delay, self.bias, self.quantisation, self.bandwidth)

    @property
    def holds_out(self) -> bool:
        """Whether validation and tests ride only on road that training has not seen."""
        return self._supply.holds_out

    def changed(self, values: Mapping[str, Quantity]) -> "CarOnRoad":
        """With these parameters and held inputs set on the vehicle, and no longer drawn."""
        if not values:
            return self
        vehicle, fmu = Vehicle.load(self.vehicle, values), self.vehicle.fmu
        fixed = {one: vehicle.values[one] for name in values for one in covered(fmu, name) if one in vehicle.values}
        kept = {name: ends for name, ends in self.ranges.items() if not fixed.keys() >= {*covered(fmu, name)}}
        return replace(self, vehicle=vehicle, ranges=split_draws(fmu, {**kept, **fixed})[1] if kept else {})

    def samples(self, period: float, recorded: bool = False) -> int:
        """The intervals into which a period is cut, for a right cost or else for right peaks too."""
        random, duration = np.random.default_rng(0), min(self.duration, DURATION)
        interval = min(
            longest_interval(curve, speed, period)
            for k, (_, speed) in enumerate(self.speeds)
            for curve in self.vehicle.layout.roads(
                self._supply.tracks(k, random, speed, duration, self.vehicle.layout.track)
            )
        )
        fewest = self.sensor_settings.sampling(period)[0]
        fewest *= math.ceil(period / _SENSED_PERIOD - 1e-9) if fewest > 1 else 1 + recorded
        interval = min(interval, mode_interval(self.vehicle)) * (0.3 if recorded else 1)
        return max(fewest, math.ceil(period / min(interval, pulse_interval(self.vehicle, self.duration)) - 1e-9))

    def batch(self, size: int, period: float, recorded: bool = False) -> Batch:
        samples, (_, tap) = self.samples(period, recorded), self.sensor_settings.sampling(period)
        return self.vehicle.batch(size, period / samples, samples, self.threads, self.isolated, tap=tap)

    def prepare(
        self,
        batch: Batch,
        lanes: np.ndarray,
        randoms: Sequence[np.random.Generator],
        uses: Sequence[Use] = (),
        values: Mapping[str, Sequence[float]] = {},
    ) -> None:
        """Draw each lane's road, speed and parameters, by default for training. `values` sets parameters by lane."""
        early, wheels = self._draw_wheels(randoms, values)
        # Controllers that are compared bring equal generators, and share the road that the first of those draws.
        alike = collections.defaultdict(list)
        for k, random in enumerate(randoms):
            alike[(str(random.bit_generator.state), uses[k], wheels[k]) if uses else k].append(k)
        groups, uses, names = list(alike.values()), uses or [Use.TRAINING] * len(lanes), self.vehicle.ports.roads

        def drive(some: list[list[int]]) -> None:
            drawn = self._draw_roads(*zip(*((randoms[k], uses[k], wheels[k]) for k, *_ in some), strict=True))
            for group, (curves, speed) in zip(some, drawn, strict=True):
                for k, (name, curve) in itertools.product(group, zip(names, curves, strict=True)):
                    batch.drive(int(lanes[k]), name, curve, speed)
                for k in group[1:]:
                    randoms[k].bit_generator.state = randoms[group[0]].bit_generator.state

        # A few at a time, so that new roads take the memory of those that they replace.
        chunks = [groups[first : first + _LANES_AT_ONCE] for first in range(0, len(groups), _LANES_AT_ONCE)]
        if min(batch.threads, len(chunks)) > 1:
            with ThreadPoolExecutor(batch.threads) as pool:
                list(pool.map(drive, chunks))
        else:
            list(map(drive, chunks))
        late = {name: ends for name, ends in self.ranges.items() if name not in early}
        drawn = early | draw_values(batch.fmu, late, randoms)
        for name, each in ({name: drawn[name] for name in self.ranges} | dict(values)).items():
            set_covered(batch, name, each, lanes)

    def heights(self, seed: Seed) -> Callable[[np.ndarray], np.ndarray]:
        """The road that this seed rides, as a function of time, beyond the duration too.

        For a car with several corners, the function's result has a last axis with the height under each wheel.
        """
        randoms = [np.random.default_rng(seed)]
        ((curves, speed),) = self._draw_roads(randoms, [use_of(seed)], self._draw_wheels(randoms)[1])
        if len(curves) == 1:
            return lambda times: curves[0](speed * times)
        return lambda times: np.stack([curve(speed * times) for curve in curves], axis=-1)

    def _draw_wheels(
        self, randoms: Sequence[np.random.Generator], values: Mapping[str, Sequence[float]] = {}
    ) -> tuple[dict[str, list[float]], list[WheelLayout]]:
        """The parameters that move the wheels, which have to be drawn before the road, and each lane's wheels."""
        early = draw_values(self.vehicle.fmu, {name: self.ranges[name] for name in self._moving_wheels}, randoms)
        if not (early or values):
            return {}, [self.vehicle.layout] * len(randoms)
        return early, layouts(self.vehicle, {**early, **values})

    @functools.cached_property
    def _moving_wheels(self) -> list[str]:
        return moving_wheels(self.vehicle, self.ranges)

    def _draw_roads(
        self, randoms: Sequence[np.random.Generator], uses: Sequence[Use], wheels: Sequence[WheelLayout]
    ) -> list[tuple[list[Curve], float]]:
        """For each generator, the road under each wheel, and the speed."""
        drawn = self._supply.draw(randoms, uses, [layout.track for layout in wheels])
        return [(layout.roads(tracks), speed) for layout, (tracks, speed) in zip(wheels, drawn, strict=True)]

    @functools.cached_property
    def _supply(self) -> RoadSupply:
        return RoadSupply(self.roads, self.speeds, self.duration, self.vehicle.layout.track, self.cams, self.episodic)


def use_of(seed: Seed) -> Use:
    """Whatever is not plainly for a design or for validation is judged on the last stretch."""
    purpose = np.ravel(seed)[-1] if np.size(seed) > 1 else TEST
    return {DESIGN: Use.TRAINING, VALIDATION: Use.VALIDATION}.get(int(purpose), Use.TEST)


def periods_in(duration: float, period: float) -> int:
    """The number of periods that cover the duration."""
    check_range("period", period, 1e-6, unit="s")
    check_range("duration", duration, period, 1e15 * period, "s")
    return math.ceil(duration / period * (1 - 1e-12))


def _speed_of_each(roads: Sequence[Any], speed: Drawn | Mapping[str, Drawn]) -> list[Drawn]:
    if not isinstance(speed, Mapping):
        return [speed] * len(roads)
    if missing := [road for road in roads if str(road) not in speed]:
        raise InputError(f"The table of speeds has none for the road '{missing[0]}'. Add it, or give one speed.")
    return [speed[str(road)] for road in roads]
