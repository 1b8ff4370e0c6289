"""A measured log's motion, as a run for the rig."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pycosim.curves import Polyline, Spline
from pycosim.errors import InputError
from pycosim.files import PathLike
from pycosim.rigs.conditions import Run
from pycosim.tables.reader import TIME, Role, read
from pycosim.tables.sampling import evenly

_MOTION = Role("compression", "m", ("compression", "displacement", "disp", "stroke", "position", "x"))
_ROLES = (
    TIME,
    _MOTION,
    Role("force", None, ("force", "load"), required=False),
    Role("valve", None, ("valve",), required=False),
)
_LONGEST_STROKE = 0.5

log = logging.getLogger(__name__)


def replayed(path: PathLike, columns: Mapping[str, str], units: Mapping[str, str]) -> Run:
    """A column called compression is taken as it is. Any other is centred, and signed so that it raises the load."""
    table = read(path, _ROLES, columns, units)
    values, step = evenly(table)
    motion = values["compression"]
    if "compression" in table.unitless and np.ptp(motion) > _LONGEST_STROKE:
        raise InputError(f"{path} states no unit, and moves too far for metres. Add --unit compression=mm.")
    table.announce_units((TIME, _MOTION))
    if "compression" not in table.headings["compression"].lower():
        motion = motion - motion.mean()
        if "force" in values:
            motion *= np.copysign(1, values["force"].mean() * (motion @ values["force"]))
        else:
            log.warning("%s has no force column, so a rising displacement is taken as compression.", table.path.name)
    time, duration = table["time"] - table["time"][0], step * (len(motion) - 1)
    valve = Polyline(time, table["valve"].clip(0, 1)).held() if "valve" in values else Polyline.constant(1)
    return Run(f"replay-{Path(path).stem}", Spline.through(motion, step), valve, {}, duration, duration)
