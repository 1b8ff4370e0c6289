"""How far a linear controller's loop is from instability, with the loop cut at one actuator at a time."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant


@dataclass(frozen=True)
class Margins:
    """How far a linear controller's loop is from instability: in gain, in `phase` and in `delay`.

    None stands for no bound. A loop that is not `stable` has no margins.
    """

    stable: bool
    gain_up: float | None = None  # The force may be multiplied by up to this,
    gain_down: float | None = None  # and down to this.
    phase: float | None = None  # In degrees.
    delay: float | None = None  # In seconds, beyond the delay that the loop has already.
    sensitivity: float | None = None  # The peak of 1 / |1 + L|. Up to 2 is robust.


def margins(plant: SampledPlant, controller: LinearController) -> Margins:
    """With several actuators, the least of each margin."""
    if not plant.is_stable(controller):
        return Margins(stable=False)
    frequency = np.geomspace(0.01, math.pi / plant.period, 4000)
    loops = _loop_gains(plant, controller, np.exp(1j * frequency * plant.period))

    # At the Nyquist frequency the loop gain is real, and at the lowest frequency nearly so.
    real = np.r_[_at_zeros(loops.imag, loops.real), loops.real[0], loops.real[-1]]
    factors = -1 / real[real < -1e-6]
    excess = np.abs(loops) - 1
    lags = np.angle(-_at_zeros(excess, loops))
    crossovers = _at_zeros(excess, np.broadcast_to(frequency[:, None], loops.shape))
    return Margins(
        stable=True,
        gain_up=min(factors[factors > 1].tolist(), default=None),
        gain_down=max(factors[factors < 1].tolist(), default=None),
        phase=min(np.degrees(np.abs(lags)).tolist(), default=None),
        delay=min((lags % (2 * math.pi) / crossovers).tolist(), default=None),
        sensitivity=float(1 / np.abs(1 + loops).min()),
    )


def _loop_gains(plant: SampledPlant, controller: LinearController, z: np.ndarray) -> np.ndarray:
    """L = -command / force, with a column for each actuator while the others' loops are closed.

    A controller that reads a force reads its own command, which the cut leaves whole.
    """
    count, first, law = len(controller.signals), len(controller.commands), controller.matrix
    sensing, unit = plant.sensing(controller.signals).T, np.eye(len(plant.forces))
    own = np.array([name in plant.forces for name in controller.signals], bool)
    readings = np.stack([_resolvent(plant.a, push, z) @ sensing for push in plant.b.T], axis=2)
    kept = law[first:, count:].T
    gains = np.stack([r[:count] + _resolvent(kept, r[count:], z) @ law[first:, :count] for r in law[: len(unit)]], 1)
    echo, feedback = (gains[:, :, part] @ readings[:, part] for part in (own, ~own))
    sensitivity = np.linalg.solve(unit - echo - feedback, unit - echo)
    return 1 / np.diagonal(sensitivity, axis1=1, axis2=2) - 1


def _resolvent(a: np.ndarray, b: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(zI - a)^-1 b, with a row for each z."""
    rows = np.zeros((len(z), len(a)), complex)
    if not len(a):
        return rows
    balanced, scaling = linalg.matrix_balance(a)
    triangle, basis = linalg.schur(balanced, "complex")
    fed = basis.conj().T @ np.linalg.solve(scaling, b)
    for k in reversed(range(len(a))):
        rows[:, k] = (fed[k] + rows @ triangle[k]) / (z - triangle[k, k])
    return rows @ (scaling @ basis).T


def _at_zeros(sign: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` wherever a column of `sign` crosses zero."""
    crossed = sign[:-1] * sign[1:] < 0
    before, after, low, high = sign[:-1][crossed], sign[1:][crossed], values[:-1][crossed], values[1:][crossed]
    return low + (high - low) * before / (before - after)
