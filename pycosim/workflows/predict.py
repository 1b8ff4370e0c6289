"""pycosim predict"""

import logging
from collections.abc import Mapping

import numpy as np

from pycosim.rigs.logs import Reading, read_logs
from pycosim.rigs.response import respond
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import check_table_target
from pycosim.tables.units import Quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.parts.fitted import INPUTS, FittedSpring, load_spring

log = logging.getLogger(__name__)


def predict(
    surrogate: PathLike,
    file: PathLike,
    out: PathLike | None = None,
    *,
    sheet: PathLike | None = None,
    conditions: Mapping[str, Quantity] = {},
    columns: Mapping[str, str] = {},
    units: Mapping[str, str] = {},
    signs: Mapping[str, float | str] = {},
    pressure: str | None = None,
) -> dict[str, np.ndarray]:
    """The time, and the total force that a fitted spring gives on the motion of a log. The log needs no force."""
    if out is not None:
        check_table_target(out, [file, sheet])
    spring = load_spring(surrogate)
    reading = Reading(sheet, conditions, columns, units, signs, pressure)
    (one,), _ = read_logs([file], reading, spring.conventions, needs_force=False)
    result = {"time": one["time"].round(9), "force": respond(spring, one)["force"]}
    if beyond := spring.beyond({name: one[name] for name in INPUTS if name in one}):
        log.warning("%s", FittedSpring.describe(beyond))
    if out is not None:
        write_csv(out, result)
    return result
