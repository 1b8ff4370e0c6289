"""Roads by name, as users type them."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_known
from pycosim.roads import measured
from pycosim.roads.base import Road
from pycosim.roads.random import FilteredRoad, IsoRoad, RandomRoad
from pycosim.roads.shapes import Bump, Pothole, Sine, Square, Sweep
from pycosim.storage.formats import PathLike, existing_file
from pycosim.tables.units import quantity

KINDS: dict[str, Any] = {
    "iso": IsoRoad,
    "filtered": FilteredRoad,
    "square": Square,
    "bump": Bump,
    "pothole": Pothole,
    "sine": Sine,
    "sweep": Sweep,
}


def parse_road(road: Road | PathLike, columns: Mapping[str, str | int] = {}, units: Mapping[str, str] = {}) -> Road:
    """A road from `iso:B`, `bump:height=0.05,length=1`, a table, or `track.crg:offset=0.7`."""
    if isinstance(road, Road):
        return road
    if not isinstance(road, str | os.PathLike):
        raise InputError(f"The road is {road!r}, but must be a name such as 'iso:B', or a file.")
    text = os.fspath(road)
    name, _, options = text.partition(":")
    if name.strip().lower() in KINDS:
        return _generated(KINDS[name.strip().lower()], [item.strip() for item in options.split(",") if item.strip()])
    file, separator, offset = text.rpartition(":offset=")
    if separator and file.lower().endswith(".crg"):
        return measured.from_opencrg(existing_file(file), quantity("The road's offset", offset, "m"))
    path = Path(text)
    if not path.is_file() and (options or not path.suffix) and len(Path(name).parts) == 1 and len(name) > 1:
        check_known("road", name, KINDS)
    if path.suffix.lower() == ".crg":
        return measured.from_opencrg(existing_file(path))
    return measured.from_table(path, columns, units)


def _generated(kind: Any, items: list[str]) -> Road:
    units = {field.name: field.metadata["unit"] for field in dataclasses.fields(kind) if field.metadata}
    settings: dict[str, Any] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals and issubclass(kind, RandomRoad):
            settings["grade"] = key.upper()
        else:
            check_known("road option", key, units)
            settings[key] = quantity(f"The road's {key}", value, units[key])
    return kind(**settings)
