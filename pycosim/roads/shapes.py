"""Roads of a fixed shape."""

from dataclasses import dataclass, field

import numpy as np

from pycosim.numerics.curves import Curve, Polyline, Spline
from pycosim.roads.base import Road, Tracks, option, point_count


@dataclass(frozen=True)
class Square(Road):
    """Zero for half a period, then `height` for the other half, whatever the speed."""

    height: float = option(0.08, "m", -1, 1)
    period: float = option(1.5, "s", 0.01, 1e4)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        jumps = np.arange(1, point_count(2 * duration / self.period) + 1)
        heights = np.column_stack([(jumps + 1) % 2, jumps % 2]).ravel() * float(self.height)
        return Polyline(np.repeat(jumps * self.period / 2 * speed, 2), heights)


@dataclass(frozen=True)
class Obstacle(Road):
    """Lies across the road, or only on its `left` or `right` side. A car with one track meets it wherever it lies."""

    side: str = field(default="both", kw_only=True, metadata={"words": ("both", "left", "right")})

    def tracks(self, random: np.random.Generator, speed: float, duration: float, width: float) -> Tracks:
        profile, level = self.profile(random, speed, duration), Spline(np.zeros(4, np.float32), 1.0, periodic=True)
        return {"left": (profile, level), "right": (level, profile)}.get(self.side if width else "", (profile,))


@dataclass(frozen=True)
class Bump(Obstacle):
    """One period of a raised cosine."""

    height: float = option(0.05, "m", -1, 1)
    length: float = option(1.0, "m", 0.01, 1000)
    start: float = option(5.0, "m", 0, 1e4)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        return _plateau(self.height, self.start, self.length, self.length / 2)


@dataclass(frozen=True)
class Pothole(Obstacle):
    """A flat floor between two cosine edges, which stand for the tire rolling over the rim."""

    depth: float = option(0.05, "m", 0, 1)
    length: float = option(1.0, "m", 0.01, 1000)
    edge: float = option(0.15, "m", 0.005, 500)
    start: float = option(5.0, "m", 0, 1e4)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        return _plateau(-self.depth, self.start, self.length, min(self.edge, self.length / 2))


@dataclass(frozen=True)
class Sine(Road):
    """A sine of a given frequency in time, or of a given wavelength if that is set."""

    amplitude: float = option(0.01, "m", 0, 1)
    frequency: float = option(1.0, "Hz", 0.001, 500)
    wavelength: float | None = option(None, "m", 0.01, 1e4)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        heights = self.amplitude * np.sin(np.linspace(0, 2 * np.pi, 64, endpoint=False))
        return Spline.through(heights, (self.wavelength or speed / self.frequency) / 64, periodic=True)


@dataclass(frozen=True)
class SineSweep(Road):
    """A sine whose frequency goes from `low` to `high` over the drive, with equal time in each octave."""

    amplitude: float = option(0.005, "m", 0, 1)
    low: float = option(0.5, "Hz", 0.001, 500)
    high: float = option(20.0, "Hz", 0.001, 500)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Curve:
        step = 1 / (32 * max(self.low, self.high))
        time = np.arange(point_count(duration / step) + 8) * step
        growth = np.log(self.high / self.low) / duration or 1e-12
        return Spline.through(
            self.amplitude * np.sin(2 * np.pi * self.low * np.expm1(growth * time) / growth), step * speed
        )


def _plateau(height: float, start: float, length: float, edge: float) -> Spline:
    spacing = edge / 24
    x = np.arange(point_count((start + length) / spacing) + 16) * spacing - start
    return Spline.through(height * outline(x, length, edge), spacing)


def outline(x: np.ndarray, length: float, edge: float) -> np.ndarray:
    """Rises from 0 to 1 by a cosine edge after x = 0, and falls by another before x = length."""
    return (1 - np.cos(np.pi * np.clip(np.minimum(x, length - x) / edge, 0, 1))) / 2
