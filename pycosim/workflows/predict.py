"""pycosim predict"""

import logging
from collections.abc import Mapping

from pycosim.errors.arguments import checked
from pycosim.rigs.logs import Reading, read_logs
from pycosim.rigs.response import respond
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_table
from pycosim.tables.results import TimeSeries
from pycosim.tables.units import Quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.parts.fitted import INPUTS, FittedSpring, load_spring

log = logging.getLogger(__name__)


@checked
def predict(
    surrogate: PathLike,
    file: TableLike,
    out: PathLike | None = None,
    *,
    sheet: TableLike | None = None,
    conditions: Mapping[str, Quantity] = {},
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    signs: Mapping[str, float | str] = {},
    pressure: str | None = None,
    overwrite: bool = False,
) -> TimeSeries:
    """The time, and the total force that a fitted spring gives on the motion of a log. The log needs no force."""
    with output_table(out, overwrite, [file, sheet]) as draft:
        spring = load_spring(surrogate)
        reading = Reading(sheet, conditions, columns, units, signs, pressure)
        (one,), _ = read_logs([file], reading, spring.conventions, needs_force=False)
        result = TimeSeries(time=one["time"].round(9), force=respond(spring, one)["force"])
        if beyond := spring.beyond({name: one[name] for name in INPUTS if name in one}):
            log.warning("%s", FittedSpring.describe(beyond, "damper" if "command" in spring.conventions else "spring"))
        if draft:
            write_csv(draft, result)
    return result
