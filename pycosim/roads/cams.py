"""The tandem-cam model of a tire: the road that it feels, where obstacles are shorter than its contact patch."""

import math
from dataclasses import dataclass

import numpy as np

from pycosim.numerics.curves import Curve, Polyline, Spline
from pycosim.roads.base import point_count

_ORDER = 1.8
_APART = 0.8  # In contact lengths.
# In metres. The cams touch the road at points at most _FINE apart, which puts them too low by under 0.1 mm on a
# smooth road. The result has a point at least every _COARSE, as a random road does.
_FINE, _COARSE = 0.008, 0.032


@dataclass(frozen=True)
class Cams:
    """Two super-ellipses of the tire's unloaded radius that lie on the road, one behind the other. In metres."""

    radius: float
    deflection: float  # Under the static load.

    @property
    def separation(self) -> float:
        share = self.deflection / self.radius
        return _APART * 2 * self.radius * (share + 0.5 * math.sqrt(share))

    def effective(self, profile: Curve) -> Spline:
        """The mean of the cams' heights against distance. Like any road, it starts at zero."""
        road = _sampled(profile) if isinstance(profile, Polyline) else profile
        parts = math.ceil(road.spacing / _COARSE)
        spacing = road.spacing / parts
        phases, margin = math.ceil(spacing / _FINE), math.ceil((self.radius + self.separation / 2) / spacing)
        point_count(road.length / spacing * phases)
        # Row j holds the heights at j / phases of the way from each point of the result to the next.
        rows = _refined(road, parts * phases).reshape(-1, phases).T
        if road.periodic:
            rows = np.pad(rows, [(0, 0), (margin, margin + 1)], "wrap")
        else:
            rows = np.pad(rows, [(0, 0), (margin, 2 * margin + 1)], "edge")
        rows, fine = np.ascontiguousarray(rows), spacing / phases
        count, reach = rows.shape[1] - 2 * margin - 1, np.arange(-margin * phases, margin * phases + 1)
        steepest, highest = np.abs(np.diff(road.coefficients)).max() / road.spacing, np.ptp(road.coefficients)
        heights, lifted = np.full((2, count), -np.inf, np.float32), np.empty(count, np.float32)
        for height, centre in zip(heights, (-self.separation / 2, self.separation / 2), strict=True):
            aside = np.abs(reach * fine - centre)
            rise = self.radius * (1 - (1 - np.minimum(aside / self.radius, 1) ** _ORDER) ** (1 / _ORDER))
            # On a smooth road only the cam's lowest part can touch, which saves most of the work.
            touches = (aside < self.radius) & (rise <= rise.min() + np.minimum(highest, (aside + fine) * steepest))
            for k in np.flatnonzero(touches).tolist():
                first, phase = divmod(k, phases)
                np.subtract(rows[phase, first : first + count], np.float32(rise[k]), out=lifted)
                np.maximum(height, lifted, out=height)
        mean = heights.mean(axis=0)
        return Spline.through(mean - mean[0], spacing, road.periodic)


def _sampled(line: Polyline) -> Spline:
    """Heights taken as coefficients, so that a jump does not overshoot."""
    spacing = _FINE / 4
    return Spline(line(np.arange(-1, point_count(line.knots[-1] / spacing) + 4) * spacing).astype(np.float32), spacing)


def _refined(spline: Spline, parts: int) -> np.ndarray:
    """Its values at this many even places in each interval."""
    u = np.arange(parts) / parts
    basis = np.array([(1 - u) ** 3, 3 * u**3 - 6 * u**2 + 4, 3 * (1 - u) ** 3 - 6 * (1 - u) ** 2 + 4, u**3]) / 6
    c = spline.coefficients
    return (np.stack([c[:-3], c[1:-2], c[2:-1], c[3:]], axis=1) @ basis.astype(np.float32)).ravel()
