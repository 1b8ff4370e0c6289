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
from pycosim.roads.shapes import Bump, Pothole, Sine, SineSweep, Square
from pycosim.storage.formats import TableLike, existing_file
from pycosim.tables.choices import Choice

KINDS: dict[str, Any] = {
    "iso": IsoRoad,
    "filtered": FilteredRoad,
    "square": Square,
    "bump": Bump,
    "pothole": Pothole,
    "sine": Sine,
    "sweep": SineSweep,
}


@dataclasses.dataclass
class _Track:
    offset: float = dataclasses.field(metadata={"unit": "m"})


def parse_road(road: Road | TableLike, columns: Mapping[str, str | int] = {}, units: Mapping[str, str] = {}) -> Road:
    """A road from `iso:B`, `bump:height=0.05,length=1`, a table, or `track.crg:offset=0.7`."""
    if isinstance(road, Road):
        return road
    if not isinstance(road, str | os.PathLike):
        if not hasattr(road, "items"):
            raise InputError(f"The road is {road!r}, but must be a name such as 'iso:B', a file or a DataFrame.")
        return measured.from_table(road, columns, units)
    text = os.fspath(road)
    choice = Choice.parse(text, [".crg"])
    kind = KINDS.get(choice.kind)
    if kind and issubclass(kind, RandomRoad) and len(choice.values) == 1:
        return kind(choice.values[0].upper(), **choice.settings("road", kind))
    if choice.values and (kind or choice.file):
        raise InputError(f"'{text}' has '{choice.values[-1]}' where an option belongs. Write it as NAME=VALUE.")
    if kind:
        return kind(**choice.settings("road", kind))
    if choice.file:
        return measured.from_opencrg(existing_file(choice.file), **choice.settings("road", _Track))
    path, is_name = Path(text), len(Path(choice.kind).parts) == 1 and len(choice.kind) > 1
    if is_name and not path.is_file() and (":" in text or not path.suffix):
        check_known("road", choice.kind, KINDS)
    return measured.from_table(path, columns, units)
