"""pycosim simulate"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver import simulation
from pycosim.solver.batch import TOLERANCE
from pycosim.solver.blocks import Block
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_table
from pycosim.systems.fmu_block import attached_blocks
from pycosim.tables.results import TimeSeries
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.ports import derivative_of
from pycosim.vehicles.source import open_fmu

log = logging.getLogger(__name__)


@checked
def simulate(
    fmu: PathLike,
    stop: Quantity,
    step: Quantity,
    input: TableLike | None = None,
    parameters: Mapping[str, Any] = {},
    out: PathLike | None = None,
    *,
    outputs: Sequence[str] = (),
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    blocks: Sequence[Block] = (),
    tolerance: float = TOLERANCE,
    communication_step: Quantity | None = None,
    engine: str = "auto",
    overwrite: bool = False,
) -> TimeSeries:
    """Simulate any FMU, and give `time` and its outputs with a row every step from 0.

    `input` is a table, or arrays by name, with `time` and any of the FMU's inputs. They are interpolated linearly, and
    a repeated time is a jump.
    """
    with output_table(out, overwrite, [input]) as draft:
        opened, preset = open_fmu(fmu)
        opened, blocks = opened.adapted(step=communication_step), [*blocks, *attached_blocks(opened)]
        stop, step = quantity("stop", stop, "s"), quantity("step", step, "s")
        curves = {} if input is None else input_curves(opened, input, columns, units)
        values = {name: value for name, value in preset.items() if name not in curves} | opened.checked(parameters)
        unfed = set(opened.names("input")) - {*curves, *values, *(name for block in blocks for name in block.writes)}
        slopes = {name: slope for name in curves if (slope := derivative_of(name)) and slope in unfed}
        options: Any = {"outputs": outputs, "slopes": slopes, "blocks": blocks, "tolerance": tolerance}
        result = TimeSeries(simulation.run(opened, stop, step, curves, values, engine=engine, **options))
        if result["time"][-1] < stop - step:
            log.warning("%s ended the simulation after t = %g s.", opened.name, result["time"][-1])
        if draft:
            write_csv(draft, result)
    return result


def input_curves(
    fmu: Fmu, source: TableLike, columns: Mapping[str, str | int] = {}, units: Mapping[str, str] = {}
) -> dict[str, Polyline]:
    arrays = _from_table(fmu, source, columns, units)
    time = arrays.pop("time")
    if time[0] > 0:
        log.warning("The input starts at t = %g s, and holds its first values until then.", time[0])
    for name, values in arrays.items():
        fmu.check_values(name, values)
    return {name: Polyline(time, values) for name, values in arrays.items()}


def _from_table(
    fmu: Fmu, source: TableLike, columns: Mapping[str, str | int], units: Mapping[str, str]
) -> dict[str, np.ndarray]:
    from pycosim.tables.reader import TIME, Role, read

    inputs = fmu.names("input")
    roles = [Role(name, fmu.variables[name].unit, required=len(inputs) == 1) for name in inputs]
    table = read(source, [TIME, *roles], columns, units)
    table.check_rising("time", strictly=False)
    # A stray column may be a mistyped input, which would silently stay at its start value.
    unfed = [name for name in inputs if name not in table.values]
    for name in table.unused if unfed and not columns else ():
        if name not in fmu.variables:
            check_known(f"input in {table.path.name},", name, unfed)
    if len(table.values) == 1:
        raise InputError(
            f"{table.path} has no column for any input of {fmu.name}: {', '.join(inputs) or 'it has none'}."
        )
    return dict(table.values)
