"""What is known about each run beyond its log."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.rigs.damper_command import COMMAND, SpareColumn
from pycosim.storage.formats import TableLike, read_versioned
from pycosim.tables.reader import VALVE, Role, read
from pycosim.tables.units import Quantity, number_and_unit, quantity

RIG_FILE, RIG_FORMAT = "rig.json", 1

_FILE = Role("file", None, ("file", "filename", "log", "name", "run", "test"), text=True)
_FACTS = (
    Role("initialPressure", "Pa", ("pressure", "p"), required=False, blanks=True),
    replace(VALVE, blanks=True),
    replace(COMMAND, words=("command", "current", "voltage"), blanks=True),
    Role("height", "m", ("height",), required=False, blanks=True),
    Role("start", "s", ("start", "from", "begin"), required=False, blanks=True),
    Role("end", "s", ("end", "stop", "until", "to"), required=False, blanks=True),
)
_HIGHEST, _LEAST_PRESSURE = 0.5, 1000.0

#: Numbers in SI, but for the command, which is a `SpareColumn` of one value.
Facts = dict[str, Any]


def facts_of(files: Sequence[Path], sheet: TableLike | None, values: Mapping[str, Quantity]) -> list[Facts]:
    """For each file: the values set for all, over its row of the test sheet, over the virtual rig's own record."""
    units = {role.name: role.unit or "" for role in _FACTS}
    for name in values:
        check_known("test condition", name, units)
    common = {name: _fact(name, value, units[name]) for name, value in values.items()}
    _check(common, "--set")
    rows = _rows(sheet, files) if sheet is not None else [{}] * len(files)
    records = {
        folder: read_versioned(folder / RIG_FILE, RIG_FORMAT, {"runs": dict[str, dict[str, float]]})["runs"]
        for folder in {file.parent for file in files}
        if (folder / RIG_FILE).is_file()
    }
    recorded = [records.get(file.parent, {}).get(file.name, {}) for file in files]
    return [
        {k: v for k, v in own.items() if k in units} | row | common for own, row in zip(recorded, rows, strict=True)
    ]


def _fact(name: str, value: Quantity, unit: str) -> Any:
    if name == COMMAND.name:
        number, unit = number_and_unit(name, str(COMMAND.labels.get(str(value).lower(), value)).rstrip("%"))
        return SpareColumn.of(np.array(number), unit)
    return quantity(name, VALVE.labels.get(str(value).lower(), value), unit)


def _rows(sheet: TableLike, files: Sequence[Path]) -> list[Facts]:
    table = read(sheet, (_FILE, *_FACTS))
    names = [_comparable(text) for text in table.texts["file"]]
    rows = []
    for file in files:
        own = _comparable(str(file))
        found = [k for k, name in enumerate(names) if name.name in (own.name, own.stem)]
        found = [k for k in found if names[k].parent.name == own.parent.name] or found
        if len(found) != 1:
            problem = f"lists it on lines {table.lines[found].tolist()}" if found else "has no row for it"
            raise InputError(f"{file.name} needs one row in the test sheet, and {table.path} {problem}.")
        row: Facts = {name: float(own[found[0]]) for name, own in table.values.items() if np.isfinite(own[found[0]])}
        if COMMAND.name in row:
            row[COMMAND.name] = SpareColumn.of(np.array(row[COMMAND.name]), table.units[COMMAND.name])
        _check(row, f"{table.path}, line {table.lines[found[0]]}")
        rows.append(row)
    return rows


def _comparable(name: str) -> PureWindowsPath:
    """With either separator, in any case, and however its accents are stored."""
    return PureWindowsPath(unicodedata.normalize("NFKC", name).strip().lower())


def _check(facts: Facts, source: str) -> None:
    if 0 != facts.get("initialPressure", 0) < _LEAST_PRESSURE:
        raise InputError(f"{source}: the initial pressure is {facts['initialPressure']:g} Pa. Give its unit, as MPa.")
    if abs(facts.get("height", 0)) > _HIGHEST:
        raise InputError(f"{source}: the height is {facts['height']:g} m. Give its unit, as mm.")
    if not 0 <= facts.get("valve", 0) <= 1:
        raise InputError(f"{source}: the valve is {facts['valve']:g}, but must be open, shut, or from 0 to 1.")
