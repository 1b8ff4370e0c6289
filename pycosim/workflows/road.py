"""pycosim road"""

from collections.abc import Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Roughness(Result):
    iso_class: str | None  # None if the road is too short or too coarse to have one.
    gd_n0: float | None  # m3
    iri: float  # m/km
    length: float
    spacing: float
    rms_height: float  # Without a measured road's height, grade and hills.
    iri_per_100m: list[float]


@checked
def road(
    road: Road | TableLike,
    length: Quantity | None = None,
    speed: Quantity = SPEED,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    overwrite: bool = False,
) -> Roughness:
    """Rate a road by ISO 8608 and IRI. `out` gets the profile as a car would ride it.

    The default length is all of a measured road, 2 km of a random one, and 100 m of a shape.
    """
    with output_table(out, overwrite, [road]) as draft:
        source = parse_road(road, columns, units)
        spacing, distance, ridden = _sampled(source, length, quantity("speed", speed, "m/s"), seed)
        if draft:
            write_csv(draft, {"distance [m]": distance, "height [m]": ridden})
    heights = source.heights[: len(distance)] if isinstance(source, MeasuredRoad) else ridden
    level, slopes = roughness.reference_level(heights, spacing), roughness.rectified_slope(heights, spacing)
    width = max(1, round(_SEGMENT / spacing))
    return Roughness(
        iso_class=None if level is None else roughness.iso_class(level),
        gd_n0=level,
        iri=float(slopes.mean()),
        length=float(distance[-1]),
        spacing=float(spacing),
        rms_height=float(ridden.std()),
        iri_per_100m=[float(slopes[k * width :][:width].mean()) for k in range((len(distance) - 1) // width)],
    )


def _sampled(source: Road, length: Quantity | None, speed: float, seed: int) -> tuple[float, np.ndarray, np.ndarray]:
    """The spacing, the distances, and the heights that a car would ride."""
    check_speed(speed)
    check_count("seed", seed, 0)
    whole = source.extent or (2000.0 if isinstance(source, RandomRoad) else _SEGMENT)
    length = whole if length is None else quantity("length", length, "m")
    check_range("length", length, min(1.0, whole), source.extent or 1e6, "m")
    curve = source.profile(np.random.default_rng(seed), speed, length / speed)
    if isinstance(source, MeasuredRoad):
        spacing = source.spacing
    else:
        spacing = 0.25 / np.ceil(0.25 / min(0.05, curve.spacing if isinstance(curve, Spline) else 0.05))
    distance = grid(point_count(max(2, round(length / spacing))) + 1, spacing)
    return spacing, distance, curve(distance)
