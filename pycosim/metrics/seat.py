"""Where a person sits, and what the body's three motions come to there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, check_range
from pycosim.tables.units import Quantity, quantity


@dataclass(frozen=True)
class Seat:
    """The seat's surface in metres from the body's centre of mass: x forward, y to the left and z up."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    @classmethod
    def parse(cls, place: "str | Sequence[Quantity]") -> "Seat":
        """From `0.2,0.4,250mm`, or from a list of such distances. Those left out are zero."""
        distances = place.split(",") if isinstance(place, str) else list(place)
        if len(distances) > 3:
            raise InputError(f"The seat is {place!r}, but must be X,Y,Z: forward, left and up from the centre of mass.")
        metres = {axis: quantity(f"The seat's {axis}", one, "m") for axis, one in zip("xyz", distances, strict=False)}
        for axis, distance in metres.items():
            check_range(f"The seat's {axis}", distance, -20, 20, "m")
        return cls(**metres)

    def __str__(self) -> str:
        words = ((self.x, "ahead of", "behind"), (self.y, "left of", "right of"), (self.z, "above", "below"))
        parts = [
            f"{abs(distance):g} m {plus if distance > 0 else minus}" for distance, plus, minus in words if distance
        ]
        place = f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else "".join(parts) or "at"
        return f"{place} the centre of mass"

    def accelerations(self, body: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """From those at the centre of mass by axis, for small angles. Positive pitch lowers the nose."""
        felt = dict(body)
        levers = {
            "pitch": {"vertical": -self.x, "longitudinal": self.z},
            "roll": {"vertical": self.y, "lateral": -self.z},
        }
        for rotation in filter(body.__contains__, levers):
            for axis, lever in levers[rotation].items():
                if lever:
                    felt[axis] = felt.get(axis, 0) + lever * body[rotation]
        return felt
