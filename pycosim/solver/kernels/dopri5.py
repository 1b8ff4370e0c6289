"""The Dormand-Prince 5(4) pair, whose last stage is the first of the next step."""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.numerics.jit.lanes import Lanes, Mask
from pycosim.numerics.jit.tiles import Group, Tile
from pycosim.solver.kernels.access import stage_time
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.workspace import LAST, SCRATCH, Point, Workspace

NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
WEIGHTS = np.array(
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
def attempt_explicit(w: Workspace, lanes: Group) -> None:
    """Step to `end`. The result is left in `trial`, and its error estimate in the scratch row of `slopes`."""
    # Written out, so that the weights become constants.
    _stage(w, lanes, 1)
    _stage(w, lanes, 2)
    _stage(w, lanes, 3)
    _stage(w, lanes, 4)
    _stage(w, lanes, 5)
    _stage(w, lanes, LAST)
    for t in lanes:
        if w.stepping[t] != 0:
            step = w.end[t] - w.time[t]
            for j in range(len(w.states)):
                w.slopes[SCRATCH, j, t] = step * _combine(w, t, j, _ERROR, LAST + 1)


@inlined
def _stage(w: Workspace, lanes: Group, stage: int) -> None:
    for t in lanes:
        if w.stepping[t] != 0:
            step = w.end[t] - w.time[t]
            w.trial_time[t] = stage_time(w, t, NODES[stage], LAST - stage)
            for j in range(len(w.states)):
                w.trial[j, t] = w.states[j, t] + step * _combine(w, t, j, WEIGHTS[stage], stage)
    evaluate(w, lanes, w.stepping, stage, Point.END.value if stage == LAST else Point.STAGE.value)


@inlined
def _combine(w: Workspace, t: Tile, j: int, weights: np.ndarray, count: int) -> Lanes:
    total = weights[0] * w.slopes[0, j, t]
    for row in range(1, count):
        total += weights[row] * w.slopes[row, j, t]
    return total


@routine
def is_stiff(w: Workspace, t: Tile) -> Mask:
    """Whether the step just taken was long beside the fastest mode, which its last two stages show."""
    change = distance = 0.0
    for j in range(len(w.states)):
        weight = 1 / (w.highest[j, t] - w.lowest[j, t] + 1e-13 * w.nominal[j])
        gap = weight * (_combine(w, t, j, WEIGHTS[LAST], LAST) - _combine(w, t, j, WEIGHTS[LAST - 1], LAST - 1))
        turn = weight * (w.slopes[LAST, j, t] - w.slopes[LAST - 1, j, t])
        change, distance = change + turn * turn, distance + gap * gap
    return change > distance
