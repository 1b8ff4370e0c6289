"""The linearised vehicle as a sampled controller meets it: the forces are held, and the readings may be late."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.control.design.road_model import RoadModel
from pycosim.errors import InputError
from pycosim.solver.linearize import LinearModel
from pycosim.vehicles.ports import derivative_of, describe

MAX_DELAY = 200  # Periods. Each adds states to the Riccati equation.
# In 1/s. It lets a conserved quantity, such as the air in a spring, count as stable.
_LEAK = 1e-4


class SampledPlant:
    """A vehicle on roads of heights q, where dq/dt = -road_pole q + w and w is white noise of unit intensity.

    In continuous time, d/dt [x, u, w] = `flow` [x, u, w], where u holds the `forces`. Each signal is its row of
    `outputs` times that vector. x has `order` entries: the vehicle's states, then q.

    With a model of the `road`, w is the noise that drives that model, whose states come last in x.

    At a control instant the state z has `size` entries: x as it was when the readings were taken, then every u
    commanded since, newest first. The next z is `a` z + `b` u + `e` w if w is held for the period. If w is white, noise
    of covariance `noise` takes the place of the last term.
    """

    def __init__(
        self, model: LinearModel, period: float, road_pole: float, delay: float = 0.0, road: RoadModel | None = None
    ) -> None:
        self.period, self.delay = period, delay
        self.forces, self.roads = _of(model.inputs, "force"), _of(model.inputs, "road")
        states, m, r = len(model.a), len(self.forces), len(self.roads)
        self.road = road = road or RoadModel.independent(r)
        self.order = n = states + r + len(road.a)
        #: The places of q in x and in z.
        self.heights = slice(states, states + r)
        q, s, u, w = np.split(np.eye(n - states + m + r), [r, n - states, n - states + m])
        slopes = road.c @ s + road.d @ w - road_pole * q
        feeds = dict(zip((*self.roads, *self.forces, *map(derivative_of, self.roads)), (*q, *u, *slopes), strict=True))
        fed = np.array([feeds[name] for name in model.inputs])
        self.flow = np.zeros((n + m + r, n + m + r))
        self.flow[:states] = np.hstack([model.a - _LEAK * np.eye(states), model.b @ fed])
        self.flow[states:n, states:] = np.vstack([slopes, road.a @ s + road.b @ w])
        self.outputs = dict(zip(model.outputs, np.hstack([model.c, model.d @ fed]), strict=True))
        self.rest = dict(zip(model.outputs, model.rest, strict=True))

        #: The whole periods in the delay.
        self.lag = lag = math.floor(delay / period + 1e-9)
        if lag > MAX_DELAY:
            raise InputError(
                f"The delay is {lag} periods, and a design can allow for {MAX_DELAY}. Lengthen the period."
            )
        self.size = size = n + m * (lag + 1)
        unit, early = np.eye(size + m + r), max(0.0, delay - lag * period)
        sent = unit[np.r_[size : size + m, n:size]]
        # Seen from the readings, a command takes effect a delay later, which splits the period in two.
        first = np.vstack([unit[:n], sent[-m:], unit[-r:]])
        second = linalg.expm(self.flow * early) @ first
        second[n : n + m] = sent[-2 * m : -m]
        self._parts = (first, early), (second, period - early)
        transition = np.vstack([(linalg.expm(self.flow * (period - early)) @ second)[:n], sent[:-m]])
        self.a, self.b, self.e = np.hsplit(transition, [size, size + m])
        shaking = self.flow[:n, -r:]
        self.noise = np.pad(_gramian(self.flow[:n, :n].T, shaking @ shaking.T, period), (0, size - n))

    def of(self, *kinds: str) -> tuple[str, ...]:
        """Its signals of these kinds."""
        return _of(self.outputs, *kinds)

    def cost(self, weights: Mapping[str, float]) -> np.ndarray:
        """The mean over a period, as a quadratic form in [z, u, w], less what no controller can change."""
        rows = np.array([self.outputs[name] for name in weights])
        rate = rows.T * [*weights.values()] @ rows
        form = sum(start.T @ _gramian(self.flow, rate, time) @ start for start, time in self._parts if time)
        return (form + np.transpose(form)) / (2 * self.period)

    def sensing(self, signals: Sequence[str]) -> np.ndarray:
        """The readings from z. The road ahead is no part of z, and a force is read as it was last commanded."""
        rows = np.array([self.outputs.get(name, np.zeros(len(self.flow))) for name in signals])
        rows = (rows.reshape(-1, len(self.flow)) @ self._parts[0][0])[:, : self.size]
        for k, name in enumerate(signals):
            if name in self.forces:
                rows[k] = np.arange(self.size) == self.order + self.forces.index(name)
        return rows

    def closed(self, controller: LinearController) -> tuple[np.ndarray, np.ndarray]:
        """[next z, next memory, u] from [z, memory], and from an addition to the readings."""
        count, kept, m = len(controller.signals), controller.memory_size, len(self.forces)
        law = np.delete(controller.matrix, slice(m, len(controller.commands)), axis=0)
        effect = np.vstack([linalg.block_diag(self.b, np.eye(kept)), np.eye(m, m + kept)])
        loop = effect @ np.hstack([law[:, :count] @ self.sensing(controller.signals), law[:, count:]])
        loop[: self.size, : self.size] += self.a
        return loop, effect @ law[:, :count]

    def is_stable(self, controller: LinearController) -> bool:
        return bool(np.abs(np.linalg.eigvals(self.closed(controller)[0][: -len(self.forces)])).max() < 1)

    def stationary_cost(self, controller: LinearController, cost: np.ndarray) -> float:
        """What a controller with exact readings and no preview costs in the long run, for a form from `cost`."""
        step, forces = np.vsplit(self.closed(controller)[0], [-len(self.forces)])
        closure = np.vstack([np.eye(self.size, len(step)), forces])
        # Doubling, unlike SciPy's solver, is indifferent to the states' very different units.
        covariance = np.pad(self.noise, (0, controller.memory_size))
        with np.errstate(all="ignore"):
            for _ in range(36):
                covariance, step = covariance + step @ covariance @ step.T, step @ step
                if not 1e-12 < np.abs(step).max() < 1e30:
                    break
        if not np.abs(step).max() < 1e-12:
            return math.inf
        return float(np.sum(covariance * (closure.T @ cost[: len(closure), : len(closure)] @ closure)))


def _of(names: Iterable[str], *kinds: str) -> tuple[str, ...]:
    found = [describe(name) for name in names]
    return tuple(signal.name for kind in kinds for signal in found if signal.kind == kind)


def _gramian(a: np.ndarray, weight: np.ndarray, period: float) -> np.ndarray:
    """The integral of exp(a't) weight exp(at). Van Loan's method overflows on a stiff model, so this doubles up."""
    size, doublings = len(a), max(0, math.ceil(math.log2(np.abs(np.linalg.eigvals(a)).max() * period + 1e-9)))
    scale = np.abs(weight).max() or 1
    block = linalg.expm(np.block([[-a.T, weight / scale], [np.zeros_like(a), a]]) * period / 2**doublings)
    step = block[size:, size:]
    total = step.T @ block[:size, size:]
    for _ in range(doublings):
        total, step = total + step.T @ total @ step, step @ step
    return scale * (total + total.T) / 2
