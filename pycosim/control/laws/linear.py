"""Skyhook and PID on the body's velocity, tuned for the least stationary cost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.design.plant import SampledPlant

# In 1/s, far below the body's mode. Without it an offset in the reading would wind the integral up for ever.
_FORGETTING = 0.1


def skyhook(plant: SampledPlant, weights: Mapping[str, float]) -> LinearController:
    """Each force = -c bodyVelocity, with the c that costs least."""

    def law(damping: float) -> LinearController:
        return LinearController.feedback(plant.period, ["bodyVelocity"], [damping], plant.forces)

    cost, candidates = plant.cost(weights), np.r_[0, np.geomspace(1, 1e7, 36)]
    for _ in range(5):
        best = int(np.argmin([plant.stationary_cost(law(damping), cost) for damping in candidates]))
        damping = float(candidates[best])
        candidates = np.linspace(candidates[max(best - 1, 0)], candidates[min(best + 1, len(candidates) - 1)], 11)
    return replace(law(damping), tuned={"c": damping})


def pid_law(period: float, gains: Sequence[float], forces: Sequence[str] = ("force",)) -> LinearController:
    """Each force = -(P v + I integral of v + D dv/dt) for the body's velocity v, by backward differences."""
    p, i, d = gains
    kept = np.exp(-_FORGETTING * period)
    matrix = [*[[-(p + i * period + d / period), -i * kept, d / period]] * len(forces), [period, kept, 0], [1, 0, 0]]
    return LinearController(period, ("bodyVelocity",), np.array(matrix), tuple(forces))


def pid(plant: SampledPlant, weights: Mapping[str, float]) -> LinearController:
    """The PID that costs least, searched from the best skyhook. A gain may be negative."""
    from scipy import optimize

    cost, start = plant.cost(weights), skyhook(plant, weights)
    # Each gain's natural size follows from the body's mode, near 10 rad/s.
    sizes = max(start.tuned["c"], 100.0) * np.array([1, 10, 0.1])
    unit = plant.stationary_cost(start, cost) or 1
    first = np.array([start.tuned["c"] / sizes[0], 0, 0])
    gains = (
        sizes
        * optimize.minimize(
            lambda x: plant.stationary_cost(pid_law(plant.period, sizes * x, plant.forces), cost) / unit,
            first,
            method="Nelder-Mead",
            options={"initial_simplex": first + 0.1 * np.eye(4, 3), "xatol": 1e-3, "fatol": 1e-6},
        ).x
    )
    return replace(pid_law(plant.period, gains, plant.forces), tuned=dict(zip("PID", gains.tolist(), strict=True)))
