"""Measured roads, from a table or from OpenCRG."""

import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_range
from pycosim.numerics.curves import Curve, Spline
from pycosim.roads.base import Road, Tracks, point_count
from pycosim.storage.formats import TableLike
from pycosim.tables.headings import Heading
from pycosim.tables.role import Role

# Longer waves are the landscape, not the road's roughness. It is also where ISO 8608's band begins.
_LANDSCAPE = 0.011
# Of roads and tracks, in m/km. Millimetres, centimetres or inches read as metres give more.
_PLAUSIBLE_IRI = 40
# In metres, on top of a slope of 45 degrees. A higher step is a logger's code for "no reading", or damage.
_HIGHEST_STEP = 2.0
_LONGEST = 1e7
_BOTH_SIDES = "serves both sides. The ride therefore lacks any roll that two different tracks would add."

_HEIGHT_WORDS = ("height", "elevation", "elev", "profile", "z", "road", "h", "y")
_SIDE_WORDS = {"left": ("left", "lwp", "links", "zl", "l"), "right": ("right", "rwp", "rechts", "zr", "r")}
_TRACK_WORDS = {*_HEIGHT_WORDS, "track", "wheel", "path", "wheelpath", "side"}
_DISTANCE = Role("distance", "m", ("distance", "dist", "station", "chainage", "position", "x", "s", "u"))
_HEIGHT = Role("height", "m", _HEIGHT_WORDS, alternative="two tracks with --column left=NAME --column right=NAME")
_SIDES = [Role(side, "m", (*words, *_HEIGHT_WORDS)) for side, words in _SIDE_WORDS.items()]


@dataclass(frozen=True, eq=False)
class MeasuredRoad(Road):
    """Evenly spaced heights as they were measured. With `right`, the first are those of the left track."""

    heights: np.ndarray
    spacing: float
    right: np.ndarray | None = None
    _ridden: dict[float, Tracks] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "extent", (len(self.heights) - 1) * self.spacing)

    def measured(self, width: float) -> list[np.ndarray]:
        """The heights of each of its `tracks`, before they are levelled."""
        return [self.heights, self.right] if width and self.right is not None else [self.heights]

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        return self.tracks(random, speed, duration, 0.0)[0]

    def tracks(self, random: np.random.Generator, speed: float, duration: float, width: float) -> Tracks:
        if width not in self._ridden:
            self._ridden[width] = tuple(_levelled(heights, self.spacing) for heights in self.measured(width))
        return self._ridden[width]

    def note(self, width: float) -> str:
        if self.right is None:
            return f"The road has a single track, which {_BOTH_SIDES}" if width else ""
        return "" if width else "The road has two tracks, and this car runs on the left one."


@dataclass(frozen=True, eq=False, kw_only=True)
class Surface(MeasuredRoad):
    """An OpenCRG file. `heights` lie under the car's middle, which is `offset` metres left of the reference line."""

    path: Path
    offset: float
    first: float  # The station at which the heights begin.
    breadth: float

    def measured(self, width: float) -> list[np.ndarray]:
        if not 0 < width <= self.breadth:
            return [self.heights]
        stations = self.first + self.spacing * np.arange(len(self.heights))
        _, lines = _lines(self.path, self.offset, (width / 2, -width / 2))
        return [np.interp(stations, *line) for line in lines]

    def note(self, width: float) -> str:
        narrow = f"The surface is only {self.breadth:.3g} m wide, so a single track {_BOTH_SIDES}"
        return narrow if width > self.breadth else ""


def _levelled(heights: np.ndarray, spacing: float) -> Spline:
    """A track without its height, its grade and its hills. A sine series keeps both ends at zero."""
    from scipy import fft

    inner = (heights - np.linspace(heights[0], heights[-1], len(heights)))[1:-1]
    frequency = np.arange(1, len(inner) + 1) / (2 * (len(inner) + 1) * spacing)
    inner = fft.idst(fft.dst(inner, 1) / (1 + (_LANDSCAPE / frequency) ** 8), 1)
    return Spline.through(np.pad(inner, 1), spacing)


