"""The linear-quadratic designs: `lqr`, `preview` and `lqg`. They differ in what they know of the state."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant
from pycosim.errors import InputError
from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.ports import STATES, describe, road_ahead, scale_of

MAX_AHEAD = 1000  # Periods. Each is a signal.
#: In N. A filter that trusts the model fully costs a little less on a linear car, and has almost no gain margin.
FORCE_ERROR = 50.0
_CHEAPEST = 1e-4  # The least price of a pattern of forces, over that of the dearest.
_DRIFT_POLE = 1.0  # In rad/s, well below the body's mode.
_FORGETTING = 0.3  # In 1/s. The rate at which `lqr` comes to take the road's present height for level.

#: The periods for which the road is seen in advance: from all wheels, or from each.
Ahead = int | np.ndarray


def regulator(plant: SampledPlant, weights: Mapping[str, float], ahead: Ahead = 0) -> tuple[np.ndarray, ...]:
    """K and G of u = -K z - sum of G[k] w[k], for the roads' noise w[k] k periods from now, and the curvature in u.

    They minimise z'Qz + 2 z'Nu + u'Ru. The cross term N comes from the acceleration.
    """
    a, b, cost, step = plant.a, plant.b, plant.cost(weights), np.hstack([plant.a, plant.b])
    z, u, w = slice(plant.size), slice(plant.size, step.shape[1]), slice(step.shape[1], None)
    # A late force costs nothing at once. Counting each period's cost a delay early gives it a positive R.
    early, form = np.zeros_like(a), cost[: w.start, : w.start]
    for _ in range(plant.lag):
        early, form = early + form[z, z], step.T @ form[z, z] @ step
    # Forces that only twist the body move none of it. If nothing else prices them, they would grow without bound.
    prices, directions = np.linalg.eigh(form[u, u])
    surcharge = directions * np.maximum(_CHEAPEST * prices[-1] - prices, 0) @ directions.T
    inverse = np.linalg.pinv(form[u, u] + surcharge)
    cross = inverse @ form[u, z]
    complaint = "No LQR stabilises this vehicle with these weights. Check that its force acts, and weight the force."
    if np.linalg.matrix_rank(inverse) < len(inverse):
        raise InputError(complaint)
    riccati = early + _riccati(a - b @ cross, b @ inverse @ b.T, form[z, z] - form[z, u] @ cross, complaint)
    curvature = cost[u, u] + surcharge + b.T @ riccati @ b
    gain = np.linalg.solve(curvature, b.T @ riccati @ a + cost[u, z])
    # `slope` is how one period's w tilts the cost to go. It is carried back through the closed loop.
    slope, direct, pulls = riccati @ plant.e, cost[:, w], np.zeros((np.max(ahead), *cost[u, w].shape))
    for k in range(len(pulls)):
        pulls[k] = b.T @ slope + direct[u]
        slope, direct = a.T @ slope + direct[z] - gain.T @ pulls[k], 0 * direct
    return gain, np.linalg.solve(curvature, pulls) * (np.arange(len(pulls))[:, None, None] < ahead), curvature


def lqr(plant: SampledPlant, weights: Mapping[str, float], ahead: Ahead = 0) -> LinearController:
    """The optimum for one who reads the deflections and velocities, and the road up to `ahead` periods in advance."""
    return on_true_states(plant, *regulator(plant, weights, ahead)[:2])


def on_true_states(plant: SampledPlant, gain: np.ndarray, feedforward: np.ndarray) -> LinearController:
    """-K z - sum of G[k] w[k], from readings of the deflections, the velocities and the road ahead.

    What these do not show, such as an actuator's lag, the road between the axles or the car's height, is carried
    forward with the model. The height is slowly forgotten, so that the car follows a hill and does not fight it.
    """
    gain, ahead = gain.copy(), len(feedforward)
    road = plant.heights.start
    padded = np.pad(feedforward, ((1, 1), (0, 0), (0, 0)))
    by_height = (padded[:-1] - plant.a[road, road] * padded[1:]) / (plant.e[road, 0] if ahead else 1)
    gain[:, plant.heights] += by_height.sum(axis=0)
    corners = [describe(name).corner for name in plant.roads]
    points = {
        road_ahead(k * plant.period, corner): by_height[k, :, j]
        for k in range(1, ahead + 1)
        for j, corner in enumerate(corners)
        if by_height[k, :, j].any()
    }
    return _assembled(plant, gain, *_observer(plant), points)


@functools.lru_cache(maxsize=4)
def _observer(plant: SampledPlant) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray]:
    """The readings are believed. A filter says what each surprise in them tells of the other states."""
    signals, n = plant.of(*STATES, "pitchRate", "rollRate"), plant.order
    measured = plant.sensing(signals)[:, :n]
    seen = _correction(plant, {name: 1e-3 * scale_of(name) for name in signals}, 1e-4, FORCE_ERROR, 0.0)[:n]
    seen += np.linalg.pinv(measured, rcond=1e-8) @ (np.eye(len(signals)) - measured @ seen)
    hidden, past = linalg.null_space(measured, rcond=1e-8), np.eye(plant.size - n)
    predicted = hidden.T @ (np.eye(n) - seen @ measured)
    predicted[:, plant.heights] += math.expm1(-_FORGETTING * plant.period) * np.linalg.pinv(hidden[plant.heights], 1e-8)
    by_prediction, predicted = linalg.block_diag(hidden, past), linalg.block_diag(predicted, past)
    return signals, np.pad(seen, ((0, len(past)), (0, 0))), by_prediction, predicted


def with_drift(model: LinearModel) -> LinearModel:
    """With new first states: a slow error in each force, such as an uneven damper or a wrong stiffness makes."""
    forces = [k for k, name in enumerate(model.inputs) if describe(name).kind == "force"]
    felt = model.d[:, forces] * [[name not in model.inputs] for name in model.outputs]
    m = len(forces)
    a = linalg.block_diag(-_DRIFT_POLE * np.eye(m), model.a)
    a[m:, :m] = model.b[:, forces]
    return replace(model, a=a, b=np.pad(model.b, ((m, 0), (0, 0))), c=np.hstack([felt, model.c]))


def lqg(
    plant: SampledPlant,
    weights: Mapping[str, float],
    noise: Mapping[str, float],
    intensity: float,
    disturbance: float,
    drift: float,
) -> LinearController:
    """The LQR's gain on a Kalman filter's estimate. `noise` gives each sensor's standard deviation.

    The filter expects roads whose w has this intensity, and two errors in each force: a white one of RMS
    `disturbance`, and a slow one of RMS `drift`. The plant's model must come from `with_drift`.
    """
    signals, unit = list(noise), np.eye(plant.size)
    correction = _correction(plant, noise, intensity, disturbance, drift)
    trusted = unit - correction @ plant.sensing(signals)
    return _assembled(plant, regulator(plant, weights)[0], signals, correction, trusted, unit, {})


def _correction(
    plant: SampledPlant, noise: Mapping[str, float], intensity: float, disturbance: float, drift: float
) -> np.ndarray:
    """The Kalman filter's change in z for a surprise in each reading. The forces are known, so only x changes."""
    n, m, levels = plant.order, len(plant.forces), np.array([*noise.values()])
    a, c = plant.a[:n, :n], plant.sensing(list(noise))[:, :n] / levels[:, None]
    push = disturbance * np.hstack([plant.a[:n, n:], plant.b[:n]]).reshape(n, -1, m).sum(axis=1)
    shaking = intensity * plant.noise[:n, :n] + push @ push.T
    shaking[:m, :m] += drift**2 * (np.eye(m) - a[:m, :m] ** 2)
    error = _riccati(a.T, c.T @ c, shaking, f"No Kalman filter follows the vehicle from {', '.join(noise)}.")
    correction = np.linalg.solve(c @ error @ c.T + np.eye(len(c)), c @ error).T / levels
    return np.pad(correction, ((0, plant.size - n), (0, 0)))


