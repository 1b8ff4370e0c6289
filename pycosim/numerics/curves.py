"""Functions of one variable, in the two forms that the solver evaluates between its steps."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spline:
    """A uniform cubic B-spline from x = `start`, and level before. It repeats if periodic, or else ends level.

    Coefficient k + 1 belongs to x = start + k * spacing, so n intervals take n + 3 coefficients. Single precision
    halves the memory that a batch of roads takes.
    """

    coefficients: np.ndarray
    spacing: float
    periodic: bool = False
    start: float = 0.0

    @classmethod
    def through(cls, values: np.ndarray, spacing: float, periodic: bool = False) -> "Spline":
        """Interpolate evenly spaced values. The ends are level, unless the values are one period."""
        from scipy import ndimage

        inner = ndimage.spline_filter1d(values, mode="grid-wrap" if periodic else "mirror")
        padded = np.pad(inner, (1, 2), "wrap") if periodic else np.pad(inner, 1, "reflect")
        return cls(padded.astype(np.float32), spacing, periodic)

    @property
    def length(self) -> float:
        return (len(self.coefficients) - 3) * self.spacing

    def shifted(self, distance: float) -> "Spline":
        """The same curve, this much later. The two share their coefficients."""
        return Spline(self.coefficients, self.spacing, self.periodic, self.start + distance) if distance else self

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        x = np.maximum(x - self.start, 0)
        inside = x % self.length if self.periodic else np.minimum(x, self.length)
        return ndimage.map_coordinates(self.coefficients, [inside / self.spacing + 1], float, prefilter=False)


@dataclass(frozen=True)
class Polyline:
    """Straight lines between points, level beyond both ends. A repeated knot is a jump."""

    knots: np.ndarray
    values: np.ndarray

    @classmethod
    def constant(cls, value: float) -> "Polyline":
        return cls(np.zeros(1), np.array([value], float))

    def shifted(self, distance: float) -> "Polyline":
        """The same curve, this much later."""
        return Polyline(self.knots + distance, self.values) if distance else self

    def held(self) -> "Polyline":
        """Keep each value until the next one that differs."""
        changes = np.diff(self.values, prepend=np.nan) != 0
        return Polyline(np.repeat(self.knots[changes], 2)[1:], np.repeat(self.values[changes], 2)[:-1])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.knots, self.values)


Curve = Spline | Polyline
