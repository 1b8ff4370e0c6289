"""The one way in which a user's table is read: columns are found by their role, and converted to SI."""

import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pycosim.errors import InputError, check_count, check_known
from pycosim.storage.formats import TableLike, existing_file
from pycosim.tables.arrays import arrays_among
from pycosim.tables.cells import words_of
from pycosim.tables.containers import memory_columns
from pycosim.tables.grid import Grid, load, of_columns
from pycosim.tables.headings import Heading
from pycosim.tables.layout import TableLayout
from pycosim.tables.role import Role
from pycosim.tables.rows import rows_of
from pycosim.tables.units import conversion, is_scaled, units_among

TIME = Role("time", "s", ("time", "timestamp", "t", "zeit", "seconds", "datetime", "tout"))
VALVE = Role("valve", None, ("valve",), required=False, labels={"open": 1, "shut": 0, "closed": 0})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    path: Path
    values: Mapping[str, np.ndarray]
    headings: Mapping[str, str]
    lines: np.ndarray
    unitless: frozenset[str]  # The roles whose unit the file does not state. They were taken as SI.
    unused: tuple[str, ...]
    texts: Mapping[str, list[str]]
    units: Mapping[str, str]  # As the user or the file states them, for each role.
    spare: Mapping[Heading, np.ndarray]  # The unused columns that hold numbers, if they were asked for.

    def __getitem__(self, role: str) -> np.ndarray:
        return self.values[role]

    def check_rising(self, role: str, strictly: bool = True) -> None:
        steps = np.diff(self[role])
        if (faulty := np.flatnonzero(steps <= 0 if strictly else steps < 0)).size:
            before, after = self[role][faulty[0] : faulty[0] + 2]
            raise InputError(
                f"{self.path}, line {self.lines[faulty[0] + 1]}: {role} goes from {before:.10g} to {after:.10g}, but "
                "must rise. Sort the rows, save more decimals, or split the file there."
            )

    def announce_units(self, roles: Sequence[Role]) -> None:
        """Say which units were assumed, once the caller has found the values plausible."""
        if assumed := [f"{role.name} in {role.unit}" for role in roles if role.name in self.unitless]:
            log.warning("%s states no unit, so it is read with %s.", self.path.name, " and ".join(assumed))


def read(
    source: TableLike,
    roles: Sequence[Role],
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    label: str = "the given table",
    keep_spare: bool = False,
    narrow: Callable[[Sequence[Heading]], Sequence[Role]] | None = None,
) -> Table:
    """Read CSV, TSV, a whitespace table, a workbook, a MATLAB file, a DataFrame or a dict of arrays.

    `columns` settles a role's column: by name, by number from 1, or as `none`. `units` settles its unit.
    `label` stands for the path of a table that is not a file. For a table that comes in several forms, `narrow`
    picks from the roles those that its headings call for.
    """
    file = existing_file(source) if isinstance(source, str | os.PathLike) else Path(label)
    for name in (*columns, *units):
        check_known("column role", name, [role.name for role in roles])
    names = (*columns.values(), *(name for role in roles for name in (role.name, *role.words)))
    words = dict.fromkeys(word for name in names for word in words_of(str(name)))
    arrays = arrays_among(role.name for role in roles)
    try:
        if isinstance(source, str | os.PathLike):
            grid = load(file, words, any(role.text for role in roles), arrays)
        else:
            grid = of_columns(memory_columns(source, arrays))
        layout, blank = grid.layout, [""] * grid.layout.width
        headings = list(map(Heading.parse, layout.names or blank, layout.units or blank))
        roles = narrow(headings) if narrow else roles
        places = _assign(grid, headings, roles, columns, units)
        rows = rows_of(grid, [(role, places[role.name]) for role in roles if role.name in places])
        unitless = set()
        for role in (role for role in roles if role.name in rows.values and role.name not in rows.clocks):
            unit = units.get(role.name) or _stated_unit(role, headings[places[role.name]], layout)
            if not unit or not role.unit:
                _check_plain(role, unit, rows.values[role.name])
                unitless.add(role.name)
            elif found := conversion(unit, role.unit):
                rows.values[role.name] = rows.values[role.name] * found[0] + found[1]
            else:
                raise InputError(
                    f"{role.name} is in '{unit}', which does not convert to {role.unit}. State its unit with "
                    f"--unit {role.name}=UNIT, or choose another column with --column {role.name}=NAME{role.way_out}"
                )
    except InputError as error:
        raise InputError(f"Cannot read {file}: {str(error).rstrip('.')}.") from error
    unused = tuple(heading.name for k, heading in enumerate(headings) if heading.name and k not in places.values())
    chosen = {role: headings[k].text for role, k in places.items()}
    stated = {role: units.get(role) or headings[k].below or headings[k].unit for role, k in places.items()}
    spare = _spare(grid, headings, places.values(), rows.lines) if keep_spare else {}
    return Table(file, rows.values, chosen, rows.lines, frozenset(unitless), unused, rows.texts, stated, spare)


def _spare(grid: Grid, headings: list[Heading], taken: Collection[int], lines: np.ndarray) -> dict[Heading, np.ndarray]:
    """A gap keeps the value before it, as a slow channel does. A column with no name goes by its number."""
    spare = {}
    for k, heading in enumerate(headings):
        if k not in taken:
            cells = grid.body[k].reindex(lines)
            if cells.dtype.kind not in "fiub":
                cells = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
            values = cells.ffill().bfill().to_numpy(float)
            if np.isfinite(values).all():
                spare[heading if heading.text else Heading.parse(str(k + 1), heading.below)] = values
    return spare


