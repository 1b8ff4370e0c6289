"""pycosim verify"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.native import simulate_natively
from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver import simulation
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import DERIVATIVES, SCALES
from pycosim.workflows.simulate import Inputs, input_curves

_ROWS = 2000
_LIMIT = 1e-3


@dataclass(frozen=True)
class Verification:
    errors: dict[str, float]  # Each output's RMS error over its RMS variation.
    limit: float
    passed: bool


def verify(
    name: str,
    sources: Sequence[PathLike] = (),
    stop: Quantity | None = None,
    input: Inputs | None = None,
    parameters: Mapping[str, Quantity] = {},
) -> Verification:
    """Compare a class's FMU, stepped by pycosim, with OpenModelica's own simulation of it.

    Without an input table, each real input gets a mix of sines.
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
    ours = simulation.run(fmu, stop, stop / _ROWS, curves, values)
    texts = {
        key: str(bool(v)).lower() if fmu.variables[key].kind == "Boolean" else f"{v:.17g}" for key, v in values.items()
    }
    # OMPython would put the inputs that it is not given at zero.
    resting = {key: Polyline.constant(fmu.variables[key].start or 0) for key in _real_inputs(fmu)}
    theirs = simulate_natively(model, stop, stop / _ROWS, resting | curves, texts)

    time = ours.pop("time")
    # Exactly at an event or a jump, either side's value is right.
    jumps = np.concatenate([t[:-1][np.diff(t) == 0] for t in (theirs["time"], *(c.knots for c in curves.values()))])
    near = np.abs(jumps * _ROWS / stop - np.round(jumps * _ROWS / stop)) < 1e-3
    clear = ~np.isin(np.arange(len(time)), np.round(jumps[near] * _ROWS / stop))
    errors = {}
    for key in filter(theirs.__contains__, ours):
        reference = np.interp(time[clear], theirs["time"], theirs[key])
        spread = max(reference.std(), 1e-4 * np.abs(reference).max(), 1e-9)
        errors[key] = float(np.sqrt(np.mean((ours[key][clear] - reference) ** 2)) / spread)
    if not errors:
        raise InputError(f"{name} has nothing to compare. Give it an output.")
    return Verification(errors, _LIMIT, all(error <= _LIMIT for error in errors.values()))


def _real_inputs(fmu: Fmu) -> list[str]:
    return [name for name in fmu.names("input") if fmu.variables[name].kind == "Real"]


def _probing(fmu: Fmu, stop: float) -> dict[str, Polyline]:
    """Inputs that leave their start values smoothly, by about their usual size, and stay within their ranges."""
    time, curves = np.linspace(0, stop, _ROWS // 4 + 1), {}
    for k, name in enumerate(_real_inputs(fmu)):
        variable = fmu.variables[name]
        wave = np.mean([np.sin(2 * np.pi * (cycles + 0.37 * k) * time / stop) for cycles in (1, 3.3, 11.7)], axis=0)
        size = SCALES.get(name) or (0.02 if variable.unit == "m" else 0.1 * abs(variable.start or 10))
        curves[name] = Polyline(time, np.clip((variable.start or 0) + size * wave, variable.low, variable.high))
    for name, slope in DERIVATIVES.items():
        if name in curves and slope in curves:
            curves[slope] = Polyline(time, np.gradient(curves[name].values, time))
    return curves
