"""Newton's method for an algebraic loop, one pass through the loop at a time.

The unknowns are the inputs at which the loop is cut. Each differs from what its source gives by a residual.
"""

from typing import Any

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.numerics.jit.tiles import row_at
from pycosim.solver.kernels.members import SystemMemory
from pycosim.solver.kernels.rodas import factorize, substitute_back

# The rows of `iterates`. The last holds the column of the Jacobian that is being tried, and the least norm so far.
_FIRST, _BEST, _RESIDUAL, _STEP, _SCALE, _PROGRESS = ITERATE_ROWS = range(6)
_EXACT = 1e-12
_NOISE = 1e-6  # A residual that no longer falls is accepted below this, as one in single precision needs.


@routine
def begin(s: SystemMemory, loop: Any, i: int) -> None:
    for j in range(loop.last - loop.first):
        s.iterates[i, _FIRST, j] = _unknown(s, loop, j)[i]
    s.iterates[i, _PROGRESS, 0], s.iterates[i, _PROGRESS, 1] = -1, np.inf


@routine
def take_back(s: SystemMemory, loop: Any, i: int) -> None:
    for j in range(loop.last - loop.first):
        _unknown(s, loop, j)[i] = s.iterates[i, _FIRST, j]


@routine
def improve(s: SystemMemory, loop: Any, i: int, passes: int) -> bool:
    """After a pass, say whether the loop is solved. If it is not, set the unknowns for the next."""
    size, own = loop.last - loop.first, s.iterates[i]
    if own[_PROGRESS, 0] >= 0:
        _take_column(s, loop, i, int(own[_PROGRESS, 0]))
        return False
    is_exact, norm, least = True, 0.0, own[_PROGRESS, 1]
    for j in range(size):
        guess, given = _unknown(s, loop, j)[i], _given(s, loop, j, i)
        is_exact &= abs(given - guess) <= _EXACT * abs(guess)
        if least == np.inf:
            own[_SCALE, j] = max(abs(guess), abs(given), 1e-2 * s.transfers[loop.first + j].size)
        norm += abs(given - guess) / own[_SCALE, j]
    if is_exact or (least / 2 < norm <= _NOISE):
        return True
    if passes < loop.substitutions:
        for j in range(size):
            _unknown(s, loop, j)[i] = _given(s, loop, j, i)
    elif passes == loop.substitutions and passes:
        take_back(s, loop, i)
    elif norm < least or least == np.inf:
        for j in range(size):
            own[_BEST, j] = _unknown(s, loop, j)[i]
            own[_RESIDUAL, j] = _given(s, loop, j, i) - own[_BEST, j]
        own[_PROGRESS, 1] = norm
        _nudge(s, loop, i, 0)
    else:
        for j in range(size):
            own[_STEP, j] /= 2
            _unknown(s, loop, j)[i] = own[_BEST, j] + own[_STEP, j]
    return False


@inlined
def _take_column(s: SystemMemory, loop: Any, i: int, column: int) -> None:
    size, own, matrix = loop.last - loop.first, s.iterates[i], s.jacobians[i]
    nudge = _unknown(s, loop, column)[i] - own[_BEST, column]
    for j in range(size):
        matrix[j, column] = (own[_RESIDUAL, j] - _given(s, loop, j, i) + _unknown(s, loop, j)[i]) / nudge
    _unknown(s, loop, column)[i] = own[_BEST, column]
    if column + 1 < size:
        _nudge(s, loop, i, column + 1)
        return
    for j in range(size):
        own[_STEP, j] = own[_RESIDUAL, j]
    factorize(matrix, s.pivots[i, :size])
    substitute_back(matrix, s.pivots[i, :size], own[_STEP, :size])
    for j in range(size):
        if not np.isfinite(own[_STEP, j]):
            own[_STEP, j] = own[_RESIDUAL, j]
        _unknown(s, loop, j)[i] = own[_BEST, j] + own[_STEP, j]
    own[_PROGRESS, 0] = -1


@inlined
def _nudge(s: SystemMemory, loop: Any, i: int, column: int) -> None:
    own, least = s.iterates[i], 1e-2 * s.transfers[loop.first + column].size
    _unknown(s, loop, column)[i] += 1e-6 * max(abs(own[_BEST, column]), least)
    own[_PROGRESS, 0] = column


@inlined
def _unknown(s: SystemMemory, loop: Any, j: int) -> Any:
    return row_at(s.transfers[loop.first + j].target)


@inlined
def _given(s: SystemMemory, loop: Any, j: int, i: int) -> float:
    transfer = s.transfers[loop.first + j]
    return row_at(transfer.source)[i] * transfer.scale + transfer.offset
