"""A logged motion: without its noise, and with the history that the log leaves out."""

from collections.abc import Mapping

import numpy as np

_LEAD_IN, _SETTLING, _APPROACH, _APPROACH_STEPS = 12.0, 6.0, 0.04, 20


def smoothed(values: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """A signal and its derivative, less the frequencies that hold only noise. Neither lags.

    scipy.signal and scipy.interpolate have these steps, but take longer to import than fifty logs take to smooth.
    """
    from scipy import linalg

    power = _spectrum(values, min(2048, max(8, len(values) // 4)))
    clear = np.flatnonzero(power > 8 * np.median(power[-len(power) // 4 :]))
    corner = 1.5 * (clear.max(initial=0) + 2) / len(power)
    if corner < 0.8:
        # A Butterworth filter of the fifth order, run both ways. A mirror image continues both ends smoothly.
        line, angles = np.linspace(values[0], values[-1], len(values)), np.linspace(0, np.pi / 2, len(values))
        gains = 1 / (1 + (np.tan(angles) / np.tan(corner * np.pi / 2)) ** 10)
        mirrored = np.r_[values - line, (line - values)[-2:0:-1]]
        values = line + np.fft.irfft(gains * np.fft.rfft(mirrored))[: len(values)]
    # The slopes of the cubic spline whose first two and last two pieces are each one cubic.
    rises, bands = np.diff(values) / step, np.repeat([[1.0], [4.0], [1.0]], len(values), axis=1)
    bands[1, [0, -1]], bands[[0, 2], [1, -2]] = 1, 2
    sums = np.r_[(5 * rises[0] + rises[1]) / 2, 3 * (rises[:-1] + rises[1:]), (5 * rises[-1] + rises[-2]) / 2]
    return values, linalg.solve_banded((1, 1), bands, sums)


def _spectrum(values: np.ndarray, size: int) -> np.ndarray:
    """Welch's estimate, up to a factor, from half-overlapping pieces less their trends."""
    pieces = np.lib.stride_tricks.sliding_window_view(values, size)[:: size - size // 2]
    ramp = np.linspace(-1, 1, size)
    pieces = pieces - pieces.mean(axis=1, keepdims=True) - np.outer(pieces @ ramp / (ramp @ ramp), ramp)
    return np.square(np.abs(np.fft.rfft(pieces * np.hanning(size + 1)[:-1]))).mean(axis=0)


def starts_from(motion: np.ndarray, position: float) -> bool:
    return bool(abs(motion[0] - position) <= 0.005 * np.ptp(motion))


def starts_at_rest(time: np.ndarray, compression: np.ndarray) -> bool:
    """Whether a log shows its run from the start."""
    return bool(time[0] < time[1] - time[0]) and starts_from(compression, 0)


def settled_from(log: Mapping[str, np.ndarray]) -> int:
    """The first row that hardly depends on what the log leaves out. Air that a shut valve holds is not forgotten."""
    time, valve = log["time"], log["valve"]
    if starts_at_rest(time, log["compression"]):
        return 0
    opened = time[np.argmax(valve > 0.5)] + 0.2
    settled = max(time[0] + min(_SETTLING, np.ptp(time) / 5), opened * (opened < time.mean()))
    return int(np.searchsorted(time, settled))


def lead_in(time: np.ndarray, compression: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """A likely past for a log, from rest at zero: compression and velocity by row, at the log's step.

    It is the log's own motion up to the moment most like its start, which is exact for a periodic motion.
    """
    if starts_at_rest(time, compression):
        return np.zeros((0, 2))
    step, motion = time[1] - time[0], np.column_stack([compression, velocity])
    last = min(len(time), round(_LEAD_IN / step) + 2)
    if np.abs(velocity[:5]).max() < 0.02 * velocity.std():
        past = np.tile([compression[0], 0.0], (last, 1))
    else:
        unlikeness = np.square((motion[last // 2 : last] - motion[0]) / (motion.std(axis=0) + 1e-12)).sum(axis=1)
        past = motion[: last // 2 + np.argmin(unlikeness)]
    steps = max(_APPROACH_STEPS, round(_APPROACH / step))
    approach = past[0, 0] * (1 - np.cos(np.pi * np.arange(steps) / steps)) / 2
    return np.vstack([np.column_stack([approach, np.gradient(approach, step)]), past])
