"""pycosim simulate"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver import simulation
from pycosim.solver.batch import TOLERANCE
from pycosim.solver.blocks import Block
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import check_table_target
from pycosim.systems.fmu_block import attached_blocks
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.ports import DERIVATIVES
from pycosim.vehicles.source import open_fmu

Inputs = PathLike | Mapping[str, Any]

log = logging.getLogger(__name__)


def simulate(
    fmu: PathLike,
    stop: Quantity,
    step: Quantity,
    input: Inputs | None = None,
    parameters: Mapping[str, Quantity] = {},
    out: PathLike | None = None,
    *,
    outputs: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    units: Mapping[str, str] = {},
    blocks: Sequence[Block] = (),
    tolerance: float = TOLERANCE,
    communication_step: Quantity | None = None,
) -> dict[str, np.ndarray]:
    """Simulate any FMU, and give `time` and its outputs with a row every step from 0.

    `input` is a table, or arrays by name, with `time` and any of the FMU's inputs. They are interpolated linearly, and
    a repeated time is a jump.
    """
    if out is not None:
        check_table_target(out, [input])
    opened, preset = open_fmu(fmu)
    opened, blocks = opened.adapted(step=communication_step), [*blocks, *attached_blocks(opened)]
    stop, step = quantity("stop", stop, "s"), quantity("step", step, "s")
    curves = {} if input is None else input_curves(opened, input, columns, units)
    values = {name: value for name, value in preset.items() if name not in curves} | opened.checked(parameters)
    unfed = set(opened.names("input")) - {*curves, *values, *(name for block in blocks for name in block.writes)}
    slopes = {name: slope for name, slope in DERIVATIVES.items() if name in curves and slope in unfed}
    result = simulation.run(
        opened, stop, step, curves, values, outputs=outputs, slopes=slopes, blocks=blocks, tolerance=tolerance
    )
    if result["time"][-1] < stop - step:
        log.warning("%s ended the simulation after t = %g s.", opened.name, result["time"][-1])
    if out is not None:
        write_csv(out, result)
    return result


def input_curves(
    fmu: Fmu, source: Inputs, columns: Mapping[str, str] = {}, units: Mapping[str, str] = {}
) -> dict[str, Polyline]:
    arrays = _from_arrays(fmu, source) if hasattr(source, "items") else _from_file(fmu, source, columns, units)
    time = arrays.pop("time")
    if time[0] > 0:
        log.warning("The input starts at t = %g s, and holds its first values until then.", time[0])
    for name, values in arrays.items():
        fmu.check_values(name, values)
    return {name: Polyline(time, values) for name, values in arrays.items()}


def _from_arrays(fmu: Fmu, source: Any) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, values in source.items():
        elements, numbers = fmu.elements([name]), np.array(values, float)
        # An array input has a row of values for each time.
        if elements != [name] and numbers.ndim > 1 and numbers[0].size == len(elements):
            arrays.update(zip(elements, numbers.reshape(len(numbers), -1).T.copy(), strict=True))
        else:
            arrays[name] = numbers
    time = arrays.get("time", np.zeros(0))
    if time.ndim != 1 or not time.size or (np.diff(time) < 0).any():
        raise InputError("The input needs an array 'time' that never falls.")
    for name, values in arrays.items():
        check_known("input", name, ("time", *fmu.names("input")))
        if values.shape != time.shape or not np.isfinite(values).all():
            raise InputError(f"The input {name} must have a finite value for each of the {len(time)} times.")
    return arrays


def _from_file(fmu: Fmu, path: Any, columns: Mapping[str, str], units: Mapping[str, str]) -> dict[str, np.ndarray]:
    from pycosim.tables.reader import TIME, Role, read

    inputs = fmu.names("input")
    roles = [Role(name, fmu.variables[name].unit, required=len(inputs) == 1) for name in inputs]
    table = read(path, [TIME, *roles], columns, units)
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
