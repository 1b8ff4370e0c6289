"""How rough a profile is: its ISO 8608 class, and the International Roughness Index."""

import numpy as np

from pycosim.roads.random import CLASS_LEVELS, REFERENCE_FREQUENCY

# The IRI's reference car, per unit of body mass. It defines the index, and is no vehicle of ours.
_TIRE, _SPRING, _DAMPER, _WHEEL = 653.0, 63.3, 6.0, 0.15
_SPEED = 80 / 3.6
_REFERENCE_CAR = np.array(
    [
        [0, 1, 0, 0],
        [-_SPRING, -_DAMPER, _SPRING, _DAMPER],
        [0, 0, 0, 1],
        [_SPRING / _WHEEL, _DAMPER / _WHEEL, -(_SPRING + _TIRE) / _WHEEL, -_DAMPER / _WHEEL],
    ]
)
_SMOOTHING, _LEAD_IN = 0.25, 11.0
_CLASS_BAND = (0.011, 2.83)
#: In metres: one of the longest waves that a class describes.
SHORTEST_FOR_CLASS = round(1 / _CLASS_BAND[0])


def rectified_slope(heights: np.ndarray, spacing: float) -> np.ndarray:
    """The reference car's suspension motion per distance over each interval, in m/km. Its mean is the IRI."""
    from scipy.linalg import solve_banded

    # ASTM E1926 rounds halves up, and a spacing that was computed may fall just short of a half.
    base, lead = (int(np.clip(span / spacing + 0.5 + 1e-6, 1, len(heights) - 1)) for span in (_SMOOTHING, _LEAD_IN))
    # The car is linear, so driven by the slope it gives velocities. A steady slope moves nothing, so the initial one
    # is taken off and the car starts at rest.
    slopes = (heights[base:] - heights[:-base]) / (base * spacing) - (heights[lead] - heights[0]) / (lead * spacing)
    poles, modes = np.linalg.eig(_REFERENCE_CAR)
    decays = np.exp(poles * spacing / _SPEED)
    gains = (modes[0] - modes[2]) * np.linalg.solve(modes, [0, 0, 0, _TIRE / _WHEEL]) * (decays - 1) / poles
    motion = np.zeros(len(slopes))
    for decay, gain in zip(decays[poles.imag > 0], gains[poles.imag > 0], strict=True):
        # A first-order recursion. scipy.signal has one too, but takes a second to import.
        recursion = np.repeat([[1], [-decay]], len(slopes), axis=1)
        motion += 2 * solve_banded((1, 0), recursion, gain * slopes).real
    return 1000 * np.abs(motion)


def iri(heights: np.ndarray, spacing: float) -> float:
    """The International Roughness Index of evenly spaced heights, in m/km."""
    return float(rectified_slope(heights, spacing).mean())


def reference_level(heights: np.ndarray, spacing: float) -> float | None:
    """Gd(n0) in m3, from a line of slope -2 through the octave bands. None if the profile is too short or coarse."""
    if (len(heights) - 1) * spacing < SHORTEST_FOR_CLASS:
        return None
    # Slopes have a flat spectrum, so long waves do not leak into short ones.
    slopes = np.diff(heights) / spacing
    frequency = np.fft.rfftfreq(len(slopes), spacing)
    density = 2 * spacing / len(slopes) * np.abs(np.fft.rfft(slopes - slopes.mean())) ** 2
    levels = density / (2 * np.pi * REFERENCE_FREQUENCY * np.sinc(frequency * spacing)) ** 2
    edges = _CLASS_BAND[1] / 2.0 ** np.arange(round(np.log2(_CLASS_BAND[1] / _CLASS_BAND[0])) + 1)
    bands = [levels[(frequency > high / 2) & (frequency <= min(high, 0.3 / spacing))] for high in edges[:-1]]
    # A very coarse profile has too few lines for any one band.
    means = [band.mean() for band in bands if len(band) >= 4] or [band.mean() for band in bands if len(band)]
    return float(np.prod(means) ** (1 / len(means))) if means else None


def iso_class(level: float) -> str:
    return next((name for name, mean in CLASS_LEVELS.items() if level < 2 * mean), "H")
