"""The trajectory that an export must reproduce, worked out by torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from pycosim.curves import Polyline
from pycosim.exporters.law import Law
from pycosim.networks.graph import Graph

#: The largest error of any output, as a share of its peak.
LIMIT = 1e-5
#: A law with no period is integrated by the classical Runge-Kutta method, in steps no longer than this.
LONGEST_STEP = 2.5e-4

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

    @classmethod
    @torch.inference_mode()
    def through_torch(cls, law: Law, interval: float, inputs: np.ndarray) -> "Trajectory":
        graph, count = _in_torch(law.graph), len(law.outputs)
        state, rows = torch.zeros(law.states, dtype=torch.float64), []
        rates = slice(count, count + law.states)
        if not law.period:
            state = graph(torch.cat([torch.tensor(inputs[0]), state]))[rates.stop :]
        for row in torch.tensor(inputs):
            results = graph(torch.cat([row, state]))
            rows.append(torch.cat([results[:count], state, results[rates]]))
            if law.period:
                state = results[rates]
            elif law.states:
                state = _integrate(lambda at, row=row: graph(torch.cat([row, at]))[rates], state, interval)  # type: ignore[misc]
        table = torch.stack(rows).numpy()
        return cls(interval, inputs, *np.hsplit(table, [count, count + law.states]))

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


def _integrate(rate: Callable[[torch.Tensor], torch.Tensor], state: torch.Tensor, interval: float) -> torch.Tensor:
    steps = math.ceil(interval / LONGEST_STEP - 1e-9)
    h = interval / steps
    for _ in range(steps):
        k1 = rate(state)
        k2 = rate(state + h / 2 * k1)
        k3 = rate(state + h / 2 * k2)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(state + h * k3))
    return state
