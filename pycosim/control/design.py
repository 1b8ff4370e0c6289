"""Controllers designed on the FMU's own linearisation, with the force held and the cost integrated over each period."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.errors import InputError
from pycosim.fmi.linearize import LinearModel
from pycosim.vehicles.signals import MOTION

# In 1/s. It lets a conserved quantity, such as the air in a spring, count as stable.
_LEAK = 1e-4


@dataclass(frozen=True)
class SampledPlant:
    """A vehicle on a random road at the control instants. The state x is the vehicle's, then the road's height.

    With z = [x, force]: the next x is `transition` z plus noise of covariance `noise`, a period costs z' `cost` z plus
    what no controller can change, and each signal is its row of `outputs` times z.
    """

    period: float
    transition: np.ndarray
    noise: np.ndarray
    cost: np.ndarray
    outputs: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, model: LinearModel, period: float, weights: Mapping[str, float], road_pole: float) -> "SampledPlant":
        """The road is white noise through a first-order filter, whose pole is given in rad/s."""
        size = len(model.a)
        feeds = {"force": (0, 1, 0), "road": (1, 0, 0), "roadVelocity": (-road_pole, 0, 1)}
        by_road_force_noise = np.array([feeds[name] for name in model.inputs], float)
        driven = model.b @ by_road_force_noise
        a = np.zeros((size + 2, size + 2))
        a[:size] = np.hstack([model.a - _LEAK * np.eye(size), driven[:, :2]])
        a[size, size] = -road_pole
        rows = dict(zip(model.outputs, np.hstack([model.c, model.d @ by_road_force_noise[:, :2]]), strict=True))
        rate = np.add.reduce([weight * np.outer(rows[name], rows[name]) for name, weight in weights.items()])
        shaking = np.r_[driven[:, 2], 1]
        noise = _gramian(a[:-1, :-1].T, np.outer(shaking, shaking), period)
        return cls(period, linalg.expm(a * period)[:-1], noise, _gramian(a, rate, period) / period, rows)

    def stationary_cost(self, gain: np.ndarray) -> float:
        """What force = -gain . x costs in the long run, less the part that no controller changes."""
        closure = np.vstack([np.eye(len(gain)), -gain])
        loop = self.transition @ closure
        if np.abs(np.linalg.eigvals(loop)).max() >= 1:
            return math.inf
        covariance = linalg.solve_discrete_lyapunov(loop, self.noise, method="bilinear")
        return float(np.sum(covariance * (closure.T @ self.cost @ closure)))


def _gramian(a: np.ndarray, weight: np.ndarray, period: float) -> np.ndarray:
    """The integral of exp(a't) weight exp(at). Van Loan's method overflows on a stiff model, so this doubles up."""
    size, doublings = len(a), max(0, math.ceil(math.log2(np.abs(np.linalg.eigvals(a)).max() * period + 1e-9)))
    scale = np.abs(weight).max() or 1
    block = linalg.expm(np.block([[-a.T, weight / scale], [np.zeros_like(a), a]]) * period / 2**doublings)
    step = block[size:, size:]
    total = step.T @ block[:size, size:]
    for _ in range(doublings):
        total, step = total + step.T @ total @ step, step @ step
    return scale * (total + total.T) / 2


def skyhook(plant: SampledPlant) -> LinearController:
    """force = -c bodyVelocity, with the c that costs least."""
    row = plant.outputs["bodyVelocity"][:-1]
    candidates = np.r_[0, np.geomspace(1, 1e7, 36)]
    for _ in range(5):
        best = int(np.argmin([plant.stationary_cost(damping * row) for damping in candidates]))
        damping = candidates[best]
        candidates = np.linspace(candidates[max(best - 1, 0)], candidates[min(best + 1, len(candidates) - 1)], 11)
    return LinearController.feedback(plant.period, ["bodyVelocity"], [damping])


def lqr(plant: SampledPlant) -> LinearController:
    """force = -K x, minimising x'Qx + 2 x'N force + R force^2. The cross term N comes from the acceleration.

    The state is read from the positions and velocities. What these do not show, such as a seat's motion or an
    actuator's lag, is carried forward with the model.
    """
    a, b = plant.transition[:, :-1], plant.transition[:, -1:]
    q, cross, r = plant.cost[:-1, :-1], plant.cost[:-1, -1:], plant.cost[-1:, -1:]
    try:
        riccati = linalg.solve_discrete_are(a, b, q, r, s=cross)
        gain = np.linalg.solve(r + b.T @ riccati @ b, b.T @ riccati @ a + cross.T)
    except (ValueError, linalg.LinAlgError) as error:
        raise InputError(
            "No LQR stabilises this vehicle with these weights. Check that its force input acts, and weight the force."
        ) from error

    measured = np.array([plant.outputs[name][:-1] for name in MOTION])
    seen, hidden = np.linalg.pinv(measured, rcond=1e-8), linalg.null_space(measured, rcond=1e-8)
    if not hidden.size:
        return LinearController(plant.period, MOTION, -gain @ seen)
    # The memory is the hidden part as it would be with no force. The force that really acted is read, and added.
    estimate = np.hstack([seen, hidden @ hidden.T @ b, hidden])
    return LinearController(plant.period, (*MOTION, "force"), np.vstack([-gain, hidden.T @ a]) @ estimate)
