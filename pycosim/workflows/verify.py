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
from pycosim.solver import simulation
from pycosim.solver.engines.choice import ENGINES
from pycosim.storage.formats import PathLike, TableLike
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import derivative_of, describe
from pycosim.workflows.simulate import input_curves

# OpenModelica's own steps can pass over a pulse, and its delays are only as fine as its rows, so it gets many.
_REFERENCE_ROWS = 50_000
# A result must not depend on the rows that are asked for.
_ROWS = (2000, 16)
_LIMIT = 1e-3


@dataclass(frozen=True)
class Verification(Result):
    errors: dict[str, float]  # Each output's RMS error over its RMS variation.
    limit: float
    passed: bool

    def _data(self) -> Mapping[str, Any]:
        return {"output": list(self.errors), "error": list(self.errors.values())}


@checked
def verify(
    name: str,
    sources: Sequence[PathLike] = (),
    stop: Quantity | None = None,
    input: TableLike | None = None,
    parameters: Mapping[str, Quantity] = {},
) -> Verification:
    """Compare a class's FMU, stepped by pycosim, with OpenModelica's own simulation of it.

    It is run by each engine, with many rows and with few, and the worst error counts. Without an input table, each
    real input gets a mix of sines.
    """
    model = Model.of(name, sources)
    fmu = Fmu.open(cached_fmu(model))
    declared = getattr(fmu.description.defaultExperiment, "stopTime", None)
    stop = quantity("stop", (declared or 1.0) if stop is None else stop, "s")
    values = fmu.checked(parameters)
    if held := set(values).intersection(fmu.names("input")):
        raise InputError(f"{min(held)} is an input. To verify with it, give it a column in the --input table.")
    curves = _probing(fmu, stop) if input is None else input_curves(fmu, input)
    if whole := set(curves).difference(_real_inputs(fmu)):
        raise InputError(f"OpenModelica's own simulation takes only real inputs. Leave {min(whole)} out of the table.")
    runs = [simulation.run(fmu, stop, stop / rows, curves, values, engine=e) for e in ENGINES for rows in _ROWS]
    texts = {
        key: str(bool(v)).lower() if fmu.variables[key].kind == "Boolean" else f"{v:.17g}" for key, v in values.items()
    }
    # OMPython would put the inputs that it is not given at zero.
    resting = {key: Polyline.constant(fmu.variables[key].start or 0) for key in _real_inputs(fmu)}
    theirs = simulate_natively(model, stop, stop / _REFERENCE_ROWS, resting | curves, texts, list(runs[0])[1:])

    # Exactly at an event or a jump, either side's value is right.
    jumps = np.concatenate([t[:-1][np.diff(t) == 0] for t in (theirs["time"], *(c.knots for c in curves.values()))])
    jumps, errors = np.r_[-np.inf, np.sort(jumps), np.inf], dict[str, float]()
    for ours in runs:
        time, margin = ours.pop("time"), 1e-6 * stop
        clear = jumps[np.searchsorted(jumps, time - margin)] > time + margin
        for key in filter(theirs.__contains__, ours if clear.any() else ()):
            spread = max(theirs[key].std(), 1e-4 * np.abs(theirs[key]).max(), 1e-9)
            miss = ours[key][clear] - np.interp(time[clear], theirs["time"], theirs[key])
            errors[key] = max(errors.get(key, 0.0), float(np.sqrt(np.mean(miss**2)) / spread))
    if not errors:
        raise InputError(f"{name} has nothing to compare. Give it an output.")
    return Verification(errors, _LIMIT, all(error <= _LIMIT for error in errors.values()))


def _real_inputs(fmu: Fmu) -> list[str]:
    return [name for name in fmu.names("input") if fmu.variables[name].kind == "Real"]


def _probing(fmu: Fmu, stop: float) -> dict[str, Polyline]:
    """Inputs that leave their start values smoothly, by about their usual size, and stay within their ranges."""
    time, curves = np.linspace(0, stop, 501), {}
    for k, name in enumerate(_real_inputs(fmu)):
        variable = fmu.variables[name]
        wave = np.mean([np.sin(2 * np.pi * (cycles + 0.37 * k) * time / stop) for cycles in (1, 3.3, 11.7)], axis=0)
        usual = 0.02 if variable.unit == "m" else 0.1 * abs(variable.start or 10)
        size = describe(name).scale if describe(name).kind in ("force", "road") else usual
        curves[name] = Polyline(time, np.clip((variable.start or 0) + size * wave, variable.low, variable.high))
    for name in curves:
        if (slope := derivative_of(name)) and slope in curves:
            curves[slope] = Polyline(time, np.gradient(curves[name].values, time))
    return curves
