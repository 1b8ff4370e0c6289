"""Drive a spring FMU through runs, all at once."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.metrics.stiffness import complex_stiffness
from pycosim.rigs.conditions import Condition, Run
from pycosim.solver.batch import Batch
from pycosim.tables.writer import grid

#: A log's columns, and the FMU's variable and the unit of each.
COLUMNS = {
    "compression": ("compression", "m"),
    "velocity": ("compressionVelocity", "m/s"),
    "force": ("force", "N"),
    "pressure": ("pressure", "Pa"),
    "temperature": ("temperature", "K"),
    "valve": ("valve", ""),
}
MAX_ROWS = 20_000_000
_TOLERANCE = 1e-5
_CHUNK = 1000
_ROWS_AT_ONCE = 2_000_000

Log = dict[str, np.ndarray]


def measure(
    spring: Fmu, values: Mapping[str, float], runs: Sequence[Run], rate: float, engine: str = "auto"
) -> Iterator[tuple[Run, Log]]:
    """Each run with its log. `values` holds for all, under a run's own."""
    for duration, alike in itertools.groupby(runs, key=lambda run: run.duration):
        group, rows = list(alike), max(1, math.floor(duration * rate + 1e-6))
        if rows > MAX_ROWS:
            raise InputError(f"{group[0].name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Lower the rate.")
        width = max(2, min(256, _ROWS_AT_ONCE // rows))
        for first in range(0, len(group), width):
            yield from _measure_together(spring, values, group[first : first + width], rate, rows, engine)


def _measure_together(
    spring: Fmu, values: Mapping[str, float], runs: Sequence[Run], rate: float, rows: int, engine: str
) -> Iterator[tuple[Run, Log]]:
    logged = {column: name for column, (name, _) in COLUMNS.items() if name in spring.variables}
    own = {name: spring.settable(name).start or 0.0 for run in runs for name in run.parameters}
    driven: dict[str, str | None] = {"compression": "compressionVelocity"}
    if "valve" in spring.names("input"):
        driven["valve"] = None
    with Batch(
        spring,
        len(runs),
        interval=1 / rate,
        samples=min(rows, _CHUNK),
        outputs=logged.values(),
        driven=driven,
        values={**own, **values},
        tolerance=_TOLERANCE,
        engine=engine,
    ) as batch:
        for lane, run in enumerate(runs):
            batch.drive(lane, "compression", run.compression)
            if "valve" in driven:
                batch.drive(lane, "valve", run.valve)
            for name, value in spring.checked(run.parameters).items():
                batch.set(name, value, lane)
        record = batch.record(rows)
        for lane in np.flatnonzero(batch.status).tolist():
            raise SimulationError(f"In the run {runs[lane].name}, {batch.failure(lane)}")
    for run, table in zip(runs, record, strict=True):
        kept = slice(max(0, rows - round(run.keep * rate)), None)
        columns = {column: table[kept, batch.column[name]] for column, name in logged.items()}
        yield run, {"time": grid(rows + 1, 1 / rate)[kept], **columns}


def stiffness_under_sine(
    spring: Fmu, values: Mapping[str, float], amplitude: float, frequency: float, valve: str, engine: str = "auto"
) -> complex:
    """The complex stiffness over the last two cycles of at least six, and at least 2 s."""
    cycles = max(6, math.ceil(2 * frequency))
    motion = f"sine:amplitude={amplitude},frequency={frequency}"
    run = Condition("sine", motion, valve, duration=cycles / frequency, keep=2 / frequency).run(
        np.random.default_rng(0)
    )
    ((_, log),) = measure(spring, values, [run], 64 * frequency, engine)
    return complex_stiffness(log["time"][1:], log["compression"][1:], log["force"][1:], frequency)
