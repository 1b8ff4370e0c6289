"""The linearised vehicle on a given road, quickly enough to try a hundred designs."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant
from pycosim.metrics.trace import Trace
from pycosim.vehicles.ports import at_corner, describe

MOST_STEPS = 50_000
#: The height at each time, with a column for each road if they differ.
Heights = Callable[[np.ndarray], np.ndarray]


class LinearRide:
    """A ride is the passive one, which is worked out once, plus the response to the forces.

    It ends after `MOST_STEPS` periods at the latest.
    """

    def __init__(self, plant: SampledPlant, heights: Heights, duration: float) -> None:
        steps = min(MOST_STEPS, math.ceil(duration / plant.period - 1e-9))
        self.period, self.forces, self._plant, self._heights = plant.period, plant.forces, plant, heights
        n, pieces = plant.order, min(50, max(2, math.ceil(plant.period / 0.001 - 1e-9)))
        self._times = np.arange(steps * pieces + 1) * plant.period / pieces
        step, road = linalg.expm(plant.flow * plant.period / pieces), self._roads(self._times)
        road, r, self._known = road - road[0], len(plant.roads), n + len(plant.forces)
        # w is held for each piece of a period, at the value that takes the road through its next sample.
        self._shaking = ((road[1:] - step[n - 1, n - 1] * road[:-1]) / step[n - 1, -1]).reshape(steps, pieces * r)
        # [x, u, w] at each sample of a period, from x at its start, u, and each piece's w.
        unit = np.eye(self._known + pieces * r)
        spread, noises = [unit[: len(step)]], np.split(unit[self._known :], pieces)
        for noise in (*noises[1:], noises[-1]):
            spread.append(np.vstack([step[:-r] @ spread[-1], noise]))
        self._spread = np.array(spread)
        self._states = _recurrence(spread[-1][:n, :n], self._shaking @ spread[-1][:n, self._known :].T)
        self._passive: dict[str, np.ndarray] = {}
        self._readings: dict[str, np.ndarray] = {}

    def trace(self, controller: LinearController | None, names: Iterable[str]) -> Trace:
        """These signals and the forces, as departures from rest, with exact readings and no limit on the forces."""
        signals = {name: self._unforced(name) for name in (*names, *self.forces)}
        if controller is None:
            return Trace(self.period, signals)
        n, m = self._plant.order, len(self.forces)
        readings = np.zeros((len(self._states), len(controller.signals)))
        for k, name in enumerate(controller.signals):
            readings[:, k] = self._reading(name)
        loop, by_readings = self._plant.closed(controller)
        fed = readings @ by_readings.T
        forces = _recurrence(loop[:-m], fed[:, :-m]) @ loop[-m:].T + fed[:, -m:]
        spread = self._spread[:, :, : self._known]
        forced = np.hstack([_recurrence(spread[-1, :n, :n], forces @ spread[-1, :n, n:].T), forces])
        return Trace(self.period, {k: x + forced @ (self._plant.outputs[k] @ spread).T for k, x in signals.items()})

    def _roads(self, times: np.ndarray) -> np.ndarray:
        return self._heights(np.maximum(times, 0)).reshape(len(times), -1) + np.zeros(len(self._plant.roads))

    def _unforced(self, name: str) -> np.ndarray:
        if name not in self._passive:
            n, rows = self._plant.order, self._plant.outputs[name] @ self._spread
            self._passive[name] = self._states @ rows[:, :n].T + self._shaking @ rows[:, self._known :].T
        return self._passive[name]

    def _reading(self, name: str) -> np.ndarray:
        if name not in self._readings:
            taken, signal = np.arange(len(self._states)) * self.period - self._plant.delay, describe(name)
            if signal.ahead:
                road = self._plant.roads.index(at_corner("road", signal.corner))
                values = (self._roads(taken + signal.ahead) - self._roads(taken))[:, road]
            else:
                values = np.interp(taken, self._times, np.r_[0, self._unforced(name)[:, 1:].ravel()])
            self._readings[name] = values
        return self._readings[name]


def _recurrence(transition: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """x[k + 1] = transition x[k] + inputs[k] from zero. Stretches are stepped side by side, and then joined."""
    count, size, length = len(inputs), len(transition), math.isqrt(len(inputs)) + 1
    fed = np.pad(inputs, ((0, -count % length), (0, 0))).reshape(-1, length, size).swapaxes(0, 1)
    ends, states, leap = np.zeros(fed.shape[1:]), np.zeros(fed.shape), np.linalg.matrix_power(transition, length)
    for rows in fed:
        ends = ends @ transition.T + rows
    for k in range(1, len(ends)):
        states[0, k] = leap @ states[0, k - 1] + ends[k - 1]
    for k in range(1, length):
        states[k] = states[k - 1] @ transition.T + fed[k - 1]
    return states.swapaxes(0, 1).reshape(-1, size)[:count]
