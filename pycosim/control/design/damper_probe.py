"""A car's adjustable dampers as its own motion shows them: force against velocity at each setting, and the lag."""

import contextlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg

from pycosim.control.corners import at_the_corner
from pycosim.control.cost import default_weights
from pycosim.control.design.stirred_rides import damper_corners, ridge_fit, stirred_rides
from pycosim.networks.builder import Value
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import MOTIONS, STATES

_SETTINGS = 5
_KNOTS = (0.25, 0.55, 0.85)  # Quantiles of the speed.
_LAGS = (0.0, 0.003, 0.006, 0.009, 0.012, 0.016, 0.02, 0.03, 0.045, 0.07, 0.1)
_RIDGE = 1e-4
_LEAST_SPREAD = 0.03  # Of the rates, over the firmest.


@dataclass(frozen=True)
class ProbedDamper:
    """At the wheel, with any friction beside it. Velocity and force are positive in rebound."""

    settings: np.ndarray  # Evenly spaced, from the softest command to the firmest.
    knots: np.ndarray  # The velocities between the straight pieces of a curve. Zero is one.
    slopes: np.ndarray  # By setting and piece.
    rates: np.ndarray  # By setting, that of the linear damper which is nearest.

    def forces(self, velocity: Value) -> Value:
        """One for each setting."""
        lows, highs, nearest = _pieces(self.knots)
        return velocity.builder.apply("linear", velocity.clip(lows, highs) - nearest, self.slopes)

    def curves(self, velocity: np.ndarray) -> np.ndarray:
        """The same for an array, along a new last axis."""
        return _covered(velocity, self.knots) @ self.slopes.T

    def force(self, velocity: Value, setting: Value) -> Value:
        shares = self.forces(velocity) * _shares(setting, self.settings)
        return velocity.builder.apply("linear", shares, np.ones((1, len(self.settings))))

    def nearest_setting(self, velocity: Value, force: Value) -> Value:
        builder, side, count = velocity.builder, np.sign(velocity), len(self.settings) - 1
        sizes = self.forces(velocity) * side
        below, above = sizes.take(range(count)), sizes.take(range(1, count + 1))
        shares = ((force * side - below) / np.maximum(above - below, 1e-6)).clip(0.0, 1.0)
        return builder.apply("linear", shares, np.diff(self.settings)[None], self.settings[:1])


