"""RODAS, Hairer and Wanner's L-stable Rosenbrock method of order 4, for stiff models."""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.numerics.jit.tiles import Group, Tile
from pycosim.solver.kernels.access import copy, stage_time
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.workspace import FIRST, LAST, SCRATCH, TIME_SLOPE, Point, Workspace

_GAMMA = 0.25
_NODES = np.array([0, 0.386, 0.21, 0.63, 1, 1, 1])
_TIME_WEIGHTS = np.array([0.25, -0.1043, 0.1035, -0.0362, 0, 0])
_LATE = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950]
_WEIGHTS = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1.544, 0, 0, 0, 0, 0],
        [0.9466785280815826, 0.2557011698983284, 0, 0, 0, 0],
        [3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0, 0],
        [*_LATE, 0, 0],
        [*_LATE, 1, 0],
        [*_LATE, 1, 1],
    ]
)
_COUPLING = np.array(
    [
        [0, 0, 0, 0, 0],
        [-5.6688, 0, 0, 0, 0],
        [-2.430093356833875, -0.2063599157091915, 0, 0, 0],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160, 0],
        [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
    ]
)
# Where each increment is kept. The last is the error estimate.
_ROWS = np.array([1, 2, 3, 4, 5, SCRATCH])


@routine
def attempt_implicit(w: Workspace, lanes: Group) -> None:
    """Step to `end`. The result is left in `trial`, and its error estimate in the scratch row of `slopes`."""
    size = len(w.states)
    # The first passes difference the derivatives by each state and by time. The rest are the stages.
    for column in range(size + 7):
        stage = column - size - 1
        for t in lanes:
            if w.stepping[t] != 0:
                if stage < 0:
                    _nudge(w, t, column)
                else:
                    _stage(w, t, stage)
        evaluate(w, lanes, w.stepping, LAST, Point.END.value if stage == 5 else Point.STAGE.value)
        for i in range(lanes.first, lanes.last if stage < 0 else 0):
            if w.stepping[i]:
                _difference(w, i, column)


@inlined
def _stage(w: Workspace, t: Tile, stage: int) -> None:
    step, size, increment = w.end[t] - w.time[t], len(w.states), w.slopes[_ROWS[stage]]
    rate = 1 / step
    for j in range(size):
        total = w.slopes[LAST if stage else FIRST, j, t] + step * _TIME_WEIGHTS[stage] * w.slopes[TIME_SLOPE, j, t]
        for earlier in range(stage):
            total += _COUPLING[stage, earlier] * rate * w.slopes[_ROWS[earlier], j, t]
        increment[j, t] = total
    for i in range(t.first, t.last):
        if w.stepping[i]:
            side = w.jacobians[i, size]
            for j in range(size):
                side[j] = increment[j, i]
            substitute_back(w.jacobians[i], w.pivots[i], side)
            for j in range(size):
                increment[j, i] = side[j]
    w.trial_time[t] = stage_time(w, t, _NODES[stage + 1], 5 - stage)
    for j in range(size):
        total = w.states[j, t]
        for done in range(stage + 1):
            total += _WEIGHTS[stage + 1, done] * w.slopes[_ROWS[done], j, t]
        w.trial[j, t] = total


@inlined
def _nudge(w: Workspace, t: Tile, column: int) -> None:
    w.trial_time[t] = w.time[t]
    copy(w.states, w.trial, t)
    if column < len(w.states):
        scale = max(abs(w.states[column, t]), w.highest[column, t] - w.lowest[column, t])
        w.trial[column, t] += 1.5e-8 * max(scale, 1e-2 * w.nominal[column])
    else:
        w.trial_time[t] += max(1e-5 * (w.end[t] - w.time[t]), 1e-15 * abs(w.time[t]))


@inlined
def _difference(w: Workspace, i: int, column: int) -> None:
    """Fill a column of -J. After the last, take the slope in time, and factorise 1 / (gamma h) - J."""
    size = len(w.states)
    for j in range(size):
        change = w.slopes[LAST, j, i] - w.slopes[FIRST, j, i]
        if column < size:
            w.jacobians[i, j, column] = -change / (w.trial[column, i] - w.states[column, i])
        else:
            w.slopes[TIME_SLOPE, j, i] = change / (w.trial_time[i] - w.time[i])
            w.jacobians[i, j, j] += 1 / (_GAMMA * (w.end[i] - w.time[i]))
    if column == size:
        factorize(w.jacobians[i], w.pivots[i])


# Numba's LAPACK bindings allocate, and raise on a singular matrix. Here that just makes a step fail.
@routine
def factorize(matrix: np.ndarray, pivots: np.ndarray) -> None:
    size = len(pivots)
    for k in range(size):
        pivot = k
        for row in range(k + 1, size):
            if abs(matrix[row, k]) > abs(matrix[pivot, k]):
                pivot = row
        pivots[k] = pivot
        for column in range(k, size):
            matrix[k, column], matrix[pivot, column] = matrix[pivot, column], matrix[k, column]
        for row in range(k + 1, size):
            matrix[row, k] /= matrix[k, k]
            factor = matrix[row, k]
            if factor != 0:
                for column in range(k + 1, size):
                    matrix[row, column] -= factor * matrix[k, column]


@routine
def substitute_back(factors: np.ndarray, pivots: np.ndarray, vector: np.ndarray) -> None:
    size = len(vector)
    for k in range(size):
        vector[k], vector[pivots[k]] = vector[pivots[k]], vector[k]
        for row in range(k + 1, size):
            vector[row] -= factors[row, k] * vector[k]
    for k in range(size - 1, -1, -1):
        for column in range(k + 1, size):
            vector[k] -= factors[k, column] * vector[column]
        vector[k] /= factors[k, k]
