"""pycosim simulate"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver import simulation
from pycosim.solver.batch import TOLERANCE
from pycosim.solver.blocks import Block
from pycosim.solver.tuning import tuned
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_file, output_table
from pycosim.systems.fmu_block import FmuBlock, with_fmu_blocks
from pycosim.tables.results import TimeSeries
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.ports import by_variable, derivative_of
from pycosim.vehicles.source import open_fmu

log = logging.getLogger(__name__)

_ROWS = 500  # If neither the user nor the FMU states a step.


@checked
def simulate(
    fmu: PathLike,
    stop: Quantity | None = None,
    step: Quantity | None = None,
    input: TableLike | None = None,
    parameters: Mapping[str, Any] = {},
    out: PathLike | None = None,
    *,
    start: Quantity | None = None,
    report: PathLike | None = None,
    outputs: Sequence[str] = (),
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    blocks: Sequence[Block | FmuBlock] = (),
    tolerance: float | None = None,
    communication_step: Quantity | None = None,
    engine: str = "auto",
    overwrite: bool = False,
) -> TimeSeries:
    """Simulate any FMU or system, and give `time` and its outputs with a row every step.

    `start`, `stop` and `step` default to the model's own experiment. `parameters` sets parameters of every kind, the
    start values of states, and inputs that are held.

    `input` is a table, or arrays by name, with `time` and any of the inputs and tunable parameters. Continuous inputs
    are interpolated linearly, and a repeated time is a jump. The others keep each value until the next.

    `out` names a CSV file to write, and `report` an HTML page with plots of the outputs and of the table's columns.
    """
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report is '{report}', but must be a file whose name ends in .html.")
    with (
        output_table(out, overwrite, [input]) as draft,
        nullcontext() if report is None else output_file(report, overwrite, [input]) as page,
    ):
        opened, preset = open_fmu(fmu)
        opened, given = opened.with_values(by_variable(opened, parameters))
        opened, coded = with_fmu_blocks(opened.adapted(step=communication_step), blocks)
        curves = {} if input is None else input_curves(opened, input, columns, units, tunes=True)
        for name in set(opened.names("parameter")).intersection(curves).difference(given):
            if np.ptp(curves[name].values) == 0:
                given |= opened.checked({name: curves.pop(name).values[0]})
        opened = tuned(opened, curves)
        run = _experiment(opened, start, stop, step, tolerance, curves)
        values = {name: value for name, value in preset.items() if name not in curves} | given
        unfed = set(opened.names("input")) - {*curves, *values, *(name for block in coded for name in block.writes)}
        slopes = {name: slope for name in curves if (slope := _slope_of(name)) in unfed}
        options: Any = {"outputs": outputs, "slopes": slopes, "blocks": coded, "engine": engine}
        result = TimeSeries(simulation.run(opened, curves=curves, values=values, **run, **options))
        warnings = _warnings(opened, result["time"], run, curves, stop is None)
        for warning in warnings:
            log.warning(warning)
        if page:
            from pycosim.report.provenance import provenance
            from pycosim.report.simulation import write_simulation_report

            shown = {**result, **{n: simulation.as_fed(opened, n, c)(result["time"]) for n, c in curves.items()}}
            record = provenance(opened, {**opened.configuration, **values}, engine, **run)
            write_simulation_report(page, opened.name, shown, opened.variables, record, warnings)
        if draft:
            write_csv(draft, result)
    return result


def _slope_of(name: str) -> str:
    """The input that would take this one's derivative, in the same component of a system."""
    owner, dot, own = name.rpartition(".")
    return f"{owner}{dot}{slope}" if (slope := derivative_of(own)) else ""


