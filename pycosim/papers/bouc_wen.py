"""Logs from other physics than the library's spring: a stiffening spring beside Bouc and Wen's hysteresis."""

from collections.abc import Sequence

import numpy as np

from pycosim.rigs.conditions import Condition
from pycosim.rigs.logs import RigLog

_AREA, _PRESSURE = 0.01, 3e5
_STIFFNESS, _CUBIC, _DAMPING = 2e4, 4e6, 150.0
_YIELD_FORCE, _YIELD_DISTANCE, _BETA, _EXPONENT = 250.0, 0.004, 0.6, 2
_RATE, _SUBSTEPS = 500, 4


def bouc_wen_logs(conditions: Sequence[Condition], seed: int) -> list[RigLog]:
    """The runs must be equally long. Their pressure is the elastic force over a nominal area."""
    time = np.arange(round(conditions[0].duration * _RATE * _SUBSTEPS) + 1) / (_RATE * _SUBSTEPS)
    motions = [condition.run(np.random.default_rng((seed, k))).compression for k, condition in enumerate(conditions)]
    x = np.column_stack([motion(time) for motion in motions])

    def change(z: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return moved * (1 - np.abs(z) ** _EXPONENT * (_BETA * np.sign(moved * z) + 1 - _BETA))

    z = np.zeros_like(x)
    for k, moved in enumerate(np.diff(x, axis=0) / _YIELD_DISTANCE):
        z[k + 1] = z[k] + change(z[k] + change(z[k], moved) / 2, moved)
    v, elastic = np.gradient(x, time, axis=0), _AREA * _PRESSURE + _STIFFNESS * x + _CUBIC * x**3
    force = elastic + _DAMPING * v + _YIELD_FORCE * z
    columns = {"compression": x, "velocity": v, "force": force, "pressure": elastic / _AREA}
    return [
        RigLog(
            condition.name, {"time": time[::_SUBSTEPS]} | {name: own[::_SUBSTEPS, k] for name, own in columns.items()}
        ).given(initialPressure=_PRESSURE)
        for k, condition in enumerate(conditions)
    ]
