"""Random roads: sums of sines with the exact spectrum, and random phases."""

import collections
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.numerics.curves import Spline
from pycosim.numerics.fourier import fast_size
from pycosim.roads.base import Road, Tracks, option, point_count
from pycosim.roads.shapes import Pothole, outline

#: ISO 8608's reference spatial frequency n0 in cycles/m, and each class's geometric mean of Gd(n0) in m3.
REFERENCE_FREQUENCY = 0.1
CLASS_LEVELS = {name: 16e-6 * 4**k for k, name in enumerate("ABCDEFGH")}
# Project Chrono's W in rad/m and p for the coherence of two tracks. Rougher classes take those of E.
_COHERENCE = {"A": (8.5, 3.5), "B": (5.3, 2.2), "C": (3.0, 1.3), "D": (1.6, 0.8), "E": (0.8, 0.5)}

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

    def coherence(self, frequency: np.ndarray, width: float) -> np.ndarray:
        return track_coherence(self.grade, frequency, width)

    def profile(self, random: np.random.Generator, speed: float, duration: float) -> Spline:
        return self.many_tracks([random], [speed], duration, [0.0])[0][0]

    def tracks(self, random: np.random.Generator, speed: float, duration: float, width: float) -> Tracks:
        return self.many_tracks([random], [speed], duration, [width])[0]

    def many_tracks(
        self, randoms: Sequence[np.random.Generator], speeds: Sequence[float], duration: float, widths: Sequence[float]
    ) -> list[tuple[Spline, ...]]:
        """For each generator, speed and width, exactly its `tracks`. Made together, they take half the time."""
        # With few sizes, episodes at different speeds share their amplitudes.
        sizes, made = collections.defaultdict(list), dict[int, tuple[Spline, ...]]()
        for k, speed in enumerate(speeds):
            top = self.highest_frequency(speed)
            spacing = 1 / (_POINTS_PER_CYCLE * top)
            points = fast_size(point_count(max(_SHORTEST_PERIOD, speed * duration) / spacing))
            sizes[points, top, spacing, 2 if widths[k] else 1].append(k)
        for (points, top, spacing, sides), alike in sizes.items():
            count = max(1, _POINTS_AT_ONCE // (points * sides))
            for some in (alike[first : first + count] for first in range(0, len(alike), count)):
                spectra = self._spectra([randoms[k] for k in some], [widths[k] for k in some], points, top)
                for k, rows in zip(some, _from_zero(np.fft.irfft(spectra)), strict=True):
                    self._scatter(randoms[k], rows[:, 2:-4], spacing)
                    made[k] = tuple(Spline(row, spacing, periodic=True) for row in rows)
        return [made[k] for k in range(len(speeds))]

    def _spectra(
        self, randoms: Sequence[np.random.Generator], widths: Sequence[float], points: int, top: float
    ) -> np.ndarray:
        """The sines of each generator's tracks, by generator, track and frequency."""
        amplitudes = _amplitudes(self, points, top)
        phases = np.empty((len(randoms), len(amplitudes)), np.float32)
        for random, row in zip(randoms, phases, strict=True):
            random.random(dtype=np.float32, out=row)
        phases *= np.float32(2 * np.pi)
        spectra = np.zeros((len(randoms), 2 if widths[0] else 1, points // 2 + 1), np.complex64)
        left, right = spectra[:, 0, : len(amplitudes)], spectra[:, -1, : len(amplitudes)]
        np.multiply(amplitudes, np.cos(phases), out=left.real)
        np.multiply(amplitudes, np.sin(phases), out=left.imag)
        if widths[0]:
            # right = g left + sqrt(1 - g^2) other, where each sine of the other leads or lags the left one by a
            # quarter wave, at random. So the two are uncorrelated, and every single road has the exact spectra.
            bits = [random.bit_generator.random_raw(len(amplitudes) // 64 + 1) for random in randoms]
            lags = np.unpackbits(np.array(bits).view(np.uint8), axis=1, count=len(amplitudes))
            for row, width in zip(right, widths, strict=True):
                row[:] = _mixture(self, points, top, width)
            right.imag *= 1 - 2 * lags.view(np.int8)
            right *= left
        return spectra

    def _scatter(self, random: np.random.Generator, tracks: np.ndarray, spacing: float) -> None:
        """Add bumps across the road, and potholes to each track. They come last, so they leave the road under them."""
        kinds = [(self.bumps, 1, _BUMP_LENGTHS, tracks), *((self.potholes, -1, _POTHOLE_LENGTHS, t) for t in tracks)]
        for rate, sign, lengths, heights in kinds:
            for _ in range(random.poisson(rate * tracks.shape[1] * spacing / 1000) if rate else 0):
                length, height = random.uniform(*lengths), sign * self.obstacle * random.uniform(1 / 3, 1)
                x = np.arange(0, length, spacing)
                start, edge = random.integers(tracks.shape[1] - len(x)), length / 2 if sign > 0 else Pothole.edge
                heights[..., start : start + len(x)] += height * outline(x, length, edge)


def track_coherence(grade: str, frequency: np.ndarray, width: float) -> np.ndarray:
    """g = (1 + (2 pi n T / W)^2)^-p on a road of this class, for n in cycles/m and tracks that are T metres apart.

    The tracks' cross-spectrum is g times the spectrum S of each. So their mean has the spectrum S (1 + g) / 2, half
    their difference has S (1 - g) / 2, and those two are uncorrelated.
    """
    corner, power = _COHERENCE[min(grade, "E")]
    return (1 + (2 * np.pi * np.asarray(frequency) * width / corner) ** 2) ** -power


def _from_zero(sums: np.ndarray) -> list[np.ndarray]:
    """Each road's periodic coefficients by track, turned to begin where all its tracks are nearest to zero.

    The car starts at rest at height zero. Starting where the road crosses zero leaves its mean there too.
    """
    points, results = sums.shape[-1], []
    heights = 4 * sums[..., 1:-2]
    heights += sums[..., :-3]
    heights += sums[..., 2:-1]
    misses = np.abs(heights[:, 0])
    if sums.shape[1] > 1:
        misses += np.abs(heights[:, 1])
    for c, height, start in zip(sums, heights, misses.argmin(axis=1).tolist(), strict=True):
        offsets, result = height[:, start, None] / 6, np.empty((len(c), points + 3), np.float32)
        np.subtract(c[:, start:], offsets, out=result[:, : points - start])
        np.subtract(c[:, : start + 3], offsets, out=result[:, points - start :])
        results.append(result)
    return results


@functools.lru_cache(maxsize=32)
def _mixture(road: RandomRoad, points: int, top: float, width: float) -> np.ndarray:
    """g + i sqrt(1 - g^2) for each sine."""
    g = road.coherence(np.arange(len(_amplitudes(road, points, top))) * (_POINTS_PER_CYCLE * top / points), width)
    return (g + 1j * np.sqrt(1 - g * g)).astype(np.complex64)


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
