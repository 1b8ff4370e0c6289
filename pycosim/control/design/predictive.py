"""Model predictive control: the LQR's forces, with the least corrections that keep limits over a horizon.

With u = the LQR's + c in each period, the cost over all time is the LQR's plus the sum of c' H c, where H is the
curvature of the LQR's cost in u. So the quadratic program is small, and is needed only when a limit would be broken.
"""

import functools
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.design import optimal
from pycosim.control.design.plant import SampledPlant
from pycosim.control.loop import close_loop
from pycosim.errors import InputError
from pycosim.metrics.trace import peak
from pycosim.vehicles.on_road import CarOnRoad, Seed

MAX_HORIZON = 200  # Periods.
_EXCESS_PRICE = 1e6  # Passing a limit by all of itself costs as much as this many usual corrections.
_ROUNDING = 1e-6  # As a share of a limit.
_USUAL_FORCE = 1000.0
# In seconds. With no preview the plan lets the road keep its slope for this long. Longer made it overreact on bumps.
_PERSISTENCE = 0.01
_AIMS = (1.0, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6)  # As shares of the limits.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PredictiveController:
    """`base` gives the LQR's forces, each limited value of its plan over the limit, the roads, and any held commands.

    The memory is that of `base`, and then the roads' last heights.
    """

    base: LinearController
    commands: tuple[str, ...]
    curvature: np.ndarray  # Of the cost in the corrections, and then in the share by which the limits are passed.
    effects: np.ndarray  # Of the corrections on the plan.
    by_rise: np.ndarray  # The effects of each road's rise in the last period on the plan.
    is_soft: np.ndarray  # A force's limit always holds. The others give way, alike, when no force can keep them.
    force_limits: np.ndarray
    aim: float = 1.0  # The share of the soft limits that it plans for.
    tuned: Mapping[str, float] = field(default_factory=dict)
    name: str = "mpc"

    @property
    def period(self) -> float:
        return self.base.period

    @property
    def signals(self) -> tuple[str, ...]:
        return self.base.signals

    @property
    def memory_size(self) -> int:
        return self.base.memory_size + self.by_rise.shape[1]

    @property
    def held(self) -> dict[str, float]:
        return {name: value for name, value in self.base.held.items() if name in self.commands}

    def holding(self, settings: Mapping[str, float]) -> "PredictiveController":
        return replace(self, base=self.base.holding(settings), commands=(*self.commands, *settings))

    def as_graph(self) -> NoReturn:
        raise InputError("mpc solves a quadratic program as it runs, so it cannot be exported. Export lqr or a policy.")

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        count, (own, before) = len(self.force_limits), np.hsplit(memory, [self.base.memory_size])
        forces, plans, heights, held = np.hsplit(self.base.act(readings, own), np.cumsum([count, *self.by_rise.shape]))
        plans += (heights - before) @ self.by_rise.T
        before[:] = heights
        bounds = np.where(self.is_soft, self.aim, 1.0)
        for lane in np.flatnonzero((np.abs(plans) > bounds).any(axis=1) & np.isfinite(plans).all(axis=1)):
            forces[lane] += _USUAL_FORCE * self._corrections(plans[lane], bounds)
        return np.hstack([forces.clip(-self.force_limits, self.force_limits), held])

    @functools.cached_property
    def _program(self) -> tuple[np.ndarray, np.ndarray]:
        """The constraints on unknowns whose cost is their squared length, and the corrections from those."""
        unscaling = np.linalg.inv(np.linalg.cholesky(self.curvature)).T
        rows = np.column_stack([np.vstack([self.effects, -self.effects]), -1.0 * np.tile(self.is_soft, 2)])
        return rows @ unscaling, unscaling[: len(self.force_limits)]

    def _corrections(self, plan: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Those of this period. Few limits bind, so each joins the program only when a solution has broken it."""
        import daqp

        (rows, unscaling), room = self._program, np.r_[bounds - plan, bounds + plan]
        found, is_in = np.zeros(rows.shape[1]), np.zeros(len(room), bool)
        while (is_broken := (rows @ found > room + _ROUNDING) & ~is_in).any():
            is_in |= is_broken
            # The shortest solution lies in the span of its constraints.
            basis, factors = np.linalg.qr(rows[is_in].T)
            size = basis.shape[1]
            short, _, status, _ = daqp.solve(np.eye(size), np.zeros(size), factors.T.copy(), room[is_in])
            if status <= 0:  # There always is a solution. Should rounding hide it, the clipped LQR acts for now.
                return np.zeros(len(unscaling))
            found = basis @ short
        return unscaling @ found


def predictive(
    plant: SampledPlant, weights: Mapping[str, float], limits: Mapping[str, float], horizon: int, sight: optimal.Ahead
) -> PredictiveController:
    """`limits` are on the sizes of forces and outputs, from rest. `horizon` and `sight` are in periods."""
    m, r, size, ahead = len(plant.forces), len(plant.roads), plant.size, int(np.max(sight))
    gain, feedforward, curvature = optimal.regulator(plant, weights, sight)
    # All that follows is linear in z, in each period's w that is seen, in the roads' last rise, and in the corrections.
    ends = np.cumsum([size, ahead * r, r, horizon * m])
    state, shaking, rise, corrections = np.split(np.eye(ends[-1]), ends[:-1])
    shaking = shaking.reshape(ahead, r, ends[-1]) * (np.arange(ahead)[:, None] < sight)[..., None]
    corrections = corrections.reshape(horizon, m, -1)
    # The w that would repeat the last rise, under the wheels whose road is not foretold.
    persisting = np.linalg.pinv(plant.e[plant.heights] * np.outer(plant.road.is_first, plant.road.is_first)) @ rise
    heights, outputs = state[plant.heights], [name for name in limits if name not in plant.forces]
    sensing = plant.sensing(outputs) / np.array([limits[name] for name in outputs])[:, None]
    force_limits = np.array([limits.get(name, math.inf) for name in plant.forces])
    forces, shares = [], []
    for k in range(horizon):
        seen = shaking[k:]
        anticipation = np.einsum("kmr,krx->mx", feedforward[: len(seen)], seen)
        forces.append(_USUAL_FORCE * corrections[k] - gain @ state - anticipation)
        guessed = persisting * (k < max(1, round(_PERSISTENCE / plant.period)))
        state = plant.a @ state + plant.b @ forces[-1] + plant.e @ (seen[:1].sum(axis=0) if ahead else guessed)
        shares += [*(forces[-1] / force_limits[:, None]), *(sensing @ state)]
    # Within the delay, nothing can change a value any more.
    is_open = np.array(shares)[:, ends[2] :].any(axis=1)
    is_soft, plan = np.tile(np.arange(m + len(outputs)) >= m, horizon)[is_open], np.array(shares)[is_open]
    by_state, by_road = np.hsplit(-np.vstack([forces[0], plan, heights])[:, : ends[1]], [size])
    base = optimal.on_true_states(plant, by_state, by_road.reshape(len(by_road), ahead, r).swapaxes(0, 1))
    base = replace(base, commands=(*plant.forces, *(f"plan {k}" for k in range(len(plan) + r))))
    prices = np.pad(np.kron(np.eye(horizon), curvature / curvature.diagonal().mean()), (0, 1))
    prices[-1, -1] = _EXCESS_PRICE
    by_rise, effects = np.hsplit(plan[:, ends[1] :], [r])
    return PredictiveController(base, plant.forces, prices, effects, by_rise, is_soft, force_limits)


def with_margin(
    law: PredictiveController, limits: Mapping[str, float], trials: CarOnRoad, seeds: list[Seed]
) -> PredictiveController:
    """It aims as far inside the outputs' limits as the real car needs, whose road and model the plan knows in part."""
    ports, excesses = trials.vehicle.ports, {}
    if not (soft := {name: most for name, most in limits.items() if name not in ports.forces}):
        return law
    for aim in _AIMS:
        (result,) = close_loop(trials, [replace(law, aim=aim)], seeds, record=True)
        result.raise_failure()
        excesses[aim] = max(
            (peak(trace.signals[name] - (ports[name].rest is None) * trace.signals[name][0, 0]) / most, name)
            for trace in result.traces
            for name, most in soft.items()
        )
        if excesses[aim][0] <= 1:
            break
    # Aiming lower costs comfort, so it must gain more than rounding.
    aim = min(excesses, key=lambda aim: (excesses[aim][0] > 1, excesses[aim][0] - 0.02 * aim))
    used, name = excesses[aim]
    if used > 1:
        log.warning(
            "'%s' cannot always keep peak.%s: a trial ride reached %.4g %s. Allow more force, or let it look ahead.",
            *(law.name, name, used * soft[name], ports[name].unit),
        )
    return replace(law, aim=aim, tuned={**law.tuned, "aim": aim})
