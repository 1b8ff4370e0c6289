"""The linearised vehicle on a given road, quickly enough to try a hundred designs."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant
from pycosim.metrics.trace import Trace
from pycosim.vehicles.ports import look_ahead

MOST_STEPS = 50_000
#: The road's height at each time.
Heights = Callable[[np.ndarray], np.ndarray]


class LinearRide:
    """A ride is the passive one, which is worked out once, plus the response to the forces.

    It ends after `MOST_STEPS` periods at the latest.
    """

    def __init__(self, plant: SampledPlant, heights: Heights, duration: float) -> None:
        steps = min(MOST_STEPS, math.ceil(duration / plant.period - 1e-9))
        self.period, self._plant, self._heights = plant.period, plant, heights
        n, pieces = plant.order, min(50, max(2, math.ceil(plant.period / 0.001 - 1e-9)))
        self._times = np.arange(steps * pieces + 1) * plant.period / pieces
        step, road = linalg.expm(plant.flow * plant.period / pieces), heights(self._times)
        road = road - road[0]
        # w is held for each piece of a period, at the value that takes the road through its next sample.
        self._shaking = ((road[1:] - step[n - 1, n - 1] * road[:-1]) / step[n - 1, -1]).reshape(steps, pieces)
        # [x, force, w] at each sample of a period, from x at its start, the force, and each piece's w.
        unit = np.eye(n + 1 + pieces)
        spread = [unit[: n + 2]]
        for k in range(1, pieces + 1):
            spread.append(np.vstack([step[:-1] @ spread[-1], unit[n + min(k + 1, pieces)]]))
        self._spread = np.array(spread)
        self._states = _recurrence(spread[-1][:n, :n], self._shaking @ spread[-1][:n, n + 1 :].T)
        self._passive: dict[str, np.ndarray] = {}
        self._readings: dict[str, np.ndarray] = {}

    def trace(self, controller: LinearController, names: Iterable[str]) -> Trace:
        """These signals, as departures from rest, with exact readings and no limit on the force."""
        n, readings = self._plant.order, np.zeros((len(self._states), len(controller.signals)))
        for k, name in enumerate(controller.signals):
            readings[:, k] = self._reading(name)
        loop, by_readings = self._plant.closed(controller)
        fed = readings @ by_readings.T
        force = _recurrence(loop[:-1], fed[:, :-1]) @ loop[-1] + fed[:, -1]
        end = self._spread[-1, :n]
        forced = np.column_stack([_recurrence(end[:, :n], np.outer(force, end[:, n])), force])
        rows = {name: self._plant.outputs[name] @ self._spread[:, :, : n + 1] for name in {*names, "force"}}
        return Trace(controller.period, {name: self._unforced(name) + forced @ row.T for name, row in rows.items()})

    def _unforced(self, name: str) -> np.ndarray:
        if name not in self._passive:
            n, rows = self._plant.order, self._plant.outputs[name] @ self._spread
            self._passive[name] = self._states @ rows[:, :n].T + self._shaking @ rows[:, n + 1 :].T
        return self._passive[name]

    def _reading(self, name: str) -> np.ndarray:
        if name not in self._readings:
            taken = np.arange(len(self._states)) * self._plant.period - self._plant.delay
            if lead := look_ahead(name):
                values = self._heights(np.maximum(taken + lead, 0)) - self._heights(np.maximum(taken, 0))
            else:
                values = np.interp(taken, self._times, np.r_[0, self._unforced(name)[:, 1:].ravel()])
            self._readings[name] = values
        return self._readings[name]


def _recurrence(transition: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """x[k + 1] = transition x[k] + inputs[k] from zero, by doubling the reach of each sum instead of stepping."""
    states, reach = np.vstack([np.zeros(len(transition)), inputs[:-1]]), 1
    while reach < len(states) and np.abs(transition).max() > 1e-20:
        states[reach:] += states[:-reach] @ transition.T
        transition, reach = transition @ transition, 2 * reach
    return states
