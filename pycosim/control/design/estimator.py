"""The motion of the body and the wheels from a few sensors: the filter with the least square error in stirred rides.

It is fitted to the real car through the real sensors, so it allows for their noise, delay and other faults, and for a
drawn payload. It feeds no estimate back, so it cannot go unstable.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.control.corners import at_the_corner, corner_matrix
from pycosim.control.design.damper_probe import DamperProbe, kept_share, lagged
from pycosim.control.design.stirred_rides import damper_corners, ridge_fit, stirred_rides
from pycosim.networks.builder import Value
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import STATES

_KINDS = (*STATES, "bodyAcceleration")
_TAPS, _AVERAGES = 3, 5
_LONGEST = 1.5  # In seconds, the slowest average's time constant.
_RIDGE = 3e-3  # Exact sensors would otherwise get huge factors that cancel.


class MotionEstimator:
    """An estimate is a weighted sum of each channel's value, its last few values, and its fading averages.

    The channels are the sensors, and for each damper the force that its setting adds to the middle one's. That force
    comes from a first estimate of the damper's velocity, by the sensors alone.
    """

    def __init__(self, setup: CarOnRoad, sensors: Sequence[str], probe: DamperProbe) -> None:
        car, period, self._probe = setup.vehicle, setup.period, probe
        rides, corners = stirred_rides(setup, sensors), damper_corners(car)
        self._sensors, self.signals = tuple(sensors), (*sensors, *corners)
        self._rests = np.array([car.rest[name] if car.ports[name].rest is None else 0.0 for name in sensors])
        self._kept = kept_share(probe.lag, period)
        self._histories = [_history_matrix(len(names), period) for names in (sensors, corners)]
        self.memory_size = sum(map(len, self._histories)) + len(corners)
        periods = math.ceil(1 + probe.lag / period)
        #: The furthest that it looks ahead, in seconds.
        self.reach = periods * period

        self._names, true = corner_matrix(car, _KINDS)[0], rides.true
        sensed = _with_history(np.dstack(list(rides.read.values())) - self._rests, self._histories[0])
        motions = [[at_the_corner(car, true, kind, corner) for kind in STATES[1::2]] for corner in corners.values()]
        velocities = np.dstack([body - wheel for body, wheel in motions])
        self._first = ridge_fit(sensed, velocities, _RIDGE)
        added = [
            (lagged(rides.true[name], probe.lag, period) - 0.5) * (curves[..., -1] - curves[..., 0])
            for name, row in zip(corners, self._first, strict=True)
            for curves in [probe.dampers[name].curves(sensed @ row)]
        ]
        given = np.dstack([sensed, _with_history(np.dstack(added), self._histories[1])])
        now = np.dstack([true[name] for name in self._names])
        wanted = np.dstack([now[:-periods], (now[periods:] - now[:-periods]) / self.reach])
        self._values, self._trends = np.vsplit(ridge_fit(given[:-periods], wanted, _RIDGE), 2)

    def wire(
        self, readings: Mapping[str, Value], memory: Value, ahead: Value | float
    ) -> tuple[dict[str, Value], list[Value]]:
        """The estimates for `ahead` seconds from now, by signal, and the next memory."""
        apply, dampers = memory.builder.apply, self._probe.dampers
        first, second = np.cumsum([len(matrix) for matrix in self._histories])
        present = apply("join", *(readings[name] for name in self._sensors)) - self._rests
        sensed = apply("join", present, memory.take(range(first)))
        commands = apply("join", *(readings[name] for name in dampers)) - 0.5
        settings = self._kept * memory.take(range(second, self.memory_size)) + (1 - self._kept) * commands
        velocities = apply("linear", sensed, self._first)
        curves = [damper.forces(velocities.take([k])) for k, damper in enumerate(dampers.values())]
        last = len(next(iter(dampers.values())).settings) - 1
        spreads = apply("join", *(forces.take([last]) - forces.take([0]) for forces in curves))
        added = apply("join", settings * spreads, memory.take(range(first, second)))
        given = apply("join", sensed, added)
        estimates = apply("linear", given, self._values) + ahead * apply("linear", given, self._trends)
        kept = [apply("linear", *pair) for pair in zip((sensed, added), self._histories, strict=True)]
        return {name: estimates.take([k]) for k, name in enumerate(self._names)}, [*kept, settings]


def _history_matrix(channels: int, period: float) -> np.ndarray:
    """The next history from [values, history]."""
    kept = np.exp(-period / np.geomspace(_TAPS * period, max(_LONGEST, 30 * period), _AVERAGES))
    averages = np.column_stack([1 - kept, np.zeros((_AVERAGES, _TAPS)), np.diag(kept)])
    return np.kron(np.vstack([np.eye(_TAPS, 1 + _TAPS + _AVERAGES), averages]), np.eye(channels))


def _with_history(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    rows = np.pad(values, ((0, 0), (0, 0), (0, len(matrix))))
    for k in range(1, len(rows)):
        rows[k, :, values.shape[2] :] = rows[k - 1] @ matrix.T
    return rows