class DamperProbe:
    """The body's acceleration in stirred rides, explained by the springs and by each damper's velocity and setting.

    Forces are in N if the car has the parameter `bodyMass`, and otherwise per kg of its body.
    """

    def __init__(self, setup: CarOnRoad) -> None:
        car, self._period = setup.vehicle, setup.period
        corners, true = damper_corners(car), stirred_rides(replace(setup, ranges={})).true
        masses = [name for name in ("bodyMass", "payloadMass") if name in car.fmu.variables]
        self.mass = sum(car.values.get(name, car.fmu.variables[name].start or 0.0) for name in masses) or 1.0
        self._commands = {name: true[name] for name in corners}
        self._states = {
            name: np.stack([at_the_corner(car, true, kind, corner) for kind in STATES], axis=-1)
            for name, corner in corners.items()
        }
        velocities = {name: states[..., 1] - states[..., 3] for name, states in self._states.items()}
        speeds = np.quantile(np.abs(list(velocities.values())), _KNOTS)
        knots, settings = (
            np.r_[-speeds[::-1], 0, speeds],
            {n: np.linspace(*setup.limits[n], _SETTINGS) for n in corners},
        )
        covered = {name: _covered(velocity, knots) for name, velocity in velocities.items()}
        springs = [true[name] - true[name][0].mean() for name in car.ports.of("pressure")]
        springs += [true[name] ** power for name in car.ports.of("travel") for power in (0, 1, 2, 3)]
        springs += [true[name] for name in car.ports.of("stopForce")]
        pull = -self.mass * true["bodyAcceleration"]

        def fit(lag: float, count: int) -> tuple[float, np.ndarray]:
            every = slice(None, None, (_SETTINGS - 1) // (count - 1))
            parts = [
                _shares(lagged(true[name], lag, setup.period)[..., None], settings[name][every])[..., None]
                * covered[name][..., None, :]
                for name in corners
            ]
            given = np.dstack([*(part.reshape(*pull.shape, -1) for part in parts), *springs])
            (factors,) = ridge_fit(given, pull, _RIDGE)
            return float(np.std(given @ factors - pull)), factors[: -len(springs)].reshape(len(corners), count, -1)

        #: The time constant with which the setting follows the command.
        self.lag = min(_LAGS, key=lambda lag: fit(lag, 2)[0])
        self.dampers: dict[str, ProbedDamper] = {}
        for name, slopes in zip(corners, fit(self.lag, _SETTINGS)[1], strict=True):
            velocity = velocities[name].ravel()
            rates = slopes @ (velocity @ covered[name].reshape(len(velocity), -1)) / max(1e-30, velocity @ velocity)
            order = slice(None, None, 1 if rates[0] <= rates[-1] else -1)
            self.dampers[name] = ProbedDamper(settings[name][order].copy(), knots, slopes[order].copy(), rates[order])

        forces = [self._force(name, velocity) for name, velocity in velocities.items()]
        weights = default_weights(car.ports)
        felt = [true[name] * weights[name] ** 0.5 for *_, name in MOTIONS.values() if name in weights]
        given = np.dstack([*forces, *springs])
        effects = ridge_fit(given, np.dstack(felt), _RIDGE)[:, : len(forces)]
        overlaps = effects.T @ effects
        shares = (overlaps / np.maximum(overlaps.diagonal(), 1e-30)[:, None]).ravel().tolist()
        #: For two dampers, the force of the first that shakes the body most nearly as a unit force of the second does.
        self.substitutes = dict(zip(itertools.product(corners, corners), shares, strict=True))

    @property
    def is_adjustable(self) -> bool:
        return any(np.ptp(one.rates) > _LEAST_SPREAD * np.abs(one.rates).max() for one in self.dampers.values())

    def _force(self, name: str, velocity: np.ndarray) -> np.ndarray:
        """What a damper gave in the stirred rides."""
        damper, setting = self.dampers[name], lagged(self._commands[name], self.lag, self._period)
        return (damper.curves(velocity) * _shares(setting[..., None], damper.settings)).sum(axis=-1)

    def regulator(self, weights: Mapping[str, float], effort: float) -> np.ndarray:
        """The LQR's K of force = -K `STATES` for a corner, where that force stands in for the whole damper's.

        `weights` are by kind. A departure from the middle setting's force costs `effort` times as much as the
        acceleration that it would give the body. The corner's linear model is fitted to the stirred rides.
        """
        middle, given, wanted = _SETTINGS // 2, [], []
        for name, damper in self.dampers.items():
            states, setting = self._states[name], lagged(self._commands[name], self.lag, self._period)
            velocity = states[..., 1] - states[..., 3]
            curves = damper.curves((velocity[1:] + velocity[:-1]) / 2)
            extra = (curves * _shares(setting[1:, :, None], damper.settings)).sum(axis=-1) - curves[..., middle]
            given.append(np.dstack([states[:-1], extra]))
            wanted.append(states[1:])
        step = ridge_fit(np.array(given), np.array(wanted), _RIDGE)
        acceleration = (step[1] - np.eye(5)[1]) / self._period
        cost = np.diag([*(weights.get(kind, 0.0) for kind in STATES), effort * acceleration[4] ** 2])
        cost += weights.get("bodyAcceleration", 0.0) * np.outer(acceleration, acceleration)
        a, b, gain = step[:, :4], step[:, 4:], np.zeros(4)
        with contextlib.suppress(ValueError):  # The search then starts from the middle setting.
            riccati = linalg.solve_discrete_are(a, b, cost[:4, :4], cost[4:, 4:], s=cost[:4, 4:])
            (gain,) = np.linalg.solve(cost[4:, 4:] + b.T @ riccati @ b, b.T @ riccati @ a + cost[4:, :4])
        return np.mean([damper.rates[middle] for damper in self.dampers.values()]) * np.array([0, 1, 0, -1]) - gain


def kept_share(lag: float, period: float) -> float:
    """How much of a first-order lag's value is left after a period."""
    return math.exp(-period / lag) if lag else 0.0


def lagged(commands: np.ndarray, lag: float, period: float) -> np.ndarray:
    """The setting at the end of each period, from the middle of the range."""
    kept, settings, setting = kept_share(lag, period), np.empty_like(commands), 0.5
    for k, command in enumerate(commands):
        settings[k] = setting = kept * setting + (1 - kept) * command
    return settings


def _pieces(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each piece starts and ends, and its point nearest to rest."""
    lows, highs = np.r_[-1e9, knots], np.r_[knots, 1e9]
    return lows, highs, np.clip(0, lows, highs)


def _covered(velocity: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """How much of each piece lies between rest and the velocity."""
    lows, highs, nearest = _pieces(knots)
    return np.clip(velocity[..., None], lows, highs) - nearest


def _shares(setting: Any, settings: np.ndarray) -> Any:
    """The part that each of evenly spaced settings has in those between them."""
    return np.maximum(0.0, 1 - np.abs((setting - settings) / (settings[1] - settings[0])))
