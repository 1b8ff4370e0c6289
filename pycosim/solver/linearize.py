"""An FMU's linear model, without the directional derivatives that many FMUs lack."""

import math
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


def linearize(
    batch: Batch, inputs: Sequence[str], outputs: Sequence[str], points: np.ndarray | None = None
) -> LinearModel:
    """Linearise about the first lane's present point, by central differences. The inputs must be held ones.

    With `points`, rows of the states and the inputs in a motion, the slopes are their mean over those. For a Gaussian
    motion that is the statistical linearisation: of all linear models, the one with the least mean square error.
    """
    size, centre = batch.states.shape[1], _present(batch, inputs)
    points = centre[None] if points is None else points
    nudges = np.diag(1e-6 * np.where(np.abs(centre) > 1e-9, np.abs(centre), 1))
    rest, slopes = _respond(batch, inputs, outputs, centre[None])[0, size:], []
    for chunk in np.split(points, range(batch.size, len(points), batch.size)):
        # A switch in the model keeps its side until its event is handled.
        _respond(batch, inputs, outputs, chunk)
        if (switched := np.flatnonzero(batch.has_event(np.arange(len(chunk))))).size:
            batch.handle_event(switched)
        ends = np.array([[_respond(batch, inputs, outputs, chunk + side * d) for d in nudges] for side in (1, -1)])
        slopes.extend((ends[0] - ends[1]).transpose(1, 2, 0) / (2 * nudges.diagonal()))
    if not (finite := [slope for slope in slopes if np.isfinite(slope).all()]):
        raise SimulationError(f"{batch.fmu.name} cannot be evaluated around its state, so it has no linear model.")
    top, bottom = np.vsplit(np.mean(finite, axis=0), [size])
    return LinearModel(
        top[:, :size], top[:, size:], bottom[:, :size], bottom[:, size:], tuple(inputs), tuple(outputs), rest
    )


def saturation(batch: Batch, name: str, outputs: Sequence[str], sizes: np.ndarray) -> float:
    """The size of a held input beyond which it does no more, in whichever direction does more.

    It is tried at these rising sizes. The result is 0 if it does nothing, and infinite if no bound shows.
    """
    centre = _present(batch, [name])
    steps = np.outer(np.r_[0, sizes, -sizes], np.eye(len(centre))[-1])
    rest, *responses = (_respond(batch, [name], outputs, (centre + step)[None])[0] for step in steps)
    batch.inputs[0, batch.input_column[name]] = centre[-1]
    effects = np.abs(responses - rest).max(axis=1).reshape(2, -1).max(axis=0)
    if not effects.any():
        return 0.0
    return float(effects[-1] / (effects / sizes).max()) if effects[-1] < 1.01 * effects[-2] else math.inf


def _present(batch: Batch, inputs: Sequence[str]) -> np.ndarray:
    return np.r_[batch.states[0], batch.inputs[0, [batch.input_column[name] for name in inputs]]]


def _respond(batch: Batch, inputs: Sequence[str], outputs: Sequence[str], points: np.ndarray) -> np.ndarray:
    """[derivatives, outputs] for each row of [states, inputs]."""
    size = batch.states.shape[1]
    batch.inputs[: len(points), [batch.input_column[name] for name in inputs]] = points[:, size:]
    derivatives, values = batch.probe(np.arange(len(points)), batch.time[0], points[:, :size])
    return np.hstack([derivatives, values[:, [batch.column[name] for name in outputs]]])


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
