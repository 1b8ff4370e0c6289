"""Skyhook and PID on the body's velocity above each wheel, tuned for the least stationary cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.corners import corner_matrix, tilt_gains
from pycosim.control.design.plant import SampledPlant
from pycosim.vehicles.vehicle import Vehicle

Gains = Mapping[str, float]
# In 1/s, far below the body's mode. Without it an offset in the reading would wind the integral up for ever.
_FORGETTING = 0.1


def skyhook_law(car: Vehicle, period: float, gains: Gains) -> LinearController:
    """Each force = -c v, for the body's velocity v above its corner. The forces never twist the body."""
    signals, above = corner_matrix(car, ("bodyVelocity",), gains)
    return LinearController.feedback(period, signals, gains["c"] * above[:, 0], car.ports.forces)


def pid_law(period: float, gains: Sequence[float], unit: LinearController | None = None) -> LinearController:
    """Each force = -(P v + I integral of v + D dv/dt), by backward differences. The `unit` skyhook gives each -v."""
    unit, (p, i, d) = unit or LinearController.feedback(period, ["bodyVelocity"], [1]), gains
    kept = np.exp(-_FORGETTING * period)
    forces = np.kron([p + i * period + d / period, i * kept, -d / period], unit.matrix)
    memory = np.kron([[period, kept, 0], [1, 0, 0]], np.eye(len(unit.signals)))
    return replace(unit, matrix=np.vstack([forces, memory]), offset=np.zeros(1))


def car_pid_law(car: Vehicle, period: float, gains: Gains) -> LinearController:
    """The PID on the body's velocity above each corner."""
    return pid_law(period, [gains[name] for name in "PID"], skyhook_law(car, period, {**gains, "c": 1.0}))


def skyhook(car: Vehicle, plant: SampledPlant, weights: Gains) -> LinearController:
    """The skyhook that costs least."""
    cost, candidates, tilts = plant.cost(weights), np.r_[0, np.geomspace(1, 1e7, 36)], tilt_gains(car)
    for _ in range(1 if tilts else 5):
        costs = [plant.stationary_cost(skyhook_law(car, plant.period, {"c": c}), cost) for c in candidates]
        damping = float(candidates[best := int(np.argmin(costs))])
        candidates = np.linspace(candidates[max(best - 1, 0)], candidates[min(best + 1, len(candidates) - 1)], 11)

    def shared(rates: Gains) -> dict[str, float]:
        return {name: rate / rates["c"] if name in tilts else rate for name, rate in rates.items()}

    gains = {"c": damping}
    if tilts:
        # Each motion's own rate is searched, since one may want much where another wants none.
        rates = dict.fromkeys(("c", *tilts), max(damping, 100.0))
        gains = shared(_refined(lambda x: skyhook_law(car, plant.period, shared(x)), plant, cost, rates, rates))
    return replace(skyhook_law(car, plant.period, gains), tuned=gains)


def pid(car: Vehicle, plant: SampledPlant, weights: Gains) -> LinearController:
    """The PID that costs least, searched from the best skyhook. A gain may be negative."""
    tilts = dict(skyhook(car, plant, weights).tuned)
    start = {"P": tilts.pop("c"), "I": 0.0, "D": 0.0} | tilts
    # Each gain's natural size follows from the body's mode, near 10 rad/s.
    sizes = {name: max(start["P"], 100.0) * factor for name, factor in zip("PID", (1, 10, 0.1), strict=True)}
    gains = _refined(lambda x: car_pid_law(car, plant.period, x), plant, plant.cost(weights), start, sizes)
    return replace(car_pid_law(car, plant.period, gains), tuned=gains)


def _refined(
    law: Callable[[Gains], LinearController], plant: SampledPlant, cost: np.ndarray, start: Gains, sizes: Gains
) -> dict[str, float]:
    from scipy import optimize

    scales, unit = np.array([sizes.get(name, 1.0) for name in start]), plant.stationary_cost(law(start), cost) or 1

    def gains(x: np.ndarray) -> dict[str, float]:
        return dict(zip(start, (scales * x).tolist(), strict=True))

    first = [*start.values()] / scales
    options = {"initial_simplex": first + 0.1 * np.eye(len(first) + 1, len(first)), "xatol": 1e-2, "fatol": 1e-5}
    found = optimize.minimize(
        lambda x: plant.stationary_cost(law(gains(x)), cost) / unit, first, method="Nelder-Mead", options=options
    )
    return gains(found.x)
