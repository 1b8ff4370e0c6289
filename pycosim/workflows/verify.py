"""pycosim verify"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.native import simulate_natively
from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.report.provenance import provenance
from pycosim.solver import simulation
from pycosim.solver.engines.choice import ENGINES
from pycosim.storage.formats import PathLike, TableLike
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import derivative_of, describe
from pycosim.workflows.fmpy_master import cosimulate
from pycosim.workflows.simulate import input_curves

# OpenModelica's own steps can pass over a pulse, and its delays are only as fine as its rows, so it gets many.
_REFERENCE_ROWS = 50_000
# A result must not depend on the rows that are asked for. These counts are primes, so that few rows lie on a sample.
_ROWS = (1999, 17)
_COMMUNICATION_STEPS = 37  # Long ones, so that events fall within them.
_LIMIT = 1e-3
_INFINITE = 1e60  # From here on a value stands for infinity in Modelica, such as the time of an event that never comes.

Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Verification(Result):
    """How far an FMU's results are from OpenModelica's own, and whether all are within the limit."""

    errors: dict[str, float]  # Each output's RMS error over its RMS variation.
    limit: float
    passed: bool
    cosimulation_errors: dict[str, float]  # The same for the Co-Simulation side, which other tools use.
    provenance: Mapping[str, Any]

    def _data(self) -> Mapping[str, Any]:
        others = [self.cosimulation_errors.get(name) for name in self.errors]
        return {"output": list(self.errors), "error": list(self.errors.values()), "cosimulation_error": others}


@checked
def verify(
    name: str,
    sources: Sequence[PathLike] = (),
    stop: Quantity | None = None,
    input: TableLike | None = None,
    parameters: Mapping[str, Quantity] = {},
) -> Verification:
    """Compare a class's FMU, stepped by pycosim, with OpenModelica's own simulation of it.

    It is run by each engine, with many rows and with few, and the worst error counts. Its Co-Simulation side is
    run too, through FMPy and with long steps. Without an input table, each real input gets a mix of sines. A class
    without outputs is compared by its states.
    """
    model = Model.of(name, sources)
    fmu = Fmu.open(cached_fmu(model))
    start = fmu.experiment.start or 0.0
    stop = quantity("stop", (fmu.experiment.stop or start + 1) if stop is None else stop, "s")
    span = stop - start
    values = fmu.checked(parameters)
    if held := set(values).intersection(fmu.names("input")):
        raise InputError(f"{min(held)} is an input. To verify with it, give it a column in the --input table.")
    curves = _probing(fmu, start, span) if input is None else input_curves(fmu, input)
    if whole := set(curves).difference(_real_inputs(fmu)):
        raise InputError(f"OpenModelica's own simulation takes only real inputs. Leave {min(whole)} out of the table.")
    runs = [
        simulation.run(fmu, stop, span / rows, curves, values, start=start, engine=e) for e in ENGINES for rows in _ROWS
    ]
    texts = {
        key: str(bool(v)).lower() if fmu.variables[key].kind == "Boolean" else f"{v:.17g}" for key, v in values.items()
    }
    # OMPython would put the inputs that it is not given at zero.
    resting = {key: Polyline.constant(fmu.variables[key].start or 0) for key in _real_inputs(fmu)}
    theirs = simulate_natively(model, stop, span / _REFERENCE_ROWS, resting | curves, texts, list(runs[0])[1:], start)

    # Exactly at an event or a jump, either side's value is right.
    jumps = np.concatenate([t[:-1][np.diff(t) == 0] for t in (theirs["time"], *(c.knots for c in curves.values()))])
    if not (errors := _errors(runs, theirs, jumps, 1e-6 * span)):
        raise InputError(f"{name} has nothing to compare. Give it an output.")
    stepped = cosimulate(fmu, np.linspace(start, stop, _COMMUNICATION_STEPS + 1), curves, values, list(errors))
    cosimulation = _errors([stepped], theirs, jumps, 1e-6 * span)
    passed = all(error <= _LIMIT for error in (*errors.values(), *cosimulation.values()))
    return Verification(errors, _LIMIT, passed, cosimulation, provenance(fmu, values, "auto", stop=stop))


def _errors(runs: Sequence[Columns], theirs: Columns, jumps: np.ndarray, margin: float) -> dict[str, float]:
    """Each output's worst among the runs, over the rows that are clear of the jumps."""
    jumps, errors = np.r_[-np.inf, np.sort(jumps), np.inf], dict[str, float]()
    for ours in runs:
        time = ours["time"]
        clear = jumps[np.searchsorted(jumps, time - margin)] > time + margin
        for key in (key for key in ours if key in theirs and key != "time" and clear.any()):
            found, wanted = (np.clip(run[key], -_INFINITE, _INFINITE) for run in (ours, theirs))
            finite = wanted[np.abs(wanted) < _INFINITE]
            spread = max(finite.std(), 1e-4 * np.abs(finite).max(), 1e-9) if len(finite) else 1.0
            miss = found[clear] - np.interp(time[clear], theirs["time"], wanted)
            errors[key] = float(np.maximum(errors.get(key, 0.0), np.sqrt(np.mean(miss**2)) / spread))
    return errors


def _real_inputs(fmu: Fmu) -> list[str]:
    return [name for name in fmu.names("input") if fmu.variables[name].kind == "Real"]


def _probing(fmu: Fmu, start: float, span: float) -> dict[str, Polyline]:
    """Inputs that leave their start values smoothly, by about their usual size, and stay within their ranges."""
    time, curves = np.linspace(start, start + span, 501), {}
    for k, name in enumerate(_real_inputs(fmu)):
        variable = fmu.variables[name]
        wave = np.mean(
            [np.sin(2 * np.pi * (cycles + 0.37 * k) * (time - start) / span) for cycles in (1, 3.3, 11.7)], axis=0
        )
        usual = 0.02 if variable.unit == "m" else 0.1 * abs(variable.start or 10)
        size = describe(name).scale if describe(name).kind in ("force", "road") else usual
        curves[name] = Polyline(time, np.clip((variable.start or 0) + size * wave, variable.low, variable.high))
    for name in curves:
        if (slope := derivative_of(name)) and slope in curves:
            curves[slope] = Polyline(time, np.gradient(curves[name].values, time))
    return curves
