"""How closely a ride must be sampled, so that nothing on its road falls between the samples."""

import math

import numpy as np

from pycosim.numerics.curves import Curve, Polyline

# Three intervals of a 10 ms period integrate the wheel's motion to a few parts in a thousand.
_LONGEST, _SHORTEST = 0.01 / 3, 2e-5
_OVER_A_JUMP = 2e-4
_WHEEL_LAG = 0.01  # The tire takes up what the road does in less time than this.
_RADIANS = 0.5  # That the road's quick part may turn through in an interval.
_MANY = 30  # Over this many like periods, the errors of the single ones cancel.


def longest_interval(profile: Curve, speed: float, period: float) -> float:
    """The interval at which Simpson's rule gives the cost of a ride on this road to 1%."""
    if isinstance(profile, Polyline):
        # Each period has its own samples at both ends, so a corner there does no harm.
        periods = profile.knots / speed / period
        gaps = np.diff(profile.knots) / speed
        on_the_grid = np.abs(periods - periods.round()).max() < 1e-6
        return float(np.clip(math.inf if on_the_grid else gaps.min(initial=math.inf) / 2, _OVER_A_JUMP, _LONGEST / 2))
    step = profile.spacing / speed
    lag = max(1, round(_WHEEL_LAG / step))
    heights = np.pad(profile.coefficients.astype(float), (0, lag), "wrap" if profile.periodic else "edge")
    if not profile.periodic:
        heights = np.pad(heights, (lag, 0), "edge")
    rates, changes = np.diff(heights) / step, heights[lag:] - heights[:-lag]
    shares = np.add.reduceat(rates**2, np.arange(0, len(rates), lag))
    if not changes.any() or shares.sum() ** 2 > _MANY * (shares @ shares):
        return _LONGEST
    interval = _RADIANS * math.sqrt((changes @ changes) / (rates @ rates))
    # On the sharpest features the wheel stands still, and the whole cost is the tire's.
    return float(np.clip(interval * (0.75 if interval < _LONGEST / 2 else 1), _SHORTEST, _LONGEST))
