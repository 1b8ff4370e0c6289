"""The linear-quadratic designs: `lqr`, `preview` and `lqg`. They differ in what they know of the state."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant
from pycosim.errors import InputError
from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.ports import MOTION, road_ahead

MAX_AHEAD = 1000  # Periods. Each is a signal.
_DRIFT_POLE = 1.0  # In rad/s, well below the body's mode.


def regulator(plant: SampledPlant, weights: Mapping[str, float], ahead: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """K and G of force = -K z - G w, where w holds the road's noise in each of the next periods.

    They minimise z'Qz + 2 z'N force + R force^2. The cross term N comes from the acceleration.
    """
    n, cost = plant.size, plant.cost(weights)
    a, b, shaking = plant.transition[:, :n], plant.transition[:, n], plant.transition[:, -1]
    # A late force costs nothing at once. Counting each period's cost a delay early gives it a positive R.
    early, form, step = np.zeros((n, n)), cost[:-1, :-1], plant.transition[:, :-1]
    for _ in range(n - plant.order - 1):
        early, form = early + form[:n, :n], step.T @ form[:n, :n] @ step
    with np.errstate(all="ignore"):
        cross = form[n, :n] / form[n, n]
        riccati = early + _riccati(
            a - np.outer(b, cross),
            np.outer(b, b) / form[n, n],
            form[:n, :n] - np.outer(form[:n, n], cross),
            "No LQR stabilises this vehicle with these weights. Check that its force input acts, and weight the force.",
        )
    curvature = cost[n, n] + b @ riccati @ b
    gain = (b @ riccati @ a + cost[n, :n]) / curvature
    # `slope` is how one period's w tilts the cost to go. It is carried back through the closed loop.
    slope, direct, feedforward = riccati @ shaking, cost[:, -1], np.zeros(ahead)
    for k in range(ahead):
        feedforward[k] = (b @ slope + direct[n]) / curvature
        slope, direct = slope @ a + direct[:n] - curvature * feedforward[k] * gain, 0 * direct
    return gain, feedforward


def lqr(plant: SampledPlant, weights: Mapping[str, float], ahead: int = 0) -> LinearController:
    """The optimum for one who reads the positions and velocities, and the road up to `ahead` periods in advance.

    What these do not show, such as a seat's motion or an actuator's lag, is carried forward with the model.
    """
    gain, feedforward = regulator(plant, weights, ahead)
    road = plant.order - 1
    decay, rise = plant.transition[road, [road, -1]]
    by_height = (np.r_[0, feedforward] - decay * np.r_[feedforward, 0]) / rise
    gain[road] += by_height.sum()

    measured, past = plant.sensing(MOTION)[:, : plant.order], plant.size - plant.order
    seen = np.pad(np.linalg.pinv(measured, rcond=1e-8), ((0, past), (0, 0)))
    hidden = linalg.block_diag(linalg.null_space(measured, rcond=1e-8), np.eye(past))
    points = [road_ahead(k * plant.period) for k in range(1, ahead + 1)]
    return _assembled(plant, gain, MOTION, seen, hidden, hidden.T, dict(zip(points, by_height[1:], strict=True)))


def with_drift(model: LinearModel) -> LinearModel:
    """With a new first state: a slow error in the force, such as an uneven damper or a wrong stiffness makes."""
    k = model.inputs.index("force")
    a, felt = linalg.block_diag(-_DRIFT_POLE, model.a), model.d[:, k] * (np.array(model.outputs) != "force")
    a[1:, 0] = model.b[:, k]
    return replace(model, a=a, b=np.pad(model.b, ((1, 0), (0, 0))), c=np.column_stack([felt, model.c]))


def lqg(
    plant: SampledPlant,
    weights: Mapping[str, float],
    noise: Mapping[str, float],
    intensity: float,
    disturbance: float,
    drift: float,
) -> LinearController:
    """The LQR's gain on a Kalman filter's estimate. `noise` gives each sensor's standard deviation.

    The filter expects a road whose w has this intensity, and two errors in the force: a white one of RMS
    `disturbance`, and a slow one of RMS `drift`. The plant's model must come from `with_drift`.
    """
    n, signals = plant.order, list(noise)
    # The forces are known, so only x is estimated.
    a, c = plant.transition[:n, :n], plant.sensing(signals)[:, :n] / np.array([*noise.values()])[:, None]
    push = disturbance * plant.transition[:n, n:-1].sum(axis=1)
    shaking = intensity * plant.noise[:n, :n] + np.outer(push, push)
    shaking[0, 0] += drift**2 * (1 - a[0, 0] ** 2)
    error = _riccati(a.T, c.T @ c, shaking, f"No Kalman filter follows the vehicle from {', '.join(signals)}.")
    correction = np.linalg.solve(c @ error @ c.T + np.eye(len(c)), c @ error).T / [*noise.values()]
    correction, unit = np.pad(correction, ((0, plant.size - n), (0, 0))), np.eye(plant.size)
    trusted = unit - correction @ plant.sensing(signals)
    return _assembled(plant, regulator(plant, weights)[0], signals, correction, trusted, unit, {})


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
    feedforward: Mapping[str, float],
) -> LinearController:
    """force = -gain . z, where z is estimated from the readings and from a prediction of `predicted` z.

    The memory is that prediction as it would be with no force. The force that was really sent is read, and added.
    """
    a, b = plant.transition[:, : plant.size], plant.transition[:, plant.size]
    results = np.vstack([-gain, predicted @ a])
    reading, memory = results @ by_readings, results @ by_prediction
    used = memory.any(axis=0) & (predicted @ a).any(axis=1)
    inputs = dict(zip(signals, reading.T, strict=True)) | {"force": memory @ predicted @ b}
    inputs |= {name: -value * np.eye(len(results))[0] for name, value in feedforward.items()}
    rows = np.r_[True, used]
    if not inputs["force"][rows].any():
        del inputs["force"]
    matrix = np.column_stack([*inputs.values(), memory[:, used]])[rows]
    # A pressure or a tire load is not zero at rest.
    offset = -reading[rows] @ [plant.rest[name] for name in signals]
    return LinearController(plant.period, tuple(inputs), matrix, offset=offset)