def _experiment(
    fmu: Fmu,
    start: Quantity | None,
    stop: Quantity | None,
    step: Quantity | None,
    tolerance: float | None,
    curves: Mapping[str, Polyline],
) -> dict[str, Any]:
    """What the user states, or else what the model does. Failing both, the run lasts as long as the table, or 1 s."""
    own, times = fmu.experiment, next((curve.knots for curve in curves.values()), None)
    first = (own.start or 0.0) if start is None else quantity("start", start, "s")
    if stop is not None:
        last = quantity("stop", stop, "s")
    elif own.stop is not None:
        last = own.stop
    else:
        last = first + 1 if times is None or times[-1] <= first else float(times[-1])
    if last <= first and (first or stop is None):
        source = f"The experiment of {fmu.name} states the {'stop' if stop is None else 'start'}. "
        raise InputError(
            f"The run would start at {first:g} s and stop at {last:g} s. {source * (None in (start, stop))}"
            "Give an earlier --start or a later --stop."
        )
    fitting = (h for h in (own.step, fmu.fixed_step if fmu.is_cosimulated else None) if h and h <= last - first)
    interval = next(fitting, abs(last - first) / _ROWS or 1.0) if step is None else quantity("step", step, "s")
    if tolerance is None:
        tolerance = max(1e-12, min(TOLERANCE, own.tolerance or TOLERANCE))
    return {"start": first, "stop": last, "step": interval, "tolerance": tolerance}


def _warnings(
    fmu: Fmu, time: np.ndarray, run: Mapping[str, float], curves: Mapping[str, Polyline], has_own_stop: bool
) -> list[str]:
    first, last = next((curve.knots[[0, -1]] for curve in curves.values()), (run["start"], run["stop"]))
    warnings = {
        f"The input starts at t = {first:g} s, and holds its first values until then.": first > run["start"],
        f"The input goes on until t = {last:g} s, but the experiment of {fmu.name} stops at {run['stop']:g} s. "
        "Give --stop to run longer.": has_own_stop and last > run["stop"] + run["step"],
        f"{fmu.name} ended the simulation after t = {time[-1]:g} s.": time[-1] < run["stop"] - run["step"],
    }
    return [warning for warning, applies in warnings.items() if applies]


def input_curves(
    fmu: Fmu,
    source: TableLike,
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    tunes: bool = False,
) -> dict[str, Polyline]:
    """A curve for each input that a table has a column for. With `tunes`, for each parameter too."""
    arrays = _from_table(fmu, source, columns, units, set(fmu.names("parameter") if tunes else ()))
    time = arrays.pop("time")
    for name, values in arrays.items():
        fmu.check_values(name, values)
        for value in (values.min(), values.max()) if name not in fmu.names("input") else ():
            fmu.checked({name: value})
    return {name: Polyline(time, values) for name, values in arrays.items()}


def _from_table(
    fmu: Fmu, source: TableLike, columns: Mapping[str, str | int], units: Mapping[str, str], parameters: set[str]
) -> dict[str, np.ndarray]:
    from pycosim.tables.headings import Heading
    from pycosim.tables.reader import TIME, Role, Table, read

    def among(names: Iterable[str]) -> list[str]:
        return [name for name in fmu.elements(dict.fromkeys(names)) if name in parameters]

    def with_roles(tuning: list[str]) -> Table:
        is_needed = len(inputs) == 1 and not tuning
        roles = [Role(name, fmu.variables[name].unit, required=is_needed) for name in (*inputs, *tuning)]
        return read(source, [TIME, *roles], columns, units)

    # Only a column with exactly a parameter's name is one, so the headings are looked at first.
    inputs, named = fmu.names("input"), [*columns, *units]
    try:
        table = with_roles(among(named))
    except InputError:
        if not parameters or not (found := among(read(source, [replace(TIME, required=False)]).unused)):
            raise
    else:
        guessed = (text for role, text in table.headings.items() if role in inputs and role not in (text, *columns))
        found = among([*table.unused, *(Heading.parse(text, "").name for text in guessed)])
    if found:
        table = with_roles(among([*named, *found]))
    table.check_rising("time", strictly=False)
    # A stray column may be a mistyped input, which would silently stay at its start value.
    unfed = [name for name in inputs if name not in table.values]
    for name in table.unused if unfed and not columns else ():
        if name not in fmu.variables:
            check_known(f"input in {table.path.name},", name, [*unfed, *sorted(parameters)])
    if len(table.values) == 1:
        raise InputError(
            f"{table.path} has no column for any input of {fmu.name}: {', '.join(inputs) or 'it has none'}."
        )
    return dict(table.values)
