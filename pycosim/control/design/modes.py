"""A vehicle's modes of vibration, and their names."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.ports import describe

_NAMES = {
    **dict.fromkeys(("bodyPosition", "bodyVelocity"), "body bounce"),
    **dict.fromkeys(("pitch", "pitchRate"), "body pitch"),
    **dict.fromkeys(("roll", "rollRate"), "body roll"),
    **dict.fromkeys(("wheelPosition", "wheelVelocity"), "wheel hop"),
}
_LEAST_SHARE = 0.2  # Of a mode, that the masses must have for it to bear their name.
_SLOWEST = 0.01  # In rad/s. Rounding splits a double root into a pair that turns more slowly than this.


@dataclass(frozen=True)
class Mode:
    """Of the poles s and its conjugate: the frequency is |s| / 2 pi, in Hz, and the damping ratio is -Re s / |s|."""

    name: str
    frequency: float
    damping: float


def modes(model: LinearModel) -> list[Mode]:
    """Those that oscillate, by rising frequency. Several of one name are numbered.

    A mode is named after the motion with the largest participation factor, which for light damping is its share of
    the energy. That needs no masses, and does not depend on the units of the states.
    """
    masses = {k: _NAMES[kind] for k, name in enumerate(model.outputs) if (kind := describe(name).kind) in _NAMES}
    poles, shapes = np.linalg.eig(model.a)
    sensing = model.c[list(masses)]
    shares = np.abs((sensing @ shapes).T * (np.linalg.pinv(shapes) @ np.linalg.pinv(sensing)))
    found = []
    for k in sorted(np.flatnonzero(poles.imag > _SLOWEST), key=lambda k: abs(poles[k])):
        totals: Counter[str] = Counter()
        for name, share in zip(masses.values(), shares[k], strict=True):
            totals[name] += share
        found.append((totals.most_common(1)[0][0] if totals.total() > _LEAST_SHARE else "other", complex(poles[k])))
    names = [name for name, _ in found]
    return [
        Mode(
            f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name,
            abs(s) / math.tau,
            -s.real / abs(s),
        )
        for k, (name, s) in enumerate(found)
    ]
