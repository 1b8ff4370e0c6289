"""Curves as inputs, evaluated at every stage of a step."""

from typing import Any

import numpy as np

from pycosim.numerics.curves import Curve, Spline
from pycosim.numerics.jit import inlined, pointer, routine
from pycosim.solver.workspace import Workspace

# A step over more spline intervals than this could pass a feature with no stage on it.
_INTERVALS_PER_STEP = 2.5


def describe(curve: Curve, rate: float, column: int, slope_column: int) -> tuple[Any, ...]:
    """A curve's DRIVE record. It points into the curve, which must outlive it."""
    arrays = (curve.coefficients,) if isinstance(curve, Spline) else (curve.values, curve.knots)
    assert all(a.flags.c_contiguous and a.dtype == (np.float32 if len(arrays) == 1 else float) for a in arrays)
    values = arrays[0].ctypes.data
    if isinstance(curve, Spline):
        return values, 0, len(arrays[0]) - 3, 0, curve.periodic, column, slope_column, rate / curve.spacing
    return values, curve.knots.ctypes.data, len(curve.knots), -1, False, column, slope_column, rate


@inlined
def apply_drives(w: Workspace, i: int, time: float) -> None:
    for j in range(w.drives.shape[1]):
        drive = w.drives[i, j]
        value, slope = _polyline(drive, time) if drive.knots else _spline(drive, time)
        w.inputs[i, drive.column] = value
        if drive.slope_column >= 0:
            w.inputs[i, drive.slope_column] = slope * drive.rate


@routine
def pass_knots(w: Workspace, i: int, time: float) -> None:
    """Move each polyline on to the segment that starts at this time, and note what limits the next steps."""
    lane = w.lanes[i]
    lane.next_knot, lane.longest_step = np.inf, w.longest_step
    for j in range(w.drives.shape[1]):
        drive = w.drives[i, j]
        if drive.knots:
            knots = pointer(drive.knots, np.float64)
            while drive.cursor + 1 < drive.count and knots[drive.cursor + 1] <= time * drive.rate:
                drive.cursor += 1
            if drive.cursor + 1 < drive.count:
                lane.next_knot = min(lane.next_knot, knots[drive.cursor + 1] / drive.rate)
        elif drive.periodic or time * drive.rate < drive.count:
            lane.longest_step = min(lane.longest_step, _INTERVALS_PER_STEP / drive.rate)
            if not drive.periodic:
                lane.next_knot = min(lane.next_knot, drive.count / drive.rate)


@inlined
def _polyline(drive: Any, time: float) -> tuple[float, float]:
    # The segment is fixed for a whole step, so a step that ends on a jump sees the value before it.
    knots, values, k = pointer(drive.knots, np.float64), pointer(drive.values, np.float64), drive.cursor
    if k < 0 or k + 1 == drive.count:
        return values[max(k, 0)], 0.0
    slope = (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])
    return values[k] + slope * (time * drive.rate - knots[k]), slope


@inlined
def _spline(drive: Any, time: float) -> tuple[float, float]:
    x = time * drive.rate
    k = int(x)
    u, moving = x - k, 1.0
    if k >= drive.count:
        if drive.periodic:
            k %= drive.count
        else:
            k, u, moving = drive.count - 1, 1.0, 0.0
    c = pointer(drive.values, np.float32)
    c0, c1, c2, c3 = np.float64(c[k]), np.float64(c[k + 1]), np.float64(c[k + 2]), np.float64(c[k + 3])
    linear, square, cube = (c2 - c0) * 0.5, (c0 + c2) * 0.5 - c1, (c3 - c0) * (1 / 6) + (c1 - c2) * 0.5
    value = c1 + square * (1 / 3) + u * (linear + u * (square + u * cube))
    return value, moving * (linear + u * (2 * square + 3 * u * cube))
