"""pycosim road"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.errors import check_count, check_range
from pycosim.numerics.curves import Spline
from pycosim.roads import parse_road, roughness
from pycosim.roads.base import SPEED, check_speed, point_count
from pycosim.roads.measured import MeasuredRoad
from pycosim.roads.random import RandomRoad
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import check_table_target
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import grid, write_csv

_SEGMENT = 100.0


@dataclass(frozen=True)
class Roughness:
    iso_class: str | None  # None if the road is too short or too coarse to have a spectrum.
    gd_n0: float | None  # m3
    iri: float  # m/km
    length: float
    spacing: float
    rms_height: float  # Without a measured road's height, grade and hills.
    iri_per_100m: list[float]


def road(
    road: PathLike,
    length: Quantity | None = None,
    speed: Quantity = SPEED,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    columns: Mapping[str, str] = {},
    units: Mapping[str, str] = {},
) -> Roughness:
    """Rate a road by ISO 8608 and IRI. `out` gets the profile as a car would ride it.

    The default length is all of a measured road, 2 km of a random one, and 100 m of a shape.
    """
    if out is not None:
        check_table_target(out, [road])
    source, speed = parse_road(road, columns, units), quantity("speed", speed, "m/s")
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
    ridden = curve(distance)
    heights = source.heights[: len(distance)] if isinstance(source, MeasuredRoad) else ridden
    if out is not None:
        write_csv(out, {"distance [m]": distance, "height [m]": ridden})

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
