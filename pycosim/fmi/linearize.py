"""An FMU's linear model, by central differences. They need no directional derivatives, which many FMUs lack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import SimulationError
from pycosim.fmi.batch import Batch


@dataclass(frozen=True)
class LinearModel:
    """dx/dt = a x + b u and y = c x + d u, in deviations from the point of linearisation."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    d: np.ndarray
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    rest: np.ndarray  # The outputs at that point.


def linearize(batch: Batch, inputs: Sequence[str], outputs: Sequence[str]) -> LinearModel:
    """Linearise the first lane about its present point. The inputs must be held ones."""
    lane, size = np.array([0]), batch.states.shape[1]
    fed, read = [batch.input_column[name] for name in inputs], [batch.column[name] for name in outputs]
    centre = np.r_[batch.states[0], batch.inputs[0, fed]]

    def respond(point: np.ndarray) -> np.ndarray:
        batch.inputs[0, fed] = point[size:]
        derivatives, values = batch.probe(lane, batch.time[0], point[:size])
        return np.r_[derivatives[0], values[0, read]]

    nudges = np.diag(1e-6 * np.where(np.abs(centre) > 1e-9, np.abs(centre), 1))
    jacobian = np.column_stack([(respond(centre + d) - respond(centre - d)) / (2 * d.max()) for d in nudges])
    rest = respond(centre)[size:]
    if not np.isfinite(jacobian).all():
        raise SimulationError(
            f"{batch.fmu.name} cannot be evaluated around its initial state, so it has no linear model."
        )
    top, bottom = jacobian[:size], jacobian[size:]
    return LinearModel(
        top[:, :size], top[:, size:], bottom[:, :size], bottom[:, size:], tuple(inputs), tuple(outputs), rest
    )
