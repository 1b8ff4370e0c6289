"""pycosim road"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pycosim.errors import check_count, check_range
from pycosim.errors.arguments import checked
from pycosim.numerics.curves import Spline
from pycosim.roads import Road, parse_road, roughness
from pycosim.roads.base import SPEED, check_speed, point_count
from pycosim.roads.measured import MeasuredRoad
from pycosim.roads.random import RandomRoad
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_table
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import grid, write_csv

_SEGMENT = 100.0
_SIDES = ("left", "right")
_TRACK_WIDTH = 1.5  # Of a usual car, in metres.


@dataclass(frozen=True)
class Roughness(Result):
    """How rough a road is. For two tracks each figure is their mean, and `tracks` has those of `left` and `right`."""

    iso_class: str | None  # None if the road is too short or too coarse to have one.
    gd_n0: float | None  # m3
    iri: float  # m/km
    length: float
    spacing: float
    rms_height: float  # Without a measured road's height, grade and hills.
    iri_per_100m: list[float]
    tracks: dict[str, "Roughness"] = field(default_factory=dict)


@checked
def road(
    road: Road | TableLike,
    length: Quantity | None = None,
    speed: Quantity = SPEED,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    track_width: Quantity | None = None,
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    overwrite: bool = False,
) -> Roughness:
    """Rate a road by ISO 8608 and IRI. `out` gets the profile as a car would ride it.

    The default length is all of a measured road, 2 km of a random one, and 100 m of a shape. A random road and an
    OpenCRG surface give two tracks if `track_width` is set. A table with two, or an obstacle on one side, always does.
    """
    with output_table(out, overwrite, [road]) as draft:
        source = parse_road(road, columns, units)
        if track_width is None:
            is_sided = getattr(source, "right", None) is not None or getattr(source, "side", "both") != "both"
            track_width = _TRACK_WIDTH if is_sided else 0.0
        check_range("track_width", width := quantity("track_width", track_width, "m"), 0, 20, "m")
        spacing, distance, ridden = _sampled(source, length, quantity("speed", speed, "m/s"), seed, width)
        if draft:
            names = (f"{name} [m]" for name in (_SIDES if len(ridden) > 1 else ["height"]))
            write_csv(draft, {"distance [m]": distance, **dict(zip(names, ridden, strict=True))})
    measured = source.measured(width) if isinstance(source, MeasuredRoad) else ridden
    tracks = [(heights[: len(distance)], levelled) for heights, levelled in zip(measured, ridden, strict=True)]
    figures = [
        (roughness.reference_level(heights, spacing), roughness.rectified_slope(heights, spacing), levelled.std())
        for heights, levelled in tracks
    ]
    each = {side: _mean([own], distance) for side, own in zip(_SIDES, figures, strict=False)}
    return replace(_mean(figures, distance), tracks=each) if len(figures) > 1 else each["left"]


def _mean(figures: Sequence[tuple[float | None, np.ndarray, float]], distance: np.ndarray) -> Roughness:
    """Of tracks that each give Gd(n0), the rectified slope and the RMS height."""
    levels, slopes, heights = zip(*figures, strict=True)
    level, slope = None if None in levels else float(np.mean(levels)), np.mean(slopes, axis=0)
    count = max(1, round(_SEGMENT / distance[1]))
    return Roughness(
        iso_class=None if level is None else roughness.iso_class(level),
        gd_n0=level,
        iri=float(slope.mean()),
        length=float(distance[-1]),
        spacing=float(distance[1]),
        rms_height=float(np.mean(heights)),
        iri_per_100m=[float(slope[k * count :][:count].mean()) for k in range((len(distance) - 1) // count)],
    )


def _sampled(
    source: Road, length: Quantity | None, speed: float, seed: int, width: float
) -> tuple[float, np.ndarray, list[np.ndarray]]:
    """The spacing, the distances, and the heights of each track that a car would ride."""
    check_speed(speed)
    check_count("seed", seed, 0)
    whole = source.extent or (2000.0 if isinstance(source, RandomRoad) else _SEGMENT)
    length = whole if length is None else quantity("length", length, "m")
    check_range("length", length, min(1.0, whole), source.extent or 1e6, "m")
    tracks = source.tracks(np.random.default_rng(seed), speed, length / speed, width)
    if isinstance(source, MeasuredRoad):
        spacing = source.spacing
    else:
        spacing = 0.25 / np.ceil(0.25 / min(0.05, *(t.spacing if isinstance(t, Spline) else 0.05 for t in tracks)))
    distance = grid(point_count(max(2, round(length / spacing))) + 1, spacing)
    return spacing, distance, [track(distance) for track in tracks]