def from_table(source: TableLike, columns: Mapping[str, str | int], units: Mapping[str, str]) -> MeasuredRoad:
    """From a column of distance, and one of height or else a `left` and a `right` one. A unit of `height` is both's."""
    from pycosim.roads.roughness import iri
    from pycosim.tables.reader import read

    if "height" in columns and columns.keys() & _SIDE_WORDS:
        raise InputError("Choose either the column of height, or those of left and right.")
    units = {**dict.fromkeys(_SIDE_WORDS if "height" in units else (), units.get("height", "")), **units}
    roles = (_DISTANCE, _HEIGHT, *_SIDES)
    table = read(source, roles, columns, units, narrow=functools.partial(_roles, columns))
    path, distance = table.path, table["distance"]
    tracks = [role.name for role in roles[1:] if role.name in table.values]
    if len(distance) < 3:
        raise InputError(f"{path} has {len(distance)} rows, and a road needs at least 3.")
    if (np.diff(distance) < 0).all():
        distance = -distance
    else:
        table.check_rising("distance")
    for name in tracks:
        if (spike := _first_cliff(distance, heights := table[name])) is not None:
            remedy = f", or add --unit {name}=mm or the right unit" if name in table.unitless else ""
            raise InputError(
                f"{path}, line {table.lines[spike]}: the height goes from {heights[spike - 1]:g} to "
                f"{heights[spike]:g} m, which no road does. Mend or delete the faulty row{remedy}."
            )
    spacing, even = _evenly_spaced(distance - distance[0], [table[name] for name in tracks])
    if "distance" in table.unitless and np.median(np.diff(distance)) > 5:
        raise InputError(
            f"{path} states no unit, and its points are too far apart for metres. Add --unit distance=UNIT."
        )
    if any(name in table.unitless and iri(z, spacing) > _PLAUSIBLE_IRI for name, z in zip(tracks, even, strict=True)):
        raise InputError(
            f"{path} states no unit, and is too rough for metres. Add --unit height=mm, or the right unit."
        )
    table.announce_units(roles)
    return MeasuredRoad(even[0], spacing, *even[1:])


def _roles(columns: Mapping[str, str | int], headings: Sequence[Heading]) -> list[Role]:
    """Two tracks if the user says so, or if a heading is plainly the height of each, as `IRI left` is not."""
    lengths = [set(heading.words) for heading in headings if heading.fits("m", True)]
    # Beside a plain height, a bare `left` is more likely the road's width.
    has_height = any(words and words <= set(_HEIGHT_WORDS) for words in lengths)
    tracks = [words - _TRACK_WORDS for words in lengths if words & _TRACK_WORDS or not has_height]
    has_both = all(any({word} in tracks for word in words) for words in _SIDE_WORDS.values())
    has_two = columns.keys() & _SIDE_WORDS or (has_both and "height" not in columns)
    return [_DISTANCE, *(_SIDES if has_two else [_HEIGHT])]


def _first_cliff(distance: np.ndarray, heights: np.ndarray) -> int | None:
    cliffs = np.flatnonzero(np.abs(np.diff(heights)) > _HIGHEST_STEP + np.diff(distance))
    return int(cliffs[0]) + 1 if cliffs.size else None


def _evenly_spaced(distance: np.ndarray, tracks: list[np.ndarray]) -> tuple[float, list[np.ndarray]]:
    even, spacing = np.linspace(0, distance[-1], len(distance), retstep=True)
    if np.abs(distance - even).max() > 0.05 * spacing:
        # Fine enough to keep the corners of a profile typed as a few points.
        finest = np.clip(np.diff(distance).min() / 4, min(0.01, spacing), 0.05)
        even, spacing = np.linspace(0, distance[-1], point_count(distance[-1] / finest) + 1, retstep=True)
        tracks = [np.interp(even, distance, heights) for heights in tracks]
    return float(spacing), tracks


def from_opencrg(path: Path, offset: float = 0.0) -> Surface:
    """For a car whose middle runs `offset` metres to the left of the reference line."""
    breadth, [(stations, heights)] = _lines(path, offset, [0.0])
    spacing, (even,) = _evenly_spaced(stations - stations[0], [heights])
    return Surface(even, spacing, path=path.resolve(), offset=offset, first=stations[0], breadth=breadth)


def _lines(path: Path, offset: float, asides: Sequence[float]) -> tuple[float, list[tuple[np.ndarray, np.ndarray]]]:
    """A surface's breadth, and the stations and heights that it knows at each of these distances left of the offset."""
    import pycrg

    pycrg.set_message_level(pycrg.MSG_LEVEL_NONE)
    try:
        with _ended(path) as whole, pycrg.RoadSurface.open(whole) as surface:
            stations, (right, left) = _checked_stations(path, surface), surface.v_range()
            subject = (
                f"The road's offset, for wheels {np.ptp(asides):.3g} m apart," if any(asides) else "The road's offset"
            )
            check_range(subject, offset, right - min(asides), left - max(asides), unit="m")
            tracks = [surface.uv_to_z_many(stations, np.full_like(stations, offset + aside)) for aside in asides]
    except pycrg.OpenCRGError as error:
        raise InputError(f"{path} is not a readable OpenCRG file. Check that it is whole.") from error
    lines = []
    for aside, track in zip(asides, np.asarray(tracks, float), strict=True):
        if (known := np.isfinite(track)).sum() < 3:
            raise InputError(
                f"{path} has no heights at an offset of {offset + aside:g} m. Choose a track nearer the middle."
            )
        places, heights = stations[known], track[known]
        if (spike := _first_cliff(places, heights)) is not None:
            raise InputError(f"{path} is damaged: its height jumps to {heights[spike]:g} m at {places[spike]:g} m.")
        lines.append((places, heights))
    return left - right, lines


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
