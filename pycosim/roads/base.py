"""What every road offers."""

import dataclasses
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.numerics.curves import Curve

MAX_POINTS = 40_000_000
SPEED = 80 / 3.6

#: The left profile and the right one, or a single one that serves both sides.
Tracks = tuple[Curve, ...]


class Road:
    """A kind of road, from which any number of profiles can be drawn."""

    #: In metres, if the road has an end.
    extent: float | None = None
    #: In cycles/m. Controllers are designed for a random road whose spectrum levels off below this. The default gives
    #: the LQR its lowest cost on ISO 8608 roads, whose spectrum ends abruptly at 0.011.
    corner: float = 0.02

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        """Height against distance, in metres and starting at zero, for a drive of this speed and duration."""
        raise NotImplementedError

    def tracks(self, random: np.random.Generator, speed: float, duration: float, width: float) -> Tracks:
        """The profiles under wheels that are `width` metres apart. For a width of zero that is just `profile`."""
        return (self.profile(random, speed, duration),)

    def coherence(self, frequency: np.ndarray, width: float) -> np.ndarray:
        """The tracks' cross-spectrum over the spectrum of each, at frequencies in cycles/m. Equal tracks give 1."""
        return np.ones(np.shape(frequency))

    def note(self, width: float) -> str:
        """What a report should say of how wheels that are `width` metres apart meet this road, if anything."""
        return ""

    def __post_init__(self: Any) -> None:
        for field in dataclasses.fields(self):
            if "words" in field.metadata:
                check_known(field.name, getattr(self, field.name), field.metadata["words"])
            elif field.metadata and getattr(self, field.name) is not None:
                check_range(f"The road's {field.name}", getattr(self, field.name), **field.metadata)


def option(default: float | None, unit: str, low: float, high: float) -> Any:
    """A field that users set as in `bump:height=0.05`."""
    return dataclasses.field(default=default, metadata={"unit": unit, "low": low, "high": high})


def check_speed(speed: float) -> None:
    check_range("speed", speed, 0.1, 150, "m/s")


def point_count(count: float) -> int:
    if count > MAX_POINTS:
        raise InputError(f"This road needs {count:,.0f} points, and the limit is {MAX_POINTS:,}. Make it shorter.")
    return int(np.ceil(count))
