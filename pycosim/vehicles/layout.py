"""Where a vehicle's wheels are, and in which ways its body moves."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import declared_conversion
from pycosim.numerics.curves import Curve
from pycosim.roads.base import Tracks
from pycosim.vehicles.ports import MOTIONS, Ports, at_corner


def place_names(ports: Ports, axis: str) -> list[str]:
    return [at_corner(f"corner{axis}", corner) for corner in ports.corners]


@dataclass(frozen=True)
class WheelLayout:
    """Each tuple is in the order of the corners. Places are in metres from the body's centre of mass."""

    x: tuple[float, ...]  # Forward.
    y: tuple[float, ...]  # To the left. All are 0 if the wheels run on one track.
    motions: tuple[str, ...]  # Those of heave, pitch and roll that the body has.

    @classmethod
    def read(cls, fmu: Fmu, ports: Ports, values_of: Callable[[Sequence[str]], Mapping[str, float]]) -> "WheelLayout":
        motions = tuple(motion for motion, names in MOTIONS.items() if names[0] in ports.outputs)
        if len(ports.corners) == 1:
            return cls((0.0,), (0.0,), motions[:1])
        x, y = place_names(ports, "X"), place_names(ports, "Y")
        needed = x + y if "roll" in motions or any(name in fmu.variables for name in y) else x
        if missing := [name for name in needed if name not in fmu.variables]:
            raise InputError(
                f"{fmu.name} does not say where its wheels are: it lacks {', '.join(missing)}. Give it these "
                "parameters, in metres ahead of and left of the centre of mass, or state them under [signals] in a "
                "settings file, such as cornerX = [1.2, 1.2, -1.4, -1.4]."
            )
        return cls((), (), motions).at(fmu, ports, values_of(needed))

    def at(self, fmu: Fmu, ports: Ports, places: Mapping[str, float]) -> "WheelLayout":
        """With the wheels at these places, which are in the FMU's own units."""
        metres = {n: x * (declared_conversion(fmu.variables[n].unit, "m") or [1])[0] for n, x in places.items()}
        x, y = (tuple(metres.get(name, 0.0) for name in place_names(ports, axis)) for axis in "XY")
        return WheelLayout(x, y, self.motions)

    @functools.cached_property
    def behind(self) -> tuple[float, ...]:
        """How far each wheel is behind the foremost."""
        return tuple(max(self.x) - x for x in self.x)

    @property
    def wheelbase(self) -> float:
        return max(self.behind)

    @functools.cached_property
    def sides(self) -> tuple[int, ...]:
        """1 on the left and -1 on the right, or 0 near the middle or on the only track."""
        middle, margin = (max(self.y) + min(self.y)) / 2, (max(self.y) - min(self.y)) / 8
        return tuple((y > middle + margin) - (y < middle - margin) for y in map(float, self.y))

    @functools.cached_property
    def track(self) -> float:
        """From the foremost wheel on the left to that on the right, or 0 if there is one track."""
        foremost = {side: y for _, side, y in sorted(zip(self.x, self.sides, self.y, strict=True))}
        return foremost.get(1, 0.0) - foremost.get(-1, 0.0)

    def roads(self, tracks: Tracks) -> list[Curve]:
        """Each wheel's height against the distance driven. A wheel in the middle runs on the left track.

        The road is level behind the place where the front starts, so that every wheel starts at rest.
        """
        return [tracks[min(side, 0)].shifted(behind) for side, behind in zip(self.sides, self.behind, strict=True)]

    @property
    def lever(self) -> np.ndarray:
        """[corner, motion]: the height of the body at each corner, per unit of each motion."""
        arms = {"heave": np.ones(len(self.x)), "pitch": np.negative(self.x), "roll": np.array(self.y)}
        return np.column_stack([arms[motion] for motion in self.motions])
