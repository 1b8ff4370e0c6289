"""A measured log's motion, as a run for the rig."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pycosim.numerics.curves import Polyline, Spline
from pycosim.rigs.conditions import Run
from pycosim.rigs.conventions import check_units, is_compression, signs_of
from pycosim.rigs.logs import FORCE, MOTION
from pycosim.storage.formats import TableLike
from pycosim.tables.reader import TIME, VALVE, paths_of, read
from pycosim.tables.sampling import evenly

_ROLES = (TIME, MOTION, replace(FORCE, unit=None, required=False), VALVE)

log = logging.getLogger(__name__)


def replayed(logs: Sequence[TableLike], columns: Mapping[str, str | int], units: Mapping[str, str]) -> list[Run]:
    return [_run(source, path, columns, units) for source, path in zip(logs, paths_of(logs), strict=True)]


def _run(source: TableLike, path: Path, columns: Mapping[str, str | int], units: Mapping[str, str]) -> Run:
    """A column called compression is taken as it is. Any other is centred, and signed so that it raises the load."""
    table = read(source, _ROLES, columns, units, path.name)
    values, step = evenly(table)
    motion = values["compression"]
    check_units(table, ["time", "compression"])
    table.announce_units((TIME, MOTION))
    if not is_compression(table):
        motion = (motion - motion.mean()) * signs_of(table, values, {}, None if "force" in values else 1)["compression"]
        if "force" not in values:
            log.warning("%s has no force column, so a rising displacement is taken as compression.", table.path.name)
    time, duration = table["time"] - table["time"][0], step * (len(motion) - 1)
    valve = Polyline(time, table["valve"].clip(0, 1)).held() if "valve" in values else Polyline.constant(1)
    return Run(f"replay-{path.stem}", Spline.through(motion, step), valve, {}, duration, duration)
