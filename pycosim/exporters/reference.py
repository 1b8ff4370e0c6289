"""The trajectory that an export must reproduce, worked out by torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pycosim.errors import SimulationError
from pycosim.exporters.law import Law
from pycosim.networks.graph import Graph
from pycosim.numerics.curves import Polyline

#: The largest error of any output, as a share of its peak.
LIMIT = 1e-5
_STEPS = (1, 2, 4, 8, 16, 32, 64, 128)

_OPERATIONS: dict[str, Callable[..., torch.Tensor]] = {
    "linear": torch.nn.functional.linear,
    "take": lambda value, columns: value[columns.long()],
    "join": lambda *values: torch.cat(values),
    "min": torch.minimum,
    "max": torch.maximum,
}


@dataclass(frozen=True)
class Trajectory:
    """Each row of inputs is held for an interval. A row of outputs belongs to the start of its interval."""

    interval: float
    inputs: np.ndarray
    outputs: np.ndarray
    states: np.ndarray
    rates: np.ndarray  # What the graph gives beside the outputs.
    step: float  # For a law with no period, a Runge-Kutta step that is short enough.

    @classmethod
    @torch.inference_mode()
    def through_torch(cls, law: Law, interval: float, inputs: np.ndarray) -> "Trajectory":
        graph, count = _in_torch(law.graph), len(law.outputs)
        given, rest, steps = torch.tensor(inputs), slice(count, count + law.states), 1
        states = torch.zeros(len(inputs), law.states, dtype=torch.float64)
        if law.period:
            for k in range(len(inputs) - 1):
                states[k + 1] = graph(torch.cat([given[k], states[k]]))[rest]
        elif law.states:
            # Torch would be slow to take the steps one after another, so it takes all intervals side by side.
            steps, starts = _converged(law, interval, inputs)
            states[0] = graph(torch.cat([given[0], states[0]]))[rest.stop :]

            def rate(at: torch.Tensor) -> torch.Tensor:
                return torch.vmap(graph)(torch.hstack([given, at]))[:, rest]

            states[1:] = _integrate(rate, torch.tensor(starts), interval, steps)[:-1]
        results = torch.vmap(graph)(torch.hstack([given, states])).numpy()
        return cls(interval, inputs, results[:, :count], states.numpy(), results[:, rest], interval / steps)

    @property
    def times(self) -> np.ndarray:
        return self.interval * np.arange(len(self.inputs))

    @property
    def peaks(self) -> np.ndarray:
        """At least 1, in newtons, pascals or the range of a valve, so that an output at rest is no division by zero."""
        return np.abs(self.outputs).max(axis=0).clip(min=1)

    def curve(self, column: int) -> Polyline:
        return Polyline(self.times, self.inputs[:, column]).held()

    def error(self, outputs: np.ndarray) -> float:
        """Infinite if an output is not a number."""
        return float(np.nan_to_num(np.abs(outputs - self.outputs) / self.peaks, nan=math.inf).max())


def _in_torch(graph: Graph) -> Callable[[torch.Tensor], torch.Tensor]:
    weights = {name: torch.tensor(array, dtype=torch.float64) for name, array in graph.weights.items()}
    steps = [(result, _OPERATIONS.get(name) or getattr(torch, name), rest) for result, name, *rest in graph.nodes]

    def evaluate(row: torch.Tensor) -> torch.Tensor:
        values = {"input": row, **weights}
        for result, operation, arguments in steps:
            values[result] = operation(*[values[name] for name in arguments])
        return values[result]

    return evaluate


def _converged(law: Law, interval: float, inputs: np.ndarray) -> tuple[int, np.ndarray]:
    """The steps to an interval that doubling no longer improves on, and the state at the start of each interval."""
    rates = slice(len(law.outputs), len(law.outputs) + law.states)

    def evaluate(row: np.ndarray, state: np.ndarray) -> np.ndarray:
        return law.graph(np.concatenate([row, state])[None])[0]

    def solve(steps: int) -> tuple[np.ndarray, np.ndarray]:
        states = [evaluate(inputs[0], np.zeros(law.states))[rates.stop :]]
        for row in inputs[:-1]:
            states.append(_integrate(lambda at, row=row: evaluate(row, at)[rates], states[-1], interval, steps))
        return np.array(states), law.graph(np.hstack([inputs, states]))[:, : rates.start]

    with np.errstate(all="ignore"):
        states, outputs = solve(1)
        for steps in _STEPS:
            finer_states, finer = solve(2 * steps)
            if (np.abs(outputs - finer) < LIMIT / 4 * np.abs(finer).max(axis=0).clip(min=1)).all():
                return steps, states
            states, outputs = finer_states, finer
    raise SimulationError(
        f"The surrogate's states do not converge even in steps of {interval / steps:.0e} s. Fit it again, to more logs."
    )


def _integrate(rate: Callable[..., Any], state: Any, interval: float, steps: int) -> Any:
    """The classical Runge-Kutta method, as in the exported C, on arrays or tensors."""
    h = interval / steps
    for _ in range(steps):
        k1 = rate(state)
        k2 = rate(state + h / 2 * k1)
        k3 = rate(state + h / 2 * k2)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(state + h * k3))
    return state
