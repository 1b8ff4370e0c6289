"""The frequency weightings of ISO 2631, applied exactly at any sample rate."""

import math
from collections.abc import Callable

import numpy as np

from pycosim.numerics.fourier import fast_size

_SPINE_ZERO = (34, 0.35)
_SPINE_POLES = ((31, 0.21), (230, 0.88), (260, 0.80), (320, 0.40), (380, 0.75), (420, 0.65))
_RING_DOWN = 8.0  # Seconds after which no filter remembers anything.
_LEAST_RATE = 500.0  # Peaks and fourth powers need more samples than the signal itself.


def _pair(s: np.ndarray, omega: float, zeta: float) -> np.ndarray:
    return 1 + 2 * zeta * s / omega + (s / omega) ** 2


def _base(s: np.ndarray, corner: float) -> np.ndarray:
    """The band limits, and the transition from acceleration to velocity at this frequency."""
    band = (s / 0.4) ** 2 / _pair(s, 0.4, 0.5**0.5) / _pair(s, 100, 0.5**0.5)
    return band * (1 + s / corner) / _pair(s, corner, 0.5 / 0.63)


def wk(frequency: np.ndarray) -> np.ndarray:
    """ISO 2631-1's complex weighting for vertical acceleration, at frequencies in Hz."""
    s = 1j * frequency
    return _base(s, 12.5) * (2.37 / 3.35) ** 2 * _pair(s, 2.37, 0.5 / 0.91) / _pair(s, 3.35, 0.5 / 0.91)


def wd(frequency: np.ndarray) -> np.ndarray:
    """ISO 2631-1's complex weighting for horizontal acceleration, at frequencies in Hz."""
    return _base(1j * frequency, 2.0)


def we(frequency: np.ndarray) -> np.ndarray:
    """ISO 2631-1's complex weighting for angular acceleration, at frequencies in Hz."""
    return _base(1j * frequency, 1.0)


def seat_to_spine(frequency: np.ndarray) -> np.ndarray:
    """ISO 2631-5's complex transfer from the seat to the spine, at frequencies in Hz."""
    s = 2j * np.pi * frequency
    response = _pair(s, *_SPINE_ZERO)
    for pole in _SPINE_POLES:
        response /= _pair(s, *pole)
    return response


def weighted(
    signal: np.ndarray, rate: float, weighting: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, float]:
    """A signal after a weighting, and its new sample rate.

    The analogue response is applied to the spectrum, because a digital filter departs from it at the rates that
    loggers use.
    """
    size, factor = fast_size(len(signal) + math.ceil(_RING_DOWN * rate)), math.ceil(_LEAST_RATE / rate)
    spectrum = np.fft.rfft(signal, size) * weighting(np.fft.rfftfreq(size, 1 / rate))
    return factor * np.fft.irfft(spectrum, size * factor)[: len(signal) * factor], rate * factor
