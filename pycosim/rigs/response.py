"""What a fitted spring does on the motion of a log, and how far that is from the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError
from pycosim.networks.graph import Graph
from pycosim.networks.states import follow
from pycosim.numerics.curves import Polyline, Spline
from pycosim.rigs.bench import Log, measure
from pycosim.rigs.conditions import Run
from pycosim.rigs.logs import RigLog
from pycosim.rigs.motion import lead_in
from pycosim.vehicles.parts.fitted import INPUTS, Calibrated, Surrogate

_REMEDIES = {
    "initialPressure": "a pressure column, a --sheet, or --set initialPressure=0.3MPa",
    "valve": "a valve column, a --sheet, or --set valve=open",
}


def completed(log: RigLog, used: Sequence[str], defaults: Mapping[str, float], by_load: bool = False) -> RigLog:
    """The log with every input of a spring. It must have those that the force depends on, but for the height."""
    for name in (name for name in _REMEDIES if name in used and name not in log):
        remedy = "a force column, which shows its static load" if by_load and name != "valve" else _REMEDIES[name]
        raise InputError(f"The force depends on {name}, which {log.name} does not give. Give it {remedy}.")
    return log.given(**defaults)


def history(log: RigLog) -> np.ndarray:
    """A spring's inputs by row, from rest. The log's own rows come last."""
    own = np.column_stack([log[name] for name in INPUTS])
    past = lead_in(log["time"], log["compression"], log["velocity"])
    return np.vstack([np.hstack([past, np.tile(own[0, 2:], (len(past), 1))]), own])


@dataclass(frozen=True)
class Track:
    """The inputs of several runs end to end, at any steps."""

    inputs: np.ndarray
    middles: np.ndarray  # Over the step that leads to each row.
    steps: np.ndarray
    lengths: np.ndarray

    @classmethod
    def through(cls, runs: Sequence[np.ndarray], times: Sequence[np.ndarray]) -> "Track":
        inputs, before = np.vstack(runs), np.vstack([part for run in runs for part in (run[:1], run[:-1])])
        steps = np.concatenate([np.diff(time, prepend=time[0]) for time in times])
        middles = (inputs + before) / 2
        # The states must move by exactly the logged distance, or those that never relax would drift.
        np.divide(inputs[:, 0] - before[:, 0], steps, middles[:, 1], where=steps > 0)
        return cls(inputs, middles, steps, np.array([len(run) for run in runs]))

    @property
    def initial_valves(self) -> np.ndarray:
        return self.inputs[np.cumsum(self.lengths) - self.lengths, INPUTS.index("valve")]

    def with_states(self, network: Graph, initial: np.ndarray) -> np.ndarray:
        """The inputs, and beside them the network's states."""
        return np.hstack([self.inputs, follow(network, self.middles, self.steps, self.lengths, initial)])


def as_run(log: RigLog, rows: int | None = None) -> Run:
    """The log's history, or only this many of its own rows, for the virtual rig."""
    inputs = history(log)
    inputs = inputs[: len(inputs) - len(log) + min(rows or len(log), len(log))]
    time = log.step * np.arange(len(inputs))
    # A switch lies somewhere between two rows.
    valve = Polyline(np.maximum(time - log.step / 2, 0), inputs[:, 2]).held()
    parameters = dict(zip(INPUTS[3:], inputs[0, 3:].tolist(), strict=True))
    motion = Spline.through(np.pad(inputs[:, 0], (0, 8), "reflect", reflect_type="odd"), log.step)
    return Run(log.name, motion, valve, parameters, time[-1], log.step * (min(rows or len(log), len(log)) - 1))


def respond(spring: Surrogate | Calibrated, log: RigLog) -> Log:
    """The force, and any pressure, at each row of the log. Only its motion and conditions are used."""
    log = completed(log, spring.used, spring.defaults, spring.conventions.get("by_load", False))
    if isinstance(spring, Calibrated):
        ((_, record),) = measure(spring.fmu, spring.details, [as_run(log)], 1 / log.step)
        return {name: record[name] for name in ("force", "pressure")}
    if spring.nominals:
        inputs = history(log)
        track = Track.through([inputs], [log.step * np.arange(len(inputs))])
        inputs = track.with_states(spring.network, spring.initial_states(track.initial_valves))[-len(log) :]
    else:
        inputs = np.column_stack([log[name] for name in INPUTS])
    force, pressure = spring.network(inputs)[:, :2].T.copy()
    return {"force": force, "pressure": pressure} if spring.has_pressure else {"force": force}


@dataclass(frozen=True)
class Score:
    """Errors on one run. R² is about the run's own mean, so knowing the static load earns nothing."""

    rms: float
    r2: float
    loop_error: float  # Of the work lost, as a share of the log's.
    pressure_r2: float | None

    @classmethod
    def of(cls, log: RigLog, response: Log) -> "Score":
        works = [_lost_work(log["compression"], force) for force in (response["force"], log["force"])]
        has_pressure = "pressure" in log and "pressure" in response
        return cls(
            float(np.sqrt(np.mean((response["force"] - log["force"]) ** 2))),
            r_squared(log["force"], response["force"]),
            works[0] / (works[1] or 1e-300) - 1,
            r_squared(log["pressure"], response["pressure"]) if has_pressure else None,
        )


def r_squared(truth: np.ndarray, estimate: np.ndarray) -> float:
    return float(1 - np.mean((estimate - truth) ** 2) / (truth.var() or 1e-300))


def _lost_work(compression: np.ndarray, force: np.ndarray) -> float:
    """Between the first and last crossings of the mean, so that stored energy cancels."""
    crossings = np.flatnonzero(np.diff(compression > compression.mean()))
    rows = slice(crossings[0], crossings[-1] + 1) if len(crossings) > 2 else slice(None)
    return float(np.trapezoid(np.r_[force[rows], force[rows][0]], np.r_[compression[rows], compression[rows][0]]))
