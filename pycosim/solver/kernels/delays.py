"""Ending steps where a delay gives back a corner or a jump of its past.

A step over one could miss it. Worse, OpenModelica forgets the past up to the end of any attempt, even a rejected one.
"""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.solver.kernels.access import instant
from pycosim.solver.workspace import TRAIL, Workspace

_OLDEST, _NEXT, _MARKED_TIME, _MARKED_RATE, _VALUE, _DURATION = TRAIL
_STRAY = 50  # Between marks, the value is straight to within this many times the error that is allowed.
_BESIDE_A_JUMP = 1e-9  # Seconds. OpenModelica takes times within 1e-10 for the same.


@inlined
def allowed_error(w: Workspace) -> float:
    """Of the straight lines that a delay draws between the ends of steps, as a share of the value's range."""
    return min(30 * w.tolerance, 3e-5)


@routine
def clear_marks(w: Workspace, i: int) -> None:
    for d in range(w.delays):
        w.trails[d, _OLDEST, i] = w.trails[d, _NEXT, i] = 0
        w.trails[d, _MARKED_TIME, i], w.trails[d, _MARKED_RATE, i] = w.start, 0
        w.trails[d, _VALUE, i] = w.trails[d, _DURATION, i] = np.nan


@routine
def mark_step(w: Workspace, i: int, d: int) -> None:
    """Mark the start of the step just accepted, if a delayed value jumped there, or has bent."""
    j, trail, start = w.switches + d, w.trails[d], w.time[i] - w.last_step[i]
    stray = _STRAY * allowed_error(w) * (w.greatest[j, i] - w.least[j, i])
    has_jumped = abs(w.indicators[j, i] - w.rates[j, i] * w.last_step[i] - trail[_VALUE, i]) > stray
    if has_jumped or abs(w.rates[j, i] - trail[_MARKED_RATE, i]) * (w.time[i] - trail[_MARKED_TIME, i]) > stray:
        if has_jumped:
            _add(w, i, d, start - _margin(w, i))
        _add(w, i, d, start + has_jumped * _margin(w, i))
        trail[_MARKED_TIME, i], trail[_MARKED_RATE, i] = start, w.rates[j, i]
    trail[_VALUE, i] = w.indicators[j, i]


@routine
def time_to_mark(w: Workspace, i: int, d: int) -> float:
    """The step that ends just short of where a delay gives back its next mark."""
    trail, marks, duration = w.trails[d], w.marks[i, d], w.indicators[w.switches + w.delays + d, i]
    pace, trail[_DURATION, i] = 1 - (duration - trail[_DURATION, i]) / w.last_step[i], duration
    while trail[_OLDEST, i] < trail[_NEXT, i] and not pace <= 0:
        oldest = int(trail[_OLDEST, i])
        mark, following = marks[oldest % len(marks)], marks[(oldest + 1) % len(marks)]
        gap, varies = mark + duration - w.time[i], pace > 0 and pace != 1
        is_jump = oldest + 1 < trail[_NEXT, i] and following - mark < 3 * _margin(w, i)
        # A varying delay has to close in on a mark, and on a jump all the way.
        if gap > _margin(w, i) / 2 + (0.02 * pace * w.last_step[i] if varies and not is_jump else 0):
            return 0.99 * gap / pace if varies else gap - instant(w, w.time[i]) / 2
        trail[_OLDEST, i] += 1
    return np.inf


@inlined
def _margin(w: Workspace, i: int) -> float:
    return _BESIDE_A_JUMP + 100 * instant(w, w.time[i])


@inlined
def _add(w: Workspace, i: int, d: int, time: float) -> None:
    trail, marks = w.trails[d], w.marks[i, d]
    if trail[_NEXT, i] - trail[_OLDEST, i] < len(marks):
        marks[int(trail[_NEXT, i]) % len(marks)] = time
        trail[_NEXT, i] += 1
