"""A vehicle's modes of vibration, and their names."""

import math
from dataclasses import dataclass

import numpy as np

from pycosim.control.corners import axles
from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.ports import describe

_OF_THE_BODY = {"bodyVelocity": "body bounce", "pitchRate": "body pitch", "rollRate": "body roll"}
_LEAST_SHARE = 0.1  # That a motion must have for a mode to bear its name. All the velocities together have a half.
_SLOWEST = 0.01  # In rad/s. Rounding splits a double root into a pair that turns more slowly than this.


@dataclass(frozen=True)
class Mode:
    """Of the poles s and its conjugate: the frequency is |s| / 2 pi, in Hz, and the damping ratio is -Re s / |s|."""

    name: str
    frequency: float
    damping: float


def modes(model: LinearModel, layout: WheelLayout) -> list[Mode]:
    """Those that oscillate, by rising frequency. Several of one name are numbered.

    Each velocity of the body or an axle names one mode, so that their participation factors add up to the most. For
    light damping those go as the shares of kinetic energy, yet they need no masses, and no units of the states.
    """
    from scipy.optimize import linear_sum_assignment

    poles, shapes = np.linalg.eig(model.a)
    rising = sorted(np.flatnonzero(poles.imag > _SLOWEST), key=lambda k: abs(poles[k]))
    velocities = _velocities(model, layout)
    sensing, motions = np.array([*velocities.values()]), [*velocities]
    factors = np.abs((sensing @ shapes).T * (np.linalg.pinv(shapes) @ np.linalg.pinv(sensing)))[rising]
    # A car's wheels hop together, so each counts with the share of them all.
    kinds = ["wheel" if "wheel" in name else name for name in motions]
    shares = factors @ np.equal.outer(kinds, kinds)
    names = ["other"] * len(rising)
    for mode, motion in zip(*linear_sum_assignment(shares + factors, maximize=True), strict=True):
        if shares[mode, motion] > _LEAST_SHARE:
            names[mode] = motions[motion]
    numbered = [
        f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name for k, name in enumerate(names)
    ]
    return [
        Mode(name, abs(s) / math.tau, -s.real / abs(s))
        for name, s in zip(numbered, poles[rising].tolist(), strict=True)
    ]


def _velocities(model: LinearModel, layout: WheelLayout) -> dict[str, np.ndarray]:
    """From the states, by the name of its mode. An axle's two wheels hop in phase, and tramp against each other."""
    rows, groups = dict(zip(model.outputs, model.c, strict=True)), axles(layout)
    signals = sorted(map(describe, rows), key=lambda signal: signal.corner or 0)
    wheels = [rows[signal.name] for signal in signals if signal.kind == "wheelVelocity"]
    middle = ["middle "] if len(groups) == 3 else [f"axle {k} " for k in range(2, len(groups))]
    found = {name: rows[signal] for signal, name in _OF_THE_BODY.items() if signal in rows}
    for place, (left, *right) in zip(["front ", *middle, "rear "] if groups[1:] else [""], groups, strict=True):
        found[f"{place}wheel hop"] = wheels[left] + sum(wheels[k] for k in right)
        found |= {f"{place}wheel tramp": wheels[left] - wheels[k] for k in right}
    return found