def paths_of(sources: Iterable[TableLike], label: str = "table") -> list[Path]:
    """A table that is not a file is named by its place in the list, as `table-2`."""
    return [Path(s if isinstance(s, str | os.PathLike) else f"{label}-{k}") for k, s in enumerate(sources, start=1)]


def _stated_unit(role: Role, heading: Heading, layout: TableLayout) -> str:
    if not role.unit or heading.text == role.name:
        unit = heading.below or ("" if heading.text == role.name else heading.unit)
    else:
        unit = heading.unit_for(role.unit)
    if role.unit and not unit:
        for line, row in enumerate(layout.above, start=1):
            # The header's own units belong to their columns.
            is_header = heading.text in (cell.lstrip("#% ") for cell in row) or (
                any(layout.units) and line == layout.first
            )
            mentioned = () if is_header else units_among(" ".join(row))
            if other := next((u for u in mentioned if conversion(u, role.unit) not in (None, (1, 0))), None):
                raise InputError(
                    f"line {line} mentions {other}, but the column of {role.name} has no unit. State it with "
                    f"--unit {role.name}={other} or --unit {role.name}={role.unit}"
                )
    return unit


def _check_plain(role: Role, unit: str, values: np.ndarray) -> None:
    """Refuse a column that would be taken as it is, where that must be wrong."""
    if role.unit == "" and is_scaled(unit):
        raise InputError(
            f"{role.name} is in '{unit}', but the model declares no unit to convert it to. Declare one in the "
            "model, or give the column in the model's own unit with none in its name"
        )
    if role == TIME and values[0] > 1e11:
        raise InputError(f"time starts at {values[0]:.0f}, too late for seconds. Add --unit time=ms, =us or =ns")
    if role == TIME and 36_000 < values[0] < 73_000 and np.ptp(values) < 1:
        raise InputError("time looks like a spreadsheet's dates. Add --unit time=day, or else --unit time=s")


def _assign(
    grid: Grid,
    headings: list[Heading],
    roles: Sequence[Role],
    columns: Mapping[str, str | int],
    units: Mapping[str, str],
) -> dict[str, int]:
    """The column of each role that has one."""
    roles = [role for role in roles if role.required or str(columns.get(role.name, "")).lower() != "none"]
    places = {role.name: _chosen(headings, columns[role.name]) for role in roles if role.name in columns}
    free = [k for k in range(len(headings)) if grid.body[k].notna().any() and k not in places.values()]
    # Exact names are settled first, so that a looser match cannot take their column.
    for loosely in (False, True):
        for role in (role for role in roles if role.name not in places):
            found = _matches(headings, free, role, loosely)
            if found and role.name not in units and not any(headings[k].fits(role.unit, True) for k in found):
                # Load (N) beats Force (V).
                found = _matches(headings, [k for k in free if headings[k].fits(role.unit, False)], role, True) or found
            if not all(_is_copy(grid, headings, k, found[0]) for k in found[1:]):
                listed = " or ".join(f"'{headings[k].text}'" for k in found)
                raise InputError(f"{role.name} could be {listed}. Choose with --column {role.name}=NAME{role.way_out}")
            if found:
                places[role.name] = found[0]
                free.remove(found[0])
    missing = [role.name for role in roles if role.required and role.name not in places]
    if len(missing) == len(free) and all(role.required for role in roles):
        return places | dict(zip(missing, free, strict=True))
    if missing:
        listed = ", ".join(grid.layout.names) or f"1 to {len(headings)}, with no names"
        raise InputError(
            f"no column is {missing[0]}. Choose one with --column {missing[0]}=NAME or NUMBER, from: {listed}"
            + next(role.way_out for role in roles if role.name == missing[0])
        )
    return places


def _is_copy(grid: Grid, headings: list[Heading], k: int, other: int) -> bool:
    units = {(heading.unit, heading.below) for heading in (headings[k], headings[other])}
    return len(units) == 1 and grid.body[k].equals(grid.body[other])


def _chosen(headings: list[Heading], choice: str | int) -> int:
    if not isinstance(choice, str):
        check_count("A column's number", choice, 1, len(headings))
        return choice - 1
    if len(exact := [k for k, heading in enumerate(headings) if heading.text == choice]) == 1:
        return exact[0]
    known = {str(k + 1): k for k in range(len(headings))}
    for label in ("name", "text"):
        labels = [getattr(heading, label).lower() for heading in headings]
        known |= {text: k for k, text in enumerate(labels) if text and labels.count(text) == 1}
    check_known("column", choice.lower(), known)
    return known[choice.lower()]


def _matches(headings: list[Heading], free: list[int], role: Role, loosely: bool) -> list[int]:
    if loosely:
        tiers = [[k for k in free if word in headings[k].words] for word in role.words]
    else:
        tiers = [[k for k in free if role.name in (headings[k].text, headings[k].name)]]
        tiers.append([k for k in free if re.sub(r"[\s_]", "", headings[k].name).lower() == role.name.lower()])
    # A later word tells apart the columns that share an earlier one, as in acc_x and acc_z.
    found: list[int] = []
    for tier in tiers:
        found = [k for k in found if k in tier] or found or tier
    found = [k for k in found if headings[k].fits(role.unit, True)] or found
    return [k for k in found if headings[k].name.lower() in role.words] or found
