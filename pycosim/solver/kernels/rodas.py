"""RODAS, Hairer and Wanner's L-stable Rosenbrock method of order 4, for stiff models."""

import numpy as np

from pycosim.numerics.jit import routine
from pycosim.solver.kernels.calls import evaluate
from pycosim.solver.workspace import FIRST, LAST, SCRATCH, TIME_SLOPE, Workspace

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
def attempt_implicit(w: Workspace, lanes: np.ndarray) -> None:
    """Step to `lane.end`. The result is left in `trial`, and its error estimate in the scratch row of `slopes`."""
    size = w.trial.shape[1]
    _linearize(w, lanes)
    for stage in range(6):
        for i in lanes:
            lane, slopes = w.lanes[i], w.slopes[i]
            step, increment = lane.end - lane.time, slopes[_ROWS[stage]]
            for j in range(size):
                increment[j] = slopes[LAST if stage else FIRST, j] + step * _TIME_WEIGHTS[stage] * slopes[TIME_SLOPE, j]
                for earlier in range(stage):
                    increment[j] += _COUPLING[stage, earlier] / step * slopes[_ROWS[earlier], j]
            _solve(w.jacobian[i], w.pivots[i], increment)
            lane.trial_time = min(lane.end, lane.time + _NODES[stage + 1] * step) if stage < 3 else lane.end
            for j in range(size):
                w.trial[i, j] = w.states[i, j]
                for done in range(stage + 1):
                    w.trial[i, j] += _WEIGHTS[stage + 1, done] * slopes[_ROWS[done], j]
        if stage < 5:
            evaluate(w, lanes, LAST, False)
    evaluate(w, lanes, LAST, True)


@routine
def _linearize(w: Workspace, lanes: np.ndarray) -> None:
    """Difference the derivatives by each state and then by time, and factorise 1 / (gamma h) - J."""
    size = w.trial.shape[1]
    for column in range(size + 1):
        for i in lanes:
            lane = w.lanes[i]
            lane.trial_time = lane.time
            for j in range(size):
                w.trial[i, j] = w.states[i, j]
            if column < size:
                scale = max(abs(w.states[i, column]), w.highest[i, column] - w.lowest[i, column])
                w.trial[i, column] += 1.5e-8 * max(scale, 1e-2 * w.nominal[column])
            else:
                lane.trial_time += max(1e-5 * (lane.end - lane.time), 1e-15 * lane.time)
        evaluate(w, lanes, LAST, False)
        for i in lanes:
            for j in range(size):
                change = w.slopes[i, LAST, j] - w.slopes[i, FIRST, j]
                if column < size:
                    w.jacobian[i, j, column] = -change / (w.trial[i, column] - w.states[i, column])
                else:
                    w.slopes[i, TIME_SLOPE, j] = change / (w.lanes[i].trial_time - w.lanes[i].time)
    for i in lanes:
        for j in range(size):
            w.jacobian[i, j, j] += 1 / (_GAMMA * (w.lanes[i].end - w.lanes[i].time))
        _factorize(w.jacobian[i], w.pivots[i])


# Numba's LAPACK bindings allocate, and raise on a singular matrix. Here that just makes a step fail.
@routine
def _factorize(matrix: np.ndarray, pivots: np.ndarray) -> None:
    size = len(matrix)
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
def _solve(factors: np.ndarray, pivots: np.ndarray, vector: np.ndarray) -> None:
    size = len(vector)
    for k in range(size):
        vector[k], vector[pivots[k]] = vector[pivots[k]], vector[k]
        for row in range(k + 1, size):
            vector[row] -= factors[row, k] * vector[k]
    for k in range(size - 1, -1, -1):
        for column in range(k + 1, size):
            vector[k] -= factors[k, column] * vector[column]
        vector[k] /= factors[k, k]
