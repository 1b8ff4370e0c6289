"""Reading a damper's curves from a user's table."""

import logging
import os
from dataclasses import replace

import numpy as np

from pycosim.errors import InputError
from pycosim.storage.formats import TableLike, existing_file
from pycosim.tables.cells import is_value
from pycosim.tables.containers import memory_columns
from pycosim.tables.grid import load, of_columns
from pycosim.tables.headings import Heading
from pycosim.tables.reader import Table, read
from pycosim.tables.role import Role

_VELOCITY = Role("velocity", "m/s", ("velocity", "speed", "vel", "v", "geschwindigkeit"))
_FORCE = Role("force", "N", ("force", "kraft"))
_BUMP = {"compression", "bump", "jounce"}
_FASTEST = 20.0  # m/s. Dampers are tested to about 3.
_WEAKEST = 20.0  # N. Forces that all lie below this, and have no unit, are in kN.
_STRONGEST, _SCATTER = 1e6, 0.02  # N; and the share of a curve's peak by which a measured point may stray.
_HEADINGS = "Head its columns like 'velocity [m/s]', 'soft [N]' and 'firm [N]'."

log = logging.getLogger(__name__)


def read_curves(source: TableLike, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The velocities in rising order, and a row of forces for each setting. Both are positive in rebound."""
    table = _table(source, name)
    rebound = 0 - table["velocity"] if _counts_bump(table.headings["velocity"]) else table["velocity"]
    order = np.argsort(rebound, kind="stable")
    velocities, lines = rebound[order], table.lines[order]
    # A row number, as pandas and R write it, would pass for a soft damper.
    roles = [role for role in table.values if role != "velocity" and not _is_row_number(table, role)]
    if not roles:
        raise InputError(f"{name} has no column of force. {_HEADINGS}")
    if (twice := np.flatnonzero(np.diff(velocities) == 0)).size:
        first, second = lines[twice[0] : twice[0] + 2]
        raise InputError(f"{name} has the same velocity in lines {first} and {second}. Keep one, or fit it as a log.")
    if not velocities[0] < 0 < velocities[-1]:
        raise InputError(f"{name} needs both directions: velocities below 0 for bump, and above 0 for rebound.")
    forces = np.array([table[role][order] for role in roles])
    _check_units(table, roles, name, np.abs(velocities).max(), np.abs(forces).max())
    forces -= [[np.interp(0, velocities, curve)] for curve in forces]
    # A damper resists, whichever way its rig counted the force.
    forces *= -1 if (forces @ velocities).sum() < 0 else 1
    headings = [table.headings[role] or role for role in roles]
    for heading, curve in zip(headings, forces, strict=True):
        if (driving := np.flatnonzero(curve * np.sign(velocities) < -_SCATTER * np.abs(curve).max())).size:
            raise InputError(
                f"In {name}, line {lines[driving[0]]}, '{heading}' pushes along with the motion, which no damper "
                "does. Give forces in bump the opposite sign to those in rebound."
            )
    work = forces @ velocities
    if (softer := np.flatnonzero(np.diff(work) < -_SCATTER * work[:-1])).size:
        before, after = headings[softer[0] : softer[0] + 2]
        raise InputError(f"In {name}, '{after}' is softer than '{before}'. Order the columns from softest to firmest.")
    return _levelled(velocities, forces)


def _table(source: TableLike, name: str) -> Table:
    """Every column of numbers but the velocity's is a force. With none named for it, the velocity is the first."""
    file = existing_file(source) if isinstance(source, str | os.PathLike) else None
    try:
        words = (*_VELOCITY.words, *_FORCE.words)
        grid = load(file, words, False, {}) if file else of_columns(memory_columns(source, {}))
        layout, blank = grid.layout, [""] * grid.layout.width
        headings = list(map(Heading.parse, layout.names or blank, layout.units or blank))
        # A curve with gaps must be refused, since without it each command would mean another setting.
        filled = [
            k
            for k, heading in enumerate(headings)
            if heading.fits("N", False) or any(is_value(str(cell)) for cell in grid.body[k].dropna())
        ]
        by_unit = [k for k in filled if headings[k].fits("m/s", False)]
        place = next(
            iter(by_unit + [k for k in filled if set(headings[k].words) & set(_VELOCITY.words)]), min(filled, default=0)
        )
        forces, texts = {f"column {k + 1}": k for k in filled if k != place}, [heading.text for heading in headings]
        places = forces | {"velocity": place}
        # Settings are often headed 1, 2 and 3, and the reader takes a number for such a heading first.
        columns = {
            role: texts[k] if texts[k] and texts.count(texts[k]) == 1 else str(k + 1) for role, k in places.items()
        }
        table = read(source, [_VELOCITY, *(replace(_FORCE, name=role) for role in forces)], columns, label=name)
        if any(table.headings[role] != texts[k] for role, k in places.items()):
            raise InputError(f"its columns cannot be told apart. {_HEADINGS}")
        return table
    except InputError as error:
        # The reader's options belong to the road here, and it takes headings that are bare numbers for data.
        cause, *remedies = str(error).rstrip(".").split(". ")
        is_of_headings = "--" in str(error) or "velocity in line 1," in cause
        remedy = _HEADINGS if is_of_headings else " ".join(f"{text}." for text in remedies)
        raise InputError(f"{cause if name in cause else f'Cannot read {name}: {cause}'}. {remedy}".strip()) from error


def _counts_bump(heading: str) -> bool:
    """As `Compression velocity` does. With any further word, as in `velocity, bump negative`, it may not."""
    words = set(Heading.parse(heading, "").words) - {*_VELOCITY.words, "damper", "piston"}
    return bool(words) and words <= _BUMP


def _is_row_number(table: Table, role: str) -> bool:
    return role in table.unitless and table[role][0] in (0, 1) and bool((np.diff(table[role]) == 1).all())


def _check_units(table: Table, roles: list[str], name: str, fastest: float, strongest: float) -> None:
    unstated = [role in table.unitless for role in roles]
    if fastest > _FASTEST or strongest > _STRONGEST or (all(unstated) and strongest < _WEAKEST):
        raise InputError(f"{name} reaches {fastest:,.4g} m/s and {strongest:,.4g} N, which no damper does. {_HEADINGS}")
    if any(unstated) and not all(unstated):
        raise InputError(f"{name} states a unit for only some of its forces. {_HEADINGS}")
    if assumed := ["velocity in m/s"] * ("velocity" in table.unitless) + ["force in N"] * unstated[0]:
        log.warning("%s lacks a unit, so it is read with %s.", name, " and ".join(assumed))


def _levelled(velocities: np.ndarray, forces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A curve that falls at an end goes on level, since along its last segment it would come to drive the motion."""
    rates = np.diff(forces) / np.diff(velocities)
    if (rates[:, [0, -1]] >= 0).all():
        return velocities, forces
    before, after = forces[:, 0] - rates[:, 0].clip(0), forces[:, -1] + rates[:, -1].clip(0)
    return np.r_[velocities[0] - 1, velocities, velocities[-1] + 1], np.column_stack([before, forces, after])
