"""A vehicle's modes of vibration, and their names."""

import math
from dataclasses import dataclass

import numpy as np

from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.ports import describe

_NAMES = {
    "bodyVelocity": "body bounce",
    "pitchRate": "body pitch",
    "rollRate": "body roll",
    "wheelVelocity": "wheel hop",
}
_LEAST_SHARE = 0.1  # That a motion must have for a mode to bear its name. All the velocities together have a half.
_SLOWEST = 0.01  # In rad/s. Rounding splits a double root into a pair that turns more slowly than this.


@dataclass(frozen=True)
class Mode:
    """Of the poles s and its conjugate: the frequency is |s| / 2 pi, in Hz, and the damping ratio is -Re s / |s|."""

    name: str
    frequency: float
    damping: float


def modes(model: LinearModel) -> list[Mode]:
    """Those that oscillate, by rising frequency. Several of one name are numbered.

    Each velocity of the body or a wheel names one mode, so that their participation factors add up to the most. For
    light damping those go as the shares of kinetic energy, yet they need no masses, and no units of the states.
    """
    from scipy.optimize import linear_sum_assignment

    poles, shapes = np.linalg.eig(model.a)
    rising = sorted(np.flatnonzero(poles.imag > _SLOWEST), key=lambda k: abs(poles[k]))
    velocities = {k: _NAMES[kind] for k, name in enumerate(model.outputs) if (kind := describe(name).kind) in _NAMES}
    sensing, motions = model.c[list(velocities)], list(velocities.values())
    factors = np.abs((sensing @ shapes).T * (np.linalg.pinv(shapes) @ np.linalg.pinv(sensing)))[rising]
    # A car's wheels hop together, so each wheel counts with the share of them all.
    shares = factors @ np.equal.outer(motions, motions)
    names = ["other"] * len(rising)
    for mode, motion in zip(*linear_sum_assignment(shares, maximize=True), strict=True):
        if shares[mode, motion] > _LEAST_SHARE:
            names[mode] = motions[motion]
    numbered = [
        f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name for k, name in enumerate(names)
    ]
    return [
        Mode(name, abs(s) / math.tau, -s.real / abs(s))
        for name, s in zip(numbered, poles[rising].tolist(), strict=True)
    ]
