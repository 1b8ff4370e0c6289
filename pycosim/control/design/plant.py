"""The linearised vehicle as a sampled controller meets it: the force is held, and the readings may be late."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg

from pycosim.control.controller import LinearController
from pycosim.errors import InputError
from pycosim.solver.linearize import LinearModel

MAX_DELAY = 200  # Periods. Each adds a state to the Riccati equation.
# In 1/s. It lets a conserved quantity, such as the air in a spring, count as stable.
_LEAK = 1e-4


class SampledPlant:
    """A vehicle on a road of height q, where dq/dt = -road_pole q + w and w is white noise of unit intensity.

    In continuous time, d/dt [x, force, w] = `flow` [x, force, w], and each signal is its row of `outputs` times that
    vector. x has `order` entries: the vehicle's states, then q.

    At a control instant the state z has `size` entries: x as it was when the readings were taken, then every force
    commanded since, newest first. The next z is `transition` [z, force, w] if w is held for the period, and if it is
    white, `transition` [z, force, 0] plus noise of covariance `noise`.
    """

    def __init__(self, model: LinearModel, period: float, road_pole: float, delay: float = 0.0) -> None:
        self.period, self.delay = period, delay
        self.order = n = len(model.a) + 1
        feeds = {"force": (0, 1, 0), "road": (1, 0, 0), "roadVelocity": (-road_pole, 0, 1)}
        by_road_force_noise = np.array([feeds[name] for name in model.inputs], float)
        self.flow = np.zeros((n + 2, n + 2))
        self.flow[: n - 1] = np.hstack([model.a - _LEAK * np.eye(n - 1), model.b @ by_road_force_noise])
        self.flow[n - 1, n - 1 :] = -road_pole, 0, 1
        self.outputs = dict(zip(model.outputs, np.hstack([model.c, model.d @ by_road_force_noise]), strict=True))
        self.rest = dict(zip(model.outputs, model.rest, strict=True))

        whole = math.floor(delay / period + 1e-9)
        if whole > MAX_DELAY:
            raise InputError(
                f"The delay is {whole} periods, and a design can allow for {MAX_DELAY}. Lengthen the period."
            )
        self.size = n + whole + 1
        unit, early = np.eye(self.size + 2), max(0.0, delay - whole * period)
        forces = unit[[self.size, *range(n, self.size)]]
        # Seen from the readings, a command takes effect a delay later, which splits the period in two.
        first = np.vstack([unit[:n], forces[-1], unit[-1]])
        second = linalg.expm(self.flow * early) @ first
        second[n] = forces[-2]
        self._parts = (first, early), (second, period - early)
        self.transition = np.vstack([(linalg.expm(self.flow * (period - early)) @ second)[:n], forces[:-1]])
        shaking = self.flow[:n, -1]
        self.noise = np.pad(_gramian(self.flow[:n, :n].T, np.outer(shaking, shaking), period), (0, whole + 1))

    def cost(self, weights: Mapping[str, float]) -> np.ndarray:
        """The mean over a period, as a quadratic form in [z, force, w], less what no controller can change."""
        rows = np.array([self.outputs[name] for name in weights])
        rate = rows.T * [*weights.values()] @ rows
        form = sum(start.T @ _gramian(self.flow, rate, time) @ start for start, time in self._parts if time)
        return (form + np.transpose(form)) / (2 * self.period)

    def sensing(self, signals: Sequence[str]) -> np.ndarray:
        """The readings from z. The road ahead is no part of z, and `force` is the last command."""
        rows = np.array([self.outputs.get(name, np.zeros(self.order + 2)) for name in signals])
        rows = (rows.reshape(-1, self.order + 2) @ self._parts[0][0])[:, : self.size]
        rows[[name == "force" for name in signals]] = np.eye(self.size)[self.order]
        return rows

    def closed(self, controller: LinearController) -> tuple[np.ndarray, np.ndarray]:
        """[next z, next memory, force] from [z, memory], and from an addition to the readings."""
        law = np.delete(controller.matrix, slice(1, len(controller.commands)), axis=0)
        size, count, kept = self.size, len(controller.signals), controller.memory_size
        effect = np.zeros((size + kept + 1, kept + 1))
        effect[:size, 0], effect[size:-1, 1:], effect[-1, 0] = self.transition[:, size], np.eye(kept), 1
        loop = effect @ np.hstack([law[:, :count] @ self.sensing(controller.signals), law[:, count:]])
        loop[:size, :size] += self.transition[:, :size]
        return loop, effect @ law[:, :count]

    def stationary_cost(self, controller: LinearController, cost: np.ndarray) -> float:
        """What a controller with exact readings and no preview costs in the long run, for a form from `cost`."""
        loop = self.closed(controller)[0]
        if not is_stable(loop[:-1]):
            return math.inf
        # Doubling, unlike SciPy's solver, is indifferent to the states' very different units.
        covariance, step = np.pad(self.noise, (0, controller.memory_size)), loop[:-1]
        for _ in range(36):
            covariance, step = covariance + step @ covariance @ step.T, step @ step
        closure = np.vstack([np.eye(self.size, len(step)), loop[-1]])
        return float(np.sum(covariance * (closure.T @ cost[:-1, :-1] @ closure)))


def is_stable(transition: np.ndarray) -> bool:
    return bool(np.abs(np.linalg.eigvals(transition)).max() < 1)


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
