"""The steady response of the real car to sine roads, with a lane for each controller and frequency."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.loop import close_loop
from pycosim.control.scored_batch import ScoredBatch
from pycosim.metrics.trace import quadrature
from pycosim.roads.shapes import Sine
from pycosim.solver.batch import Batch
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.ports import REPORTED, Ports

# A response is steady once it changes by less than this share between windows, for each second of the later one.
_STEADY, _LOOSEST = 1e-3, 5e-3
_SHORTEST, _LEAST_CYCLES = 1.0, 2  # Of a window. With fewer cycles it would let a constant through.
_PATIENCE, _LEAST_WINDOWS = 30.0, 4  # No window starts after this many seconds, once there have been so many.
_RADIANS = 0.55  # That the quickest sine turns through between two samples.
_FAINT = 1e-3  # Of a signal's usual size on a road of this amplitude. Changes below it are judged against it.


@dataclass(frozen=True)
class SineResponse:
    """One controller's. Each array has a value for each frequency, from the last window."""

    ratios: dict[str, np.ndarray]  # Of each signal's fundamental to that of a post with a share of 1, complex.
    change: np.ndarray  # From the window before, as a share.
    hits_a_stop: np.ndarray
    unloads_a_tire: np.ndarray
    failure: str | None


def post_motions(layout: WheelLayout) -> dict[str, np.ndarray]:
    """The ways in which a rig's posts can move this car, with each post's share of the amplitude.

    Pitch lowers the front, roll lifts the left, and warp lifts the front left and the rear right.
    """
    rearward, left = np.array(layout.behind) * 2 / (layout.wheelbase or 1) - 1, np.array(layout.sides, float)
    motions = {"heave": np.ones(len(left)), "pitch": rearward, "roll": left, "warp": -rearward * left}
    found: dict[str, np.ndarray] = {}
    for name, shares in motions.items():
        if np.linalg.matrix_rank([*found.values(), shares]) > len(found):
            found[name] = shares
    return found


def sine_responses(
    setup: CarOnRoad, laws: Sequence[Controller], amplitude: float, frequencies: np.ndarray, shares: np.ndarray
) -> list[SineResponse]:
    """Each wheel gets its share of the sine. The readings have no noise or bias, and are otherwise the setup's."""
    longest = 1.5 * max(_PATIENCE, _LEAST_WINDOWS * (_LEAST_CYCLES + 1) / frequencies.min()) + 1 / frequencies.min()
    conditions = {entry.name: getattr(setup, entry.name) for entry in dataclasses.fields(setup)}
    conditions |= {"roads": [Sine(amplitude)], "speeds": [(1.0, 1.0)], "duration": longest, "noise": {}, "bias": {}}
    sampled, ports, found = _FinelySampled(**conditions, highest=frequencies.max()), setup.vehicle.ports, {}
    sines: list[Any] = [Sine(amplitude, hertz).profile(np.random.default_rng(0), 1.0, longest) for hertz in frequencies]
    posts = [[dataclasses.replace(one, coefficients=x * one.coefficients) for x in shares.tolist()] for one in sines]

    def drive(batch: Batch) -> None:
        for lane in range(batch.size):
            for road, curve in zip(ports.roads, posts[lane % len(sines)], strict=True):
                batch.drive(lane, road, curve)

    seeds = [(0, RIDE)] * len(sines)
    for period in dict.fromkeys(law.period for law in laws):
        group = {k: law for k, law in enumerate(laws) if law.period == period}
        windows = _Windows(ports, np.tile(frequencies, len(group)), period, shares)
        results = close_loop(sampled, list(group.values()), seeds, adjust=drive, watch=windows)
        for k, result, lanes in zip(group, results, np.arange(windows.size).reshape(len(group), -1), strict=True):
            found[k] = windows.response(lanes, result.failure)
    return [found[k] for k in range(len(laws))]


@dataclass(frozen=True, kw_only=True)
class _FinelySampled(CarOnRoad):
    highest: float  # In Hz.

    def samples(self, period: float, recorded: bool = False) -> int:
        usual = super().samples(period, recorded)
        return usual * math.ceil(math.tau * self.highest * period / usual / _RADIANS)


