"""Rides in which the dampers get random commands. They show what a command does, whatever kind of model the car is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pycosim.control.loop import close_loop
from pycosim.control.scored_batch import ScoredBatch
from pycosim.roads import parse_road
from pycosim.roads.base import SPEED
from pycosim.roads.random import RandomRoad
from pycosim.vehicles.on_road import DESIGN, CarOnRoad
from pycosim.vehicles.ports import describe
from pycosim.vehicles.vehicle import Vehicle

_RIDES, _PERIODS = 24, 600
_SHORTEST = 4.0  # In seconds, of a ride.
_HOLD = 0.04  # In seconds, the mean time between two commands.


@dataclass(frozen=True)
class StirredRides:
    """Each array is by period and ride, and holds the values at the period's end."""

    true: Mapping[str, np.ndarray]
    read: Mapping[str, np.ndarray]  # As the sensors give them.


def stirred_rides(setup: CarOnRoad, sensors: Sequence[str] = ()) -> StirredRides:
    """A road that is not random moves the car in too few ways, so class C takes its place."""
    pairs = zip(setup.roads, setup.speeds, strict=True)
    courses: list[Any] = [(road, speed) for road, speed in pairs if isinstance(road, RandomRoad)]
    roads, speeds = zip(*courses or [(parse_road("iso:C"), (SPEED, SPEED))], strict=True)
    setup = replace(setup, roads=roads, speeds=speeds, duration=max(_SHORTEST, _PERIODS * setup.period))
    names, rows = setup.vehicle.signals, []

    def watch(cars: ScoredBatch) -> None:
        true = cars.batch.outputs[:, [cars.batch.column[name] for name in names]]
        rows.append(np.hstack([true, cars.sensors.readings[:, cars.sensors.columns(sensors)]]))

    seeds = [(3, k, DESIGN) for k in range(_RIDES)]
    (result,) = close_loop(setup, [_RandomCommands(setup, sensors)], seeds, watch=watch)
    if not (is_whole := np.isfinite(result.costs)).any():
        result.raise_failure()
    columns = np.moveaxis(np.array(rows)[:, is_whole], -1, 0)
    return StirredRides(dict(zip(names, columns, strict=False)), dict(zip(sensors, columns[len(names) :], strict=True)))


def damper_corners(car: Vehicle) -> dict[str, int | None]:
    return {name: describe(name).corner for name in car.ports.of("damperCommand") if name in car.commands}


def ridge_fit(given: np.ndarray, wanted: np.ndarray, ridge: float) -> np.ndarray:
    """The least-squares factors, as if each given column had a further noise of `ridge` times its RMS."""
    given = given.reshape(-1, given.shape[-1])
    sizes = np.maximum(np.sqrt(np.mean(given**2, axis=0)), 1e-12)
    scaled = given / sizes
    normal = scaled.T @ scaled + len(given) * ridge**2 * np.eye(len(sizes))
    return np.linalg.solve(normal, scaled.T @ wanted.reshape(len(given), -1)).T / sizes


class _RandomCommands:
    memory_size = 0

    def __init__(self, setup: CarOnRoad, sensors: Sequence[str]) -> None:
        self.period, self.signals, self.commands = setup.period, tuple(sensors), tuple(damper_corners(setup.vehicle))
        self._random, self._shares = np.random.default_rng(0), np.full((_RIDES, len(self.commands)), 0.5)
        self._lows, self._highs = np.array([setup.limits[name] for name in self.commands]).reshape(-1, 2).T

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        is_due = self._random.random(self._shares.shape) < self.period / _HOLD
        # Laws spend much of their time at the two ends.
        self._shares = np.where(is_due, self._random.uniform(-0.25, 1.25, is_due.shape).clip(0, 1), self._shares)
        return self._lows + (self._highs - self._lows) * self._shares
