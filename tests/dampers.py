"""Simulated logs of two adjustable dampers whose laws no model of ours contains."""

import numpy as np
import pandas as pd

TIME = np.arange(3001) / 500
_SUBSTEPS = 20


def motion(seed, time):
    random = np.random.default_rng(seed)
    rates, phases = 2 * np.pi * np.geomspace(0.5, 12, 12) * random.uniform(0.9, 1.1, 12), random.uniform(0, 7, 12)
    return (0.13 / rates * np.sin(rates * time[:, None] + phases)).sum(axis=1) * np.tanh(5 * time) ** 2


def steps(seed, time, levels):
    """A new level every 0.3 s."""
    return np.random.default_rng(seed).choice(levels, 100)[(time / 0.3).astype(int)]


def hydraulic(current, x, step):
    """A digressive valve behind a compliant mount. It is hardest at 0.3 A and softest at 1.6 A, and lags by 12 ms."""
    force, piston, lagged = np.zeros_like(x), np.zeros(x.shape[1]), current[0].copy()
    for k in range(len(x)):
        lagged += step / 0.012 * (current[k] - lagged)
        hardness = ((1.6 - lagged) / 1.3) ** 1.7
        force[k] = 6e5 * (x[k] - piston)
        side = np.where(force[k] > 0, 0.5, 1.0)
        size, knee, slope = np.abs(force[k]) / side, 200 + 1100 * hardness, 2000 + 7000 * hardness
        piston += step * np.sign(force[k]) * (size / slope + np.maximum(size - knee, 0) / 1500)
    return force + 150 + 300 * x


def magnetic(voltage, x, step):
    """Bouc and Wen's law, whose yield force saturates with the voltage, from 0 to 5 V, and lags by 8 ms."""
    v, force, z, lagged = np.gradient(x, step, axis=0), np.zeros_like(x), np.zeros(x.shape[1]), voltage[0].copy()
    for k in range(len(x)):
        lagged += step / 0.008 * (voltage[k] - lagged)
        field = np.tanh(lagged / 2.5)
        z += step * v[k] / 6e-4 * (1 - z * z * (0.7 * np.sign(v[k] * z) + 0.3))
        force[k] = (80 + 1100 * field) * z + (600 + 700 * field) * v[k] + 500 * x[k]
    return force


def logs(law, heading, commands):
    """A frame for each command, which is a level, or a list of levels to step between. The force has 5 N of noise."""
    time = np.arange((len(TIME) - 1) * _SUBSTEPS + 1) * TIME[1] / _SUBSTEPS
    x = np.column_stack([motion(k, time) for k in range(len(commands))])
    given = np.column_stack([steps(k, time, np.atleast_1d(levels)) for k, levels in enumerate(commands)])
    force = law(given, x, time[1])[::_SUBSTEPS] + np.random.default_rng(0).normal(0, 5, (len(TIME), len(commands)))
    columns = {"compression [m]": x[::_SUBSTEPS], "force [N]": force, heading: given[::_SUBSTEPS]}
    return [pd.DataFrame({"time [s]": TIME} | {n: c[:, k] for n, c in columns.items()}) for k in range(len(commands))]
