"""Choosing among optimal designs: the one that keeps given limits, and the whole curve of them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from pycosim.control.controller import LinearController
from pycosim.control.cost import cost_of, rms_of_kind
from pycosim.control.design import optimal
from pycosim.control.design.linear_ride import LinearRide
from pycosim.control.design.plant import SampledPlant
from pycosim.errors import InputError

#: Weights to a controller.
Design = Callable[[Mapping[str, float]], LinearController]
#: The most that each (statistic, signal) may be. The statistic is "rms" or "peak".
Limits = Mapping[tuple[str, str], float]

# The share of the cost that is given up for each limit, to stay strictly inside it.
_BARRIER = 1e-4
_LOGS = (-12.0, 14.0)  # The range of the logarithm of a multiplier.


def within(limits: Limits, design: Design, weights: Mapping[str, float], ride: LinearRide) -> LinearController:
    """The design that costs least while it keeps the limits. Each limited signal's weight is its Lagrange multiplier.

    Solving multiplier * slack = barrier for each limit finds the binding ones and the idle ones alike.
    """
    from scipy import optimize

    names, bounds = [name for _, name in limits], np.array([*limits.values()])
    fixed = {name: weight for name, weight in weights.items() if name not in names}
    size = cost_of(ride.trace(None, fixed).rms(fixed), fixed) or 1.0

    def found(logs: Iterable[float]) -> dict[str, float]:
        return dict(zip(names, (size * np.exp([*logs]) / bounds**2).tolist(), strict=True))

    @functools.cache
    def tried(*logs: float) -> tuple[float, np.ndarray]:
        """The cost, and each figure over its limit."""
        trace = ride.trace(design(fixed | found(logs)), [*names, *fixed])
        figures = [trace.rms([n])[n] if kind == "rms" else np.abs(trace.signals[n]).max() for kind, n in limits]
        return cost_of(trace.rms(fixed), fixed) / size, figures / bounds

    def residuals(logs: np.ndarray) -> np.ndarray:
        return np.log(tried(*logs)[1] ** 2 + _BARRIER * np.exp(-logs))

    # The offset keeps the unknowns away from zero, since the step of the finite differences is relative.
    start, ends = np.full(len(names), 98.0), np.add(_LOGS, 100)
    # The matrices are so small that threads double the time.
    with threadpool_limits(1, "blas"):
        solved = optimize.least_squares(lambda x: residuals(x - 100), start, bounds=ends, diff_step=1e-5, max_nfev=30)
        logs = solved.x - 100
        if any(kind == "peak" for kind, _ in limits):
            # A peak is no quadratic, so the multipliers are only a good start.
            logs = optimize.minimize(
                lambda x: tried(*x)[0],
                logs,
                method="COBYQA",
                bounds=[_LOGS] * len(names),
                constraints=optimize.NonlinearConstraint(lambda x: tried(*x)[1], -np.inf, 1),
                options={"maxfev": 100, "initial_tr_radius": 2, "final_tr_radius": 1e-3},
            ).x
    if (shares := tried(*logs)[1]).max() > 1.001:
        nearest = ", ".join(f"{kind}.{name}={x:.3g}" for (kind, name), x in zip(limits, shares * bounds, strict=True))
        raise InputError(f"No weights were found that keep these limits here. The nearest has {nearest}. Relax one.")
    return replace(design(fixed | found(logs)), tuned=found(logs))


def curve(
    plant: SampledPlant, ride: LinearRide, weights: Mapping[str, float], kind: str, ahead: optimal.Ahead = 0
) -> np.ndarray:
    """Rows of a kind of signal's RMS on a ride, and the least RMS body acceleration that goes with it.

    The other weights keep a ten-thousandth of their size, without which a design may drift.
    """
    faint = {signal: 1e-4 * weight for signal, weight in weights.items()} | {"bodyAcceleration": 1.0}
    names, rows = plant.of(kind), []
    for factor in np.geomspace(1e-4, 1e3, 36 if len(names) == 1 else 15):
        design = optimal.lqr(plant, faint | {name: weights[name] * factor for name in names}, ahead)
        rms = ride.trace(design, [*names, "bodyAcceleration"]).rms([*names, "bodyAcceleration"])
        rows.append([rms_of_kind(rms, kind), rms["bodyAcceleration"]])
    return np.array(rows)
