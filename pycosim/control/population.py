"""Many candidates, each a car and a controller, ridden side by side on the same roads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.loop import close_loop
from pycosim.control.objective import Objective
from pycosim.control.scored_batch import ScoredBatch
from pycosim.errors import InputError
from pycosim.metrics.trace import quadrature
from pycosim.vehicles.on_road import CarOnRoad, Seed
from pycosim.vehicles.ports import Ports


@dataclass(frozen=True)
class PopulationRides:
    """Each array is by candidate and seed. A ride that failed costs infinitely much."""

    costs: np.ndarray
    squares: Mapping[str, np.ndarray]  # The mean square of each measured signal, as the cost takes it.
    failure: str | None  # The first.
    peaks: Mapping[str, np.ndarray] = field(default_factory=dict)  # The largest sample of each.

    def rms(self, *names: str) -> np.ndarray:
        """By candidate, over all its rides and these signals."""
        return np.sqrt(np.mean([self.squares[name] for name in names], axis=(0, 2)))

    def against(self, limits: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """What `search` asks for, under these limits on RMS values."""
        usage = np.array([self.rms(name) / limit for name, limit in limits.items()])
        return self.costs.mean(axis=1), usage.reshape(len(limits), len(self.costs)).T


def ride_population(
    setup: CarOnRoad,
    count: int,
    laws: Sequence[Controller],
    seeds: Sequence[Seed],
    objective: Objective,
    parameters: Mapping[str, np.ndarray] = {},
    measured: Sequence[str] = (),
) -> PopulationRides:
    """Each of `count` candidates rides every seed, in neighbouring lanes. There is a law for each, or one for all.

    `parameters` are set on each candidate's car. The vehicle must have some value set for each already.
    """
    if len({law.period for law in laws}) > 1:
        raise InputError("Controllers with different periods cannot be searched together. Try each period in turn.")
    if len(laws) > 1 and _LinearLaws.can_join(laws):
        laws = [_LinearLaws(laws, len(seeds))]

    by_lane = {name: np.repeat(values, len(seeds)).tolist() for name, values in parameters.items()}
    meter = _SignalMeter(measured, setup.vehicle.ports)
    every = [*seeds] * (count // len(laws))
    results = close_loop(setup, laws, every, objective, parameters=by_lane, watch=meter if measured else None)
    costs = np.concatenate([result.costs for result in results]).reshape(count, -1)
    failure = next((result.failure for result in results if result.failure), None)
    if not measured:
        return PopulationRides(costs, {}, failure)
    squares, peaks = (
        dict(zip(measured, np.where(np.isfinite(costs), rows.reshape(-1, *costs.shape), math.inf), strict=True))
        for rows in (meter.means, meter.peaks)
    )
    return PopulationRides(costs, squares, failure, peaks)


class _SignalMeter:
    """A signal that depends on the load, such as `tireLoad`, is measured from its first value."""

    def __init__(self, names: Sequence[str], ports: Ports) -> None:
        self._names, self._steps = names, 0
        self._from_rest = np.array([ports[name].rest is None for name in names])

    def __call__(self, cars: ScoredBatch) -> None:
        if not self._steps:
            self._columns = [cars.batch.column[name] for name in self._names]
            self._weights = quadrature(cars.batch.samples.shape[1] - 1)
            self._rests = (cars.batch.samples[:, 0, self._columns] * self._from_rest).T
            self._sums, self.peaks = np.zeros((2, *self._rests.shape))
        # The batch keeps the lanes side by side in memory.
        departures = cars.batch.samples.transpose(1, 2, 0)[:, self._columns] - self._rests
        with np.errstate(all="ignore"):
            self._sums += np.einsum("k,ksl,ksl->sl", self._weights, departures, departures)
            np.maximum(self.peaks, np.abs(departures).max(axis=0), out=self.peaks)
        self._steps += 1

    @property
    def means(self) -> np.ndarray:
        """By signal and lane."""
        return self._sums / self._steps


class _LinearLaws:
    """Linear controllers of one form as a single controller, in which each drives `lanes` cars."""

    def __init__(self, laws: Sequence[Any], lanes: int) -> None:
        first = laws[0]
        self.period, self.signals, self.commands = first.period, first.signals, first.commands
        self.memory_size, self._shape = first.memory_size, (len(laws), lanes)
        self._matrices = np.array([law.matrix.T for law in laws])
        self._offsets = np.array([law.offset for law in laws])[:, None]
        self._bounds = np.repeat([law.bounds for law in laws], lanes, axis=0)

    @staticmethod
    def can_join(laws: Sequence[Controller]) -> bool:
        forms = {(law.signals, law.commands, law.memory_size) for law in laws}
        return len(forms) == 1 and all(isinstance(law, LinearController) for law in laws)

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        known = np.concatenate([readings, memory], axis=1).reshape(*self._shape, self._matrices.shape[1])
        results = (known @ self._matrices + self._offsets).reshape(len(readings), -1)
        memory[:] = results[:, len(self.commands) :]
        return np.minimum(np.maximum(results[:, : len(self.commands)], -self._bounds), self._bounds)
