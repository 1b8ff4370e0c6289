"""The Dormand-Prince 5(4) pair, whose last stage is the first of the next step."""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.solver.kernels.calls import evaluate
from pycosim.solver.workspace import LAST, SCRATCH, Workspace

_NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_WEIGHTS = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


@routine
def attempt_explicit(w: Workspace, lanes: np.ndarray) -> None:
    """Step to `lane.end`. The result is left in `trial`, and its error estimate in the scratch row of `slopes`."""
    # Written out, so that the weights become constants.
    _stage(w, lanes, 1)
    _stage(w, lanes, 2)
    _stage(w, lanes, 3)
    _stage(w, lanes, 4)
    _stage(w, lanes, 5)
    _stage(w, lanes, LAST)
    for i in lanes:
        step = w.lanes[i].end - w.lanes[i].time
        for j in range(w.trial.shape[1]):
            w.slopes[i, SCRATCH, j] = step * _combine(w, i, j, _ERROR, LAST + 1)


@inlined
def _stage(w: Workspace, lanes: np.ndarray, stage: int) -> None:
    for i in lanes:
        lane = w.lanes[i]
        step = lane.end - lane.time
        lane.trial_time = lane.end if _NODES[stage] == 1 else lane.time + _NODES[stage] * step
        for j in range(w.trial.shape[1]):
            w.trial[i, j] = w.states[i, j] + step * _combine(w, i, j, _WEIGHTS[stage], stage)
    evaluate(w, lanes, stage, stage == LAST)


@inlined
def _combine(w: Workspace, i: int, j: int, weights: np.ndarray, count: int) -> float:
    total = 0.0
    for row in range(count):
        total += weights[row] * w.slopes[i, row, j]
    return total


@routine
def is_stiff(w: Workspace, i: int) -> bool:
    """Whether the step just taken was long beside the fastest mode, which its last two stages show."""
    change = distance = 0.0
    for j in range(w.trial.shape[1]):
        scale = w.highest[i, j] - w.lowest[i, j] + 1e-13 * w.nominal[j]
        gap = _combine(w, i, j, _WEIGHTS[LAST], LAST) - _combine(w, i, j, _WEIGHTS[LAST - 1], LAST - 1)
        change += ((w.slopes[i, LAST, j] - w.slopes[i, LAST - 1, j]) / scale) ** 2
        distance += (gap / scale) ** 2
    return change > distance
