"""An FMU's linear model, without the directional derivatives that many FMUs lack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, SimulationError
from pycosim.numerics.curves import Polyline
from pycosim.solver.batch import Batch

_HOLDS = 300
_WORST_FIT = 0.01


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
    """Linearise the first lane about its present point, by central differences. The inputs must be held ones."""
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


def identify(batch: Batch, nudges: Mapping[str, float], states: Sequence[str], outputs: Sequence[str]) -> LinearModel:
    """Fit the model to a run under small random inputs, since a Co-Simulation FMU gives no derivatives.

    `nudges` has the size of each input, and these must be driven ones. `states` names outputs that make up the state.
    """
    from scipy.linalg import logm

    # Each input is held for two intervals, so that the outputs can be read where it does not jump.
    held = np.random.default_rng(0).normal(size=(_HOLDS, len(nudges))) * list(nudges.values())
    held[0] = 0
    for name, values in zip(nudges, held.T, strict=True):
        batch.drive(0, name, Polyline(2 * batch.interval * np.arange(_HOLDS), values).held())
    (record,) = batch.record(2 * _HOLDS)
    batch.raise_failure()
    x, y = (record[:, [batch.column[name] for name in names]] for names in (states, outputs))
    x, rest = x - x[1], y[1]

    def fit(given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        sizes = np.maximum(given.std(axis=0), 1e-30)
        return np.linalg.lstsq(given / sizes, wanted)[0].T / sizes

    before, change = np.c_[x[:-1:2], held], x[2::2] - x[:-1:2]
    step, size = fit(before, change), len(states)
    if ((before @ step.T - change).std(axis=0) > _WORST_FIT * change.std(axis=0)).any():
        raise InputError(
            f"{batch.cosimulated[0].name} has only Co-Simulation, and {', '.join(states)} do not explain its motion, "
            "so no controller can be designed for it. Export it with Model Exchange, or give gains, as in skyhook:3000."
        )
    rates = logm(np.eye(before.shape[1]) + np.pad(step, ((0, len(nudges)), (0, 0)))).real[:size] / (2 * batch.interval)
    gains = fit(np.c_[x[1::2], held], y[1::2] - rest)
    a, b, c, d = rates[:, :size], rates[:, size:], gains[:, :size], gains[:, size:]
    return LinearModel(a, b, c, d, tuple(nudges), tuple(outputs), rest)
