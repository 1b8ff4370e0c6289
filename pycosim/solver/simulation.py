"""Simulate one instance of an FMU in open loop."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pycosim.errors import InputError, check_range
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver.batch import TOLERANCE, Batch
from pycosim.solver.blocks import Block
from pycosim.solver.workspace import Status
from pycosim.tables.writer import grid

MAX_VALUES = 400_000_000
_CHUNK = 256  # Rows in one advance.
# However few rows are asked for, a model at rest is looked at often enough to notice what time does to it.
_TIME_SHARE = 0.002


def run(
    fmu: Fmu,
    stop: float,
    step: float,
    curves: Mapping[str, Polyline] = {},
    values: Mapping[str, float] = {},
    *,
    start: float = 0.0,
    outputs: Iterable[str] = (),
    slopes: Mapping[str, str] = {},
    blocks: Sequence[Block] = (),
    tolerance: float = TOLERANCE,
    engine: str = "auto",
) -> dict[str, np.ndarray]:
    """`time` and the outputs, with a row every step from the start until the stop or until the model terminates.

    `slopes` maps an input in `curves` to the input that takes its derivative.
    """
    check_range("start", start, -1e12, 1e12, unit="s")
    # Far from zero, a double cannot tell close times apart.
    check_range("step", step, max(1e-12, 1e-10 * abs(start)), unit="s")
    check_range("stop", stop, start + step * (1 - 1e-6), unit="s")
    # A model with no outputs is still worth looking at.
    names = fmu.elements(outputs) or list(fmu.names("output") or fmu.states or fmu.names("local"))
    rows = max(1, _steps(start, stop, step))
    if rows * (len(names) + 1) > MAX_VALUES:
        raise InputError(
            f"That is {rows:,} rows, and the limit is {MAX_VALUES // (len(names) + 1):,}. Use a longer step."
        )
    with Batch(
        fmu,
        start=start,
        interval=step,
        samples=min(rows, _CHUNK),
        outputs=names,
        driven={name: slopes.get(name) for name in curves},
        values=values,
        blocks=blocks,
        tolerance=tolerance,
        engine=engine,
        time_share=_TIME_SHARE,
    ) as batch:
        for name, curve in curves.items():
            batch.drive(0, name, as_fed(fmu, name, curve))
        (record,) = batch.record(rows)
        if batch.status[0] == Status.ENDED:
            record = record[: _steps(start, batch.time[0], step) + 1]
        else:
            batch.raise_failure()
    time = grid(len(record), step)
    if start:
        time = np.round(start + time, 14 - int(np.log10(abs(start) + time[-1]))) + 0.0
    return {"time": time} | {name: record[:, batch.column[name]] for name in names}


def as_fed(fmu: Fmu, name: str, curve: Polyline) -> Polyline:
    """A discrete input has no values between, so it keeps each until the next."""
    return curve if fmu.variables[name].is_continuous else curve.held()


def _steps(start: float, stop: float, step: float) -> int:
    return math.floor((stop - start + 1e-15 * abs(start)) / step * (1 + 1e-12))