def _riccati(a: np.ndarray, g: np.ndarray, q: np.ndarray, complaint: str) -> np.ndarray:
    """The stabilising solution of P = q + a' P (I + g P)^-1 a, by doubling the horizon.

    SciPy's solver gives up on the very slow modes and very exact sensors that occur here.
    """
    unit = np.eye(len(a))
    with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
        for _ in range(48):
            step, spread = np.hsplit(np.linalg.solve(unit + g @ q, np.hstack([a, g])), 2)
            a, g, q = a @ step, g + a @ spread @ a.T, q + a.T @ q @ step
            if np.abs(a).max() < 1e-16:
                return (q + q.T) / 2
    raise InputError(complaint)


def _assembled(
    plant: SampledPlant,
    gain: np.ndarray,
    signals: Sequence[str],
    by_readings: np.ndarray,
    by_prediction: np.ndarray,
    predicted: np.ndarray,
    feedforward: Mapping[str, np.ndarray],
) -> LinearController:
    """u = -gain z, where z is estimated from the readings and from a prediction of `predicted` z.

    The memory is that prediction as it would be with no force. The forces that were really sent are read, and added.
    """
    results = np.vstack([-gain, predicted @ plant.a])
    reading, memory = results @ by_readings, results @ by_prediction
    used = memory.any(axis=0) & (predicted @ plant.a).any(axis=1)
    rows = np.r_[np.ones(len(gain), bool), used]
    inputs = dict(zip(signals, reading.T, strict=True))
    inputs |= dict(zip(plant.forces, (memory @ predicted @ plant.b).T, strict=True))
    inputs |= {name: np.r_[-gains, np.zeros(len(used))] for name, gains in feedforward.items()}
    matrix = np.column_stack([*inputs.values(), memory[:, used]])[rows]
    # A pressure or a tire load is not zero at rest.
    offset = -reading[rows] @ [plant.rest[name] for name in signals]
    return LinearController(plant.period, tuple(inputs), matrix, plant.forces, offset)