class _Windows:
    """Each signal's fundamental in one Hann window after another, until two agree. Then the lane is paused.

    A window spans whole cycles, so that no harmonic gets through, and half of the time so far, so that a slow
    transient cannot pass for a steady state, and the irregular switching of a sampled law averages out.
    """

    def __init__(self, ports: Ports, frequencies: np.ndarray, period: float, shares: np.ndarray) -> None:
        self._shares = shares / (shares @ shares)
        self._names, self._frequencies, self._period, self.size = ports.signals, frequencies, period, len(frequencies)
        self._road, self._judged, self._stops, self._loads = (
            [self._names.index(name) for name in ports.of(*kinds)]
            for kinds in (["road"], REPORTED, ["stopForce"], ["tireLoad"])
        )
        usual = np.array([ports[self._names[k]].scale for k in self._judged]) / ports[ports.roads[0]].scale
        self._faint = _FAINT * usual[:, None]
        self._steps, self._counts = 0, np.zeros(self.size, int)
        self._starts = np.zeros(self.size)
        self._lengths = self._next_lengths(self._starts, frequencies)
        self._sums = np.zeros((4, len(self._names), self.size))  # The cosine and the sine of two harmonics.
        self._ratios = np.full((len(self._names), self.size), np.nan, complex)
        self._changes = np.full(self.size, np.inf)
        self._contacts, self._last_contacts = np.zeros((2, 2, self.size), bool)

    def __call__(self, cars: ScoredBatch) -> None:
        if not self._steps:
            count = cars.batch.samples.shape[1]
            self._columns = [cars.batch.column[name] for name in self._names]
            self._weights = quadrature(count - 1)[:, None]
            self._moments = np.linspace(0, self._period, count)[:, None]
            self._rests = cars.batch.samples[:, 0, self._columns].T
        values = cars.batch.samples.transpose(1, 2, 0)[:, self._columns]
        times = self._steps * self._period + self._moments - self._starts
        window = self._weights * np.sin(np.pi * np.clip(times / self._lengths, 0, 1)) ** 2
        angles = 2 * np.pi * self._frequencies * times
        with np.errstate(all="ignore"):
            departures = values - self._rests
            cos, sin = np.cos(angles), np.sin(angles)
            for sums, wave in zip(self._sums, (cos, sin, 1 - 2 * sin**2, 2 * sin * cos), strict=True):
                sums += np.einsum("kl,ksl->sl", window * wave, departures)
        self._contacts[0] |= values[:, self._stops].any(axis=(0, 1))
        self._contacts[1] |= (values[:, self._loads] < 1e-6).any(axis=(0, 1))
        self._steps += 1
        if (ended := np.flatnonzero((times[-1] > self._lengths - 1e-9) & cars.running)).size:
            cars.pause(self._close(ended))

    def response(self, lanes: np.ndarray, failure: str | None) -> SineResponse:
        ratios = dict(zip(self._names, self._ratios[:, lanes], strict=True))
        stops, tires = self._last_contacts[:, lanes]
        return SineResponse(ratios, self._changes[lanes], stops, tires, failure)

    def _close(self, lanes: np.ndarray) -> np.ndarray:
        """End these lanes' windows, and give the lanes that need no further one."""
        harmonics, now = self._sums[::2, :, lanes] - 1j * self._sums[1::2, :, lanes], self._steps * self._period
        ratios, seconds = harmonics / (self._shares @ harmonics[0, self._road])
        # In roll, dampers that are firmer in rebound heave the body at twice the frequency, with no fundamental.
        sizes = np.maximum(np.abs(ratios), np.abs(seconds))[self._judged]
        changes = np.abs(ratios - self._ratios[:, lanes])[self._judged]
        self._changes[lanes] = (changes / np.maximum(sizes, self._faint)).max(axis=0)
        self._ratios[:, lanes], self._last_contacts[:, lanes] = ratios, self._contacts[:, lanes]
        self._sums[:, :, lanes], self._contacts[:, lanes], self._starts[lanes] = 0, False, now
        is_steady = self._changes[lanes] < np.minimum(_STEADY * self._lengths[lanes], _LOOSEST)
        self._lengths[lanes] = self._next_lengths(now, self._frequencies[lanes])
        self._counts[lanes] += 1
        return lanes[is_steady | ((now >= _PATIENCE) & (self._counts[lanes] >= _LEAST_WINDOWS))]

    def _next_lengths(self, now: float | np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        seconds = np.maximum(max(_SHORTEST, 10 * self._period), now / 2)
        return np.maximum(_LEAST_CYCLES, np.ceil(seconds * frequencies)) / frequencies
