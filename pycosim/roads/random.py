"""Random roads: sums of sines with the exact spectrum, and random phases."""

import collections
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.numerics.curves import Spline
from pycosim.numerics.fourier import fast_size
from pycosim.roads.base import Road, option, point_count
from pycosim.roads.shapes import Pothole, outline

#: ISO 8608's reference spatial frequency n0 in cycles/m, and each class's geometric mean of Gd(n0) in m3.
REFERENCE_FREQUENCY = 0.1
CLASS_LEVELS = {name: 16e-6 * 4**k for k, name in enumerate("ABCDEFGH")}

_POINTS_PER_CYCLE = 3.2
_SHORTEST_PERIOD = 256.0
_POINTS_AT_ONCE = 2**17  # They stay in the processor's cache.
_BUMP_LENGTHS, _POTHOLE_LENGTHS = (0.5, 3.0), (0.3, 1.0)


@dataclass(frozen=True)
class RandomRoad(Road):
    """`bumps` and `potholes` are mean counts a kilometre. Their heights are from a third of `obstacle` to all of it."""

    grade: str = "B"
    bumps: float = option(0.0, "", 0, 500)
    potholes: float = option(0.0, "", 0, 500)
    obstacle: float = option(0.06, "m", 0, 1)

    def __post_init__(self) -> None:
        check_known("road class", self.grade, CLASS_LEVELS)
        super().__post_init__()

    def highest_frequency(self, speed: float) -> float:
        raise NotImplementedError

    def variance_below(self, frequency: np.ndarray) -> np.ndarray:
        """The integral of the one-sided spectrum, for Gd(n0) = 1."""
        raise NotImplementedError

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Spline:
        return self.profiles([random], [speed], duration)[0]

    def profiles(
        self, randoms: Sequence[np.random.Generator], speeds: Sequence[float], duration: float
    ) -> list[Spline]:
        """For each generator and speed, exactly its `profile`. Made together, they take half the time."""
        # With few sizes, episodes at different speeds share their amplitudes.
        sizes, made = collections.defaultdict(list), dict[int, Spline]()
        for k, speed in enumerate(speeds):
            top = self.highest_frequency(speed)
            spacing = 1 / (_POINTS_PER_CYCLE * top)
            sizes[fast_size(point_count(max(_SHORTEST_PERIOD, speed * duration) / spacing)), top, spacing].append(k)
        for (points, top, spacing), alike in sizes.items():
            count = max(1, _POINTS_AT_ONCE // points)
            for some in (alike[first : first + count] for first in range(0, len(alike), count)):
                for k, coefficients in zip(some, self._sums([randoms[k] for k in some], points, top), strict=True):
                    self._scatter(randoms[k], coefficients[2:-4], spacing)
                    made[k] = Spline(coefficients, spacing, periodic=True)
        return [made[k] for k in range(len(speeds))]

    def _sums(self, randoms: Sequence[np.random.Generator], points: int, top: float) -> list[np.ndarray]:
        """The coefficients of a sum of sines for each generator."""
        amplitudes = _amplitudes(self, points, top)
        phases = np.empty((len(randoms), len(amplitudes)), np.float32)
        for random, row in zip(randoms, phases, strict=True):
            random.random(dtype=np.float32, out=row)
        phases *= np.float32(2 * np.pi)
        spectra = np.zeros((len(randoms), points // 2 + 1), np.complex64)
        np.multiply(amplitudes, np.cos(phases), out=spectra.real[:, : len(amplitudes)])
        np.multiply(amplitudes, np.sin(phases), out=spectra.imag[:, : len(amplitudes)])
        sums, results = np.fft.irfft(spectra), [np.empty(points + 3, np.float32) for _ in randoms]
        # The car starts at rest at height zero. Starting where the road crosses zero leaves its mean there too.
        heights = 4 * sums[:, 1:-2]
        heights += sums[:, :-3]
        heights += sums[:, 2:-1]
        starts = np.abs(heights).argmin(axis=1).tolist()
        for c, height, start, result in zip(sums, heights, starts, results, strict=True):
            offset = height[start] / 6
            np.subtract(c[start:], offset, out=result[: points - start])
            np.subtract(c[: start + 3], offset, out=result[points - start :])
        return results

    def _scatter(self, random: np.random.Generator, heights: np.ndarray, spacing: float) -> None:
        """Add bumps and potholes at random places. They come after the phases, so they leave the road under them."""
        for rate, sign, lengths in ((self.bumps, 1, _BUMP_LENGTHS), (self.potholes, -1, _POTHOLE_LENGTHS)):
            for _ in range(random.poisson(rate * len(heights) * spacing / 1000) if rate else 0):
                length, height = random.uniform(*lengths), sign * self.obstacle * random.uniform(1 / 3, 1)
                x = np.arange(0, length, spacing)
                start = random.integers(len(heights) - len(x))
                heights[start : start + len(x)] += height * outline(x, length, length / 2 if sign > 0 else Pothole.edge)


@functools.lru_cache(maxsize=32)
def _amplitudes(road: RandomRoad, points: int, top: float) -> np.ndarray:
    """Each sine carries the variance of its own slice of the spectrum, raised by what the B-spline takes from it."""
    bins = np.arange(int(points / _POINTS_PER_CYCLE) + 1)
    edges = np.minimum((bins + 0.5) * _POINTS_PER_CYCLE / points, 1) * top
    variances = np.r_[0, np.diff(road.variance_below(np.r_[0, edges[1:]]))] * CLASS_LEVELS[road.grade]
    return (np.sqrt(2 * variances) / np.sinc(bins / points) ** 4 * points / 2).astype(np.float32)


@dataclass(frozen=True)
class IsoRoad(RandomRoad):
    """ISO 8608: Gd(n) = Gd(n0) (n / n0)^-2, one-sided, between two spatial frequencies."""

    low: float = option(0.011, "cycles/m", 0.004, 10)
    high: float = option(10.0, "cycles/m", 0.1, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise InputError(f"The road's low frequency, {self.low:g}, must be below its high one, {self.high:g}.")

    def highest_frequency(self, speed: float) -> float:
        return self.high

    def variance_below(self, frequency: np.ndarray) -> np.ndarray:
        return -(REFERENCE_FREQUENCY**2) / np.maximum(frequency, self.low)


@dataclass(frozen=True)
class FilteredRoad(RandomRoad):
    """Filtered unit white noise w: dq/dt + 2 pi n0 v q = 2 pi n0 sqrt(Gd(n0) v) w.

    Above n0 it has twice the spectrum of ISO 8608.
    """

    corner = REFERENCE_FREQUENCY

    def highest_frequency(self, speed: float) -> float:
        # White noise has no end. This one ends near 200 Hz, far above the wheel's mode.
        return float(np.clip(np.ceil(200 / speed), 10, 200))

    def variance_below(self, frequency: np.ndarray) -> np.ndarray:
        return 2 * REFERENCE_FREQUENCY * np.arctan(frequency / REFERENCE_FREQUENCY)
