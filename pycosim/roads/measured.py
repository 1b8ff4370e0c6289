"""Measured roads, from a table or from OpenCRG."""

import functools
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_range
from pycosim.numerics.curves import Spline
from pycosim.roads.base import Road, point_count
from pycosim.storage.formats import TableLike

# Longer waves are the landscape, not the road's roughness. It is also where ISO 8608's band begins.
_LANDSCAPE = 0.011
# Of roads and tracks, in m/km. Millimetres, centimetres or inches read as metres give more.
_PLAUSIBLE_IRI = 40
# In metres, on top of a slope of 45 degrees. A higher step is a logger's code for "no reading", or damage.
_HIGHEST_STEP = 2.0
_LONGEST = 1e7


@dataclass(frozen=True, eq=False)
class MeasuredRoad(Road):
    """Evenly spaced heights as they were measured."""

    heights: np.ndarray
    spacing: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "extent", (len(self.heights) - 1) * self.spacing)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Spline:
        return self._levelled

    @functools.cached_property
    def _levelled(self) -> Spline:
        """The road without its height, its grade and its hills. A sine series keeps both ends at zero."""
        from scipy import fft

        inner = (self.heights - np.linspace(self.heights[0], self.heights[-1], len(self.heights)))[1:-1]
        frequency = np.arange(1, len(inner) + 1) / (2 * (len(inner) + 1) * self.spacing)
        inner = fft.idst(fft.dst(inner, 1) / (1 + (_LANDSCAPE / frequency) ** 8), 1)
        return Spline.through(np.pad(inner, 1), self.spacing)


def from_table(source: TableLike, columns: Mapping[str, str | int], units: Mapping[str, str]) -> MeasuredRoad:
    from pycosim.roads.roughness import iri
    from pycosim.tables.reader import Role, read

    roles = (
        Role("distance", "m", ("distance", "dist", "station", "chainage", "position", "x", "s", "u")),
        Role("height", "m", ("height", "elevation", "elev", "profile", "z", "road", "h", "y")),
    )
    table = read(source, roles, columns, units)
    path, distance, heights = table.path, table["distance"], table["height"]
    if len(distance) < 3:
        raise InputError(f"{path} has {len(distance)} rows, and a road needs at least 3.")
    if (np.diff(distance) < 0).all():
        distance = -distance
    else:
        table.check_rising("distance")
    if (spike := _first_cliff(distance, heights)) is not None:
        remedy = ", or add --unit height=mm or the right unit" if "height" in table.unitless else ""
        raise InputError(
            f"{path}, line {table.lines[spike]}: the height goes from {heights[spike - 1]:g} to {heights[spike]:g} m, "
            f"which no road does. Mend or delete the faulty row{remedy}."
        )
    road = _evenly_spaced(distance - distance[0], heights)
    if "distance" in table.unitless and np.median(np.diff(distance)) > 5:
        raise InputError(
            f"{path} states no unit, and its points are too far apart for metres. Add --unit distance=UNIT."
        )
    if "height" in table.unitless and iri(road.heights, road.spacing) > _PLAUSIBLE_IRI:
        raise InputError(
            f"{path} states no unit, and is too rough for metres. Add --unit height=mm, or the right unit."
        )
    table.announce_units(roles)
    return road


def _first_cliff(distance: np.ndarray, heights: np.ndarray) -> int | None:
    cliffs = np.flatnonzero(np.abs(np.diff(heights)) > _HIGHEST_STEP + np.diff(distance))
    return int(cliffs[0]) + 1 if cliffs.size else None


def _evenly_spaced(distance: np.ndarray, heights: np.ndarray) -> MeasuredRoad:
    even, spacing = np.linspace(0, distance[-1], len(distance), retstep=True)
    if np.abs(distance - even).max() > 0.05 * spacing:
        # Fine enough to keep the corners of a profile typed as a few points.
        finest = np.clip(np.diff(distance).min() / 4, min(0.01, spacing), 0.05)
        even, spacing = np.linspace(0, distance[-1], point_count(distance[-1] / finest) + 1, retstep=True)
        heights = np.interp(even, distance, heights)
    return MeasuredRoad(heights, float(spacing))


def from_opencrg(path: Path, offset: float = 0.0) -> MeasuredRoad:
    """One track along the reference line, `offset` metres to its left."""
    import pycrg

    pycrg.set_message_level(pycrg.MSG_LEVEL_NONE)
    try:
        with _ended(path) as whole, pycrg.RoadSurface.open(whole) as surface:
            stations = _checked_stations(path, surface)
            check_range("The road's offset", offset, *surface.v_range(), unit="m")
            heights = np.asarray(surface.uv_to_z_many(stations, np.full_like(stations, offset)), float)
    except pycrg.OpenCRGError as error:
        raise InputError(f"{path} is not a readable OpenCRG file. Check that it is whole.") from error
    known = np.isfinite(heights)
    if known.sum() < 3:
        raise InputError(f"{path} has no heights at an offset of {offset:g} m. Choose a track nearer the middle.")
    stations, heights = stations[known], heights[known]
    if (spike := _first_cliff(stations, heights)) is not None:
        raise InputError(f"{path} is damaged: its height jumps to {heights[spike]:g} m at {stations[spike]:g} m.")
    return _evenly_spaced(stations - stations[0], heights)


def _checked_stations(path: Path, surface: Any) -> np.ndarray:
    """OpenCRG loads a file that was cut short or has absurd numbers, and one of those can spoil every track."""
    (first, last), (right, left), spacing = surface.u_range(), surface.v_range(), surface.increments()[0]
    if not (1e-5 <= spacing <= last - first <= _LONGEST and 0 <= left - right <= _LONGEST):
        raise InputError(f"{path} is damaged: its header gives an impossible length, width or spacing.")
    stated = surface.header.road.get("reference_line_end_u")
    is_scaled = "scale_length" in (surface.header.modifiers or {})
    if isinstance(stated, float) and not is_scaled and last < stated - spacing / 2:
        raise InputError(f"{path} ends at {last:g} m, but its header says {stated:g} m. Check that it is whole.")
    grid = surface.grid()
    highest, lowest = np.fmax.reduce(grid.z, axis=1), np.fmin.reduce(grid.z, axis=1)
    if (faulty := np.isinf(grid.z).any(axis=1) | (highest > lowest + _HIGHEST_STEP + left - right)).any():
        raise InputError(f"{path} is damaged: it has an impossible height at {grid.u[faulty][0]:g} m.")
    return grid.u


@contextmanager
def _ended(path: Path) -> Iterator[Path]:
    """OpenCRG silently drops the last row of a text file that lacks its last line end."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 10))
        tail = file.read()
    if not (tail.isascii() and tail.decode().isprintable()):
        yield path
    else:
        with tempfile.TemporaryDirectory(prefix="pycosim-") as folder:
            Path(folder, path.name).write_bytes(path.read_bytes() + b"\n")
            yield Path(folder, path.name)
