"""A measured road cut into a stretch for training, one for validation and one for the test."""

import enum
import math

import numpy as np

from pycosim.numerics.curves import Curve, Polyline, Spline
from pycosim.roads.base import Tracks

_HELD_OUT = 0.15  # The share of each of the last two stretches, unless an episode is longer.
_STARTS = 256  # On a stretch. Episodes with the same start share their piece of road.


class Use(enum.IntEnum):
    TRAINING = 0
    VALIDATION = 1
    TEST = 2


class Stretches:
    """A road that is shorter than three episodes has no part to spare, and all of it serves each use."""

    def __init__(self, tracks: Tracks, extent: float, episode: float) -> None:
        self._tracks, self._episode = tracks, episode
        self.holds_out = extent >= 3 * episode
        held = max(_HELD_OUT * extent, episode)
        cuts = [0, extent - 2 * held, extent - held, extent]
        self._ends = [(cuts[use], cuts[use + 1]) if self.holds_out else (0, extent) for use in Use]
        self._pieces: dict[tuple[float, float], Tracks] = {}

    def draw(self, random: np.random.Generator, use: Use) -> Tracks:
        """The road from a random start, where its height is zero. No rear wheel or preview sees past either end."""
        first, last = self._ends[use]
        start = first + max(0.0, last - first - self._episode) * int(random.integers(_STARTS)) / (_STARTS - 1)
        ends = start, min(last, start + 2 * self._episode + 100)
        if ends not in self._pieces:
            self._pieces[ends] = tuple(_piece(track, *ends) for track in self._tracks)
        return self._pieces[ends]


def _piece(profile: Curve, start: float, end: float) -> Curve:
    if isinstance(profile, Polyline):
        inside = (start < profile.knots) & (profile.knots < end)
        first, last = profile(np.array([start, end]))
        return Polyline(
            np.r_[start, profile.knots[inside], end] - start, np.r_[first, profile.values[inside], last] - first
        )
    last_point = min(math.floor(end / profile.spacing + 1e-6), len(profile.coefficients) - 3)
    c = profile.coefficients[min(math.ceil(start / profile.spacing), last_point - 1) : last_point + 3]
    return Spline(c - (c[0] + 4 * c[1] + c[2]) / np.float32(6), profile.spacing)
