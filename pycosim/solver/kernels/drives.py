"""Curves as inputs, evaluated at every stage of a step."""

import numpy as np

from pycosim.numerics.curves import Curve, Spline
from pycosim.numerics.jit import Rows, inlined, pointer, routine
from pycosim.numerics.jit.lanes import Lanes, floor, gather_four, where
from pycosim.numerics.jit.tiles import Tile
from pycosim.solver.workspace import Workspace

# A drive's fields. A curve's x is time times rate. In a tile, each lane adds a spline, which may be the level one, to
# a straight line, which is the present segment of its polyline or else zero.
_SPLINE, _RATE, _INTERVALS, _REPEATS, _LEAD_IN, _KNOTS, _VALUES, _COUNT = range(8)
_CURSOR, _START, _HEIGHT, _SLOPE, FIELDS = range(8, 13)
_LEVEL = np.zeros(4, np.float32)
#: What a lane follows until it is given a curve.
IDLE = (_LEVEL.ctypes.data, 0, 1, 0, 0, 0, 0, 0)

# A step over more spline intervals than this could pass a feature with no stage on it.
_INTERVALS_PER_STEP = 2.5


def describe(curve: Curve, rate: float) -> tuple[float, ...]:
    """A drive's first fields. They point into the curve, which must outlive them."""
    arrays = (curve.coefficients,) if isinstance(curve, Spline) else (curve.knots, curve.values)
    assert all(a.flags.c_contiguous and a.dtype == (np.float32 if len(arrays) == 1 else float) for a in arrays)
    if isinstance(curve, Spline):
        intervals, lead_in = len(arrays[0]) - 3, curve.start / curve.spacing
        return arrays[0].ctypes.data, rate / curve.spacing, intervals, curve.periodic / intervals, lead_in, 0, 0, 0
    return IDLE[0], rate, 1, 0, 0, curve.knots.ctypes.data, curve.values.ctypes.data, len(curve.knots)


@inlined
def apply_drives(w: Workspace, t: Tile) -> None:
    """Set the driven inputs to their values at the trial time."""
    for j in range(len(w.drives)):
        drive = w.drives[j]
        x, slope = w.trial_time[t] * drive[_RATE, t], drive[_SLOPE, t]
        # The segment is fixed for a whole step, so a step that ends on a jump sees the value before it.
        value = drive[_HEIGHT, t] + slope * (x - drive[_START, t])
        if drive[_KNOTS, t] == 0:
            height, rise = _spline(drive, t, x - drive[_LEAD_IN, t])
            value, slope = value + height, slope + rise
        w.inputs[w.drive_columns[j, 0], t] = value
        if w.drive_columns[j, 1] >= 0:
            w.inputs[w.drive_columns[j, 1], t] = slope * drive[_RATE, t]


@inlined
def _spline(drive: Rows, t: Tile, x: Lanes) -> tuple[Lanes, Lanes]:
    intervals, repeats = drive[_INTERVALS, t], drive[_REPEATS, t]
    is_moving = (x >= 0) & ((x < intervals) | (repeats > 0))
    x = max(0, x)
    x = min(intervals, max(0, x - floor(x * repeats) * intervals))
    k = min(floor(x), intervals - 1)
    u = x - k
    c0, c1, c2, c3 = gather_four(drive[_SPLINE, t] + 4 * k)
    linear, square, cube = (c2 - c0) * 0.5, (c0 + c2) * 0.5 - c1, (c3 - c0) * (1 / 6) + (c1 - c2) * 0.5
    value = c1 + square * (1 / 3) + u * (linear + u * (square + u * cube))
    return value, where(is_moving, linear + u * (2 * square + 3 * u * cube), 0)


@routine
def rewind(w: Workspace, i: int) -> None:
    for j in range(len(w.drives)):
        w.drives[j, _CURSOR, i] = w.drives[j, _START, i] = w.drives[j, _HEIGHT, i] = w.drives[j, _SLOPE, i] = 0
    pass_knots(w, i, w.start)


@routine
def pass_knots(w: Workspace, i: int, time: float) -> None:
    """Move each polyline on to the segment that starts at this time, and note what limits the next steps."""
    next_knot = longest = np.inf
    for j in range(len(w.drives)):
        drive = w.drives[j]
        rate = drive[_RATE, i]
        if drive[_KNOTS, i]:
            knots, values = pointer(int(drive[_KNOTS, i]), np.float64), pointer(int(drive[_VALUES, i]), np.float64)
            ahead, count = int(drive[_CURSOR, i]), int(drive[_COUNT, i])
            while ahead < count and knots[ahead] <= time * rate:
                ahead += 1
            k = max(ahead - 1, 0)
            drive[_CURSOR, i], drive[_START, i], drive[_HEIGHT, i] = ahead, knots[k], values[k]
            drive[_SLOPE, i] = (values[ahead] - values[k]) / (knots[ahead] - knots[k]) if 0 < ahead < count else 0.0
            if ahead < count:
                next_knot = min(next_knot, knots[ahead] / rate)
        elif time * rate < drive[_LEAD_IN, i]:
            next_knot = min(next_knot, drive[_LEAD_IN, i] / rate)
        elif drive[_REPEATS, i] or time * rate < drive[_LEAD_IN, i] + drive[_INTERVALS, i]:
            longest = min(longest, _INTERVALS_PER_STEP / rate)
            if not drive[_REPEATS, i]:
                next_knot = min(next_knot, (drive[_LEAD_IN, i] + drive[_INTERVALS, i]) / rate)
    w.next_knot[i], w.drive_step[i] = next_knot, longest
