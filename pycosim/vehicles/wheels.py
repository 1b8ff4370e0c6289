"""Where a car's wheels meet the road: on which track, and how far behind the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError
from pycosim.numerics.curves import Curve
from pycosim.roads.base import Tracks
from pycosim.vehicles.vehicle import Vehicle


@dataclass(frozen=True)
class Wheels:
    """By corner. A wheel in the middle of the car runs on the left track, as do all wheels of a car with one track."""

    lags: tuple[float, ...] = (0.0,)  # In metres behind the foremost wheel.
    sides: tuple[int, ...] = (0,)  # 0 on the left track, and 1 on the right.
    width: float = 0.0  # Between the tracks, at the first axle with a wheel on each. Zero for one track.

    @classmethod
    def at(cls, x: Sequence[float], y: Sequence[float]) -> "Wheels":
        """From each wheel's distance forward and to the left."""
        if not np.isfinite([x, y]).all():
            raise InputError("cornerX and cornerY must be finite. Check the parameters that place the wheels.")
        middle, margin, front_first = (max(y) + min(y)) / 2, (max(y) - min(y)) / 8, np.argsort(np.negative(x))
        left, right = (next((y[k] for k in front_first if sign * (y[k] - middle) > margin), middle) for sign in (1, -1))
        return cls(tuple(max(x) - own for own in x), tuple(int(own < middle - margin) for own in y), left - right)

    def roads(self, tracks: Tracks) -> list[Curve]:
        """Each wheel's height against the distance driven. Behind the front's start, the road is level."""
        return [tracks[-side].shifted(lag) for side, lag in zip(self.sides, self.lags, strict=True)]


def place_wheels(vehicle: Vehicle, values: Mapping[str, Sequence[float]] = {}) -> list[Wheels]:
    """The wheels of the vehicle, or of a copy of it for each of these values of its parameters."""
    count, corners = max(map(len, values.values()), default=1), vehicle.ports.corners
    if len(corners) == 1:
        return [Wheels()] * count
    names = [f"corner{axis}[{corner}]" for axis in "XY" for corner in corners]
    known = [name for name in names if name in vehicle.fmu.variables]
    # A place may follow from other parameters, which only the FMU can work out.
    with vehicle.open_batch(count, 1.0, (*vehicle.commands, *vehicle.ports.roads), outputs=known, threads=1) as batch:
        for name, each in values.items():
            batch.set(name, each)
        batch.reset()
        # A car that cannot start says so when it is ridden.
        rows = np.where(batch.status[:, None] == 0, batch.outputs, 0).tolist()
    places = [[row[batch.column[name]] if name in known else 0.0 for name in names] for row in rows]
    return [Wheels.at(row[: len(corners)], row[len(corners) :]) for row in places]
