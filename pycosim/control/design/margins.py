"""How far a linear controller's loop is from instability, with the loop cut at the actuator."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant, is_stable


@dataclass(frozen=True)
class Margins:
    """None stands for no bound. An unstable loop has no margins."""

    stable: bool
    gain_up: float | None = None  # The force may be multiplied by up to this,
    gain_down: float | None = None  # and down to this.
    phase: float | None = None  # In degrees.
    delay: float | None = None  # In seconds, beyond the delay that the loop has already.
    sensitivity: float | None = None  # The peak of 1 / |1 + L|. Up to 2 is robust.


def margins(plant: SampledPlant, controller: LinearController) -> Margins:
    if not is_stable(plant.closed(controller)[0][:-1]):
        return Margins(stable=False)
    frequency = np.geomspace(0.01, math.pi / plant.period, 4000)
    loop = _loop_gain(plant, controller, np.exp(1j * frequency * plant.period))

    # At the Nyquist frequency the loop gain is real, and at the lowest frequency nearly so.
    real = np.r_[_at_zeros(loop.imag, loop.real), loop.real[[0, -1]]]
    factors = -1 / real[real < -1e-6]
    excess = np.abs(loop) - 1
    lags = np.angle(-_at_zeros(excess, loop))
    return Margins(
        stable=True,
        gain_up=min(factors[factors > 1].tolist(), default=None),
        gain_down=max(factors[factors < 1].tolist(), default=None),
        phase=min(np.degrees(np.abs(lags)).tolist(), default=None),
        delay=min((lags % (2 * math.pi) / _at_zeros(excess, frequency)).tolist(), default=None),
        sensitivity=float(1 / np.abs(1 + loop).min()),
    )


def _loop_gain(plant: SampledPlant, controller: LinearController, z: np.ndarray) -> np.ndarray:
    """L = -command / force. A controller that reads `force` reads its own command, which the cut leaves whole."""
    size, count, first = plant.size, len(controller.signals), len(controller.commands)
    law, own = controller.matrix, np.array([name == "force" for name in controller.signals], bool)
    readings = (
        _resolvent(plant.transition[:, :size], plant.transition[:, size], z) @ plant.sensing(controller.signals).T
    )
    gains = law[0, :count] + _resolvent(law[first:, count:].T, law[0, count:], z) @ law[first:, :count]
    paths = gains * readings
    return -paths[:, ~own].sum(axis=1) / (1 - paths[:, own].sum(axis=1))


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
    """`values` wherever `sign` crosses zero."""
    k = np.flatnonzero(sign[:-1] * sign[1:] < 0)
    return values[k] + (values[k + 1] - values[k]) * sign[k] / (sign[k] - sign[k + 1])
