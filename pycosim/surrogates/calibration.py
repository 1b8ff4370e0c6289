"""The `modelica` model: the library's own spring, with its parameters fitted to the logs."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from pycosim.errors import SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.rigs.bench import measure
from pycosim.rigs.conventions import ATMOSPHERE
from pycosim.rigs.logs import RigLog
from pycosim.rigs.motion import settled_from
from pycosim.rigs.response import as_run
from pycosim.surrogates.envelope import Envelope
from pycosim.surrogates.least_squares import Limits, minimise
from pycosim.vehicles.parts.fitted import Calibrated

PARAMETERS = (
    *("area", "areaSlope", "mainVolume", "auxiliaryVolume", "conductance", "valveLag", "thermalTime"),
    *("friction", "frictionDistance", "rubberStiffness", "rubberTime"),
)
_SLOPE = PARAMETERS.index("areaSlope")  # It may have either sign. The rest are fitted by their logarithms.
_RUNS, _SECONDS, _NUDGE, _RANGE = 10, 6.0, 0.01, 5.0
_PULL = 1e-4


def calibrate(fmu: Fmu, logs: Sequence[RigLog], envelope: Envelope, iterations: int = 25) -> Calibrated:
    problem = _Calibration(fmu, _most_different(logs))
    zero = np.zeros(len(PARAMETERS) + len(problem.guessed))
    reach = zero + _RANGE * (1 + 10 * (np.arange(len(zero)) == _SLOPE))
    limits = Limits(zero, -reach, reach, zero + _PULL)
    point = minimise(problem.residuals, problem.jacobian, limits, zero, iterations, gain=1e-3)

    errors, slopes = problem.residuals(point), problem.jacobian(point)
    # What the model cannot follow is no white noise, so neighbouring errors count as fewer.
    spectrum = np.abs(np.fft.rfft(errors, 2 * len(errors))) ** 2
    likeness = np.fft.irfft(spectrum)[: len(errors)] / (errors @ errors)
    variance = errors.var() * (2 * likeness[: max(1, np.argmax(likeness < 0))].sum() - 1)
    spread = 2 * np.sqrt(np.linalg.inv(slopes @ slopes.T / variance + np.diag(1 / reach**2)).diagonal())
    values = problem.values(point)
    spread[_SLOPE] *= problem.slope_unit / abs(values["areaSlope"])
    return Calibrated(
        model="modelica",
        **envelope.coverage,
        has_pressure=True,
        details=values,
        fmu=fmu,
        uncertainties=dict(zip(PARAMETERS, spread.tolist(), strict=False)),
    )


def _most_different(logs: Sequence[RigLog]) -> list[RigLog]:
    """Each next run is the farthest from those chosen, in stroke, pace, pressure and use of the valve."""
    traits = np.array(
        [
            [
                *np.log([log["compression"].std(), log["velocity"].std() / log["compression"].std()]),
                log["initialPressure"][0],
                log["valve"].mean(),
                log["valve"].std(),
            ]
            for log in logs
        ]
    )
    traits /= np.ptp(traits, axis=0) + 1e-12
    chosen = [0]
    while len(chosen) < min(_RUNS, len(logs)):
        distances = np.linalg.norm(traits[:, None] - traits[chosen], axis=2).min(axis=1)
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
    return [logs[k] for k in chosen]


class _Calibration:
    """The parameters' departures from a first guess, and then a factor for each initial pressure that was estimated."""

    def __init__(self, fmu: Fmu, logs: Sequence[RigLog]) -> None:
        self.fmu, self.logs = fmu, logs
        self.guessed = [k for k, log in enumerate(logs) if not log.is_pressure_exact]
        self.spans = []
        for log in logs:
            first, rows = settled_from(log.columns), round(_SECONDS * _RUNS / len(logs) / log.step)
            self.spans.append(slice(first, min(len(log), first + rows)))
        self.runs = [as_run(log, span.stop) for log, span in zip(logs, self.spans, strict=True)]
        self.start = {name: fmu.variables[name].start or 0.0 for name in PARAMETERS}
        area = float(np.median([log.at_rest("force") / log["initialPressure"][0] for log in logs]))
        gas = np.median(
            [log["force"].std() / log["compression"].std() / (log["initialPressure"][0] + ATMOSPHERE) for log in logs]
        )
        volume = max(1.15 * area**2 / gas, 1.5 * area * max(np.max(log["compression"] - log["height"]) for log in logs))
        self.start |= {"area": area, "areaSlope": 0.0, "mainVolume": volume, "auxiliaryVolume": volume / 2}
        self.start["conductance"] *= volume / (fmu.variables["mainVolume"].start or volume)
        self.slope_unit = area / 0.5

    def values(self, point: np.ndarray) -> dict[str, float]:
        values = {
            name: float(start * np.exp(change))
            for (name, start), change in zip(self.start.items(), point, strict=False)
        }
        return values | {"areaSlope": float(self.slope_unit * point[_SLOPE])}

    def residuals(self, point: np.ndarray) -> np.ndarray:
        try:
            return np.concatenate([errors[0] for errors in self._errors([point])])
        except SimulationError:
            if not point.any():
                raise
            return np.array([np.inf])

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        # A run feels only its own initial pressure, so one simulation serves all of those.
        groups = np.minimum(np.arange(len(point)), len(PARAMETERS))
        errors = self._errors([point + _NUDGE * (groups == k) for k in range(-1, groups[-1] + 1)])
        blocks = []
        for k, (base, *moved) in enumerate(errors):
            owned = np.r_[np.ones(len(PARAMETERS)), np.equal(self.guessed, k)]
            blocks.append(((np.array(moved) - base) / _NUDGE)[groups] * owned[:, None])
        return np.hstack(blocks)

    def _errors(self, points: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        """By run and then by point: the relative errors of the force, and of any pressure."""
        found = []
        for k, (log, run, span) in enumerate(zip(self.logs, self.runs, self.spans, strict=True)):
            trials = []
            for point in points:
                factor = np.exp(point[len(PARAMETERS) + self.guessed.index(k)]) if k in self.guessed else 1
                own = {**run.parameters, "initialPressure": factor * run.parameters["initialPressure"]}
                trials.append(dataclasses.replace(run, parameters=own | self.values(point)))
            names = [name for name in ("force", "pressure") if name in log]
            size = np.sqrt(len(self.logs) * (span.stop - span.start))
            found.append(
                [
                    np.concatenate([(record[n][span] - log[n][span]) / (log[n].std() * size) for n in names])
                    for _, record in measure(self.fmu, {}, trials, 1 / log.step)
                ]
            )
        return found
