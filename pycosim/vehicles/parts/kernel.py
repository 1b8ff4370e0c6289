"""Between a car's signals and a part's, in compiled code.

The signals begin with the positions of body and wheel, and then their velocities. `rows` says where the rest are.
"""

from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Matrix, Struct, Vector, c_function, call, inlined, kernel

#: By the indices below, the row of each among the signals, or 0 if the car has none.
Rows = Annotated[np.ndarray, np.int64, 1]
#: An angle's row is followed by that of its rate, and by that of the corner's distance from its axis.
RATIO, COMMAND, PITCH, ROLL = range(4)


@inlined
def _ratio(signals: Matrix, rows: Rows, column: int) -> float:
    return signals[rows[RATIO], column] if rows[RATIO] else 1.0


@inlined
def _lift(signals: Matrix, row: int, order: int, column: int) -> float:
    return signals[row + order, column] * signals[row + 2, column] if row else 0.0


@inlined
def _compression(signals: Matrix, rows: Rows, order: int, column: int) -> float:
    """Or its velocity, for an order of 1. Positive pitch lowers the nose, and positive roll lifts the left side."""
    tilt = _lift(signals, rows[ROLL], order, column) - _lift(signals, rows[PITCH], order, column)
    return _ratio(signals, rows, column) * (signals[2 * order + 1, column] - signals[2 * order, column] - tilt)


@kernel
def to_part(signals: Matrix, rows: Rows, ports: Matrix) -> None:
    """Write the compression, its velocity, and the command if there is one."""
    for column in range(signals.shape[1]):
        ports[0, column] = _compression(signals, rows, 0, column)
        ports[1, column] = _compression(signals, rows, 1, column)
        if rows[COMMAND]:
            ports[2, column] = signals[rows[COMMAND], column]


class LinkedNetwork(Struct):
    """A surrogate in a car. The first four arrays are the solver's."""

    lanes: Annotated[np.ndarray, np.uint32, 1]
    signals: Matrix
    states: Matrix
    results: Matrix
    rows: Rows
    settings: Matrix  # By lane: the network's inputs after the motion.
    static: Vector  # By lane: the force at rest.
    evaluator: int
    program: int
    outputs: int  # A row of these ends with the derivatives of the states.
    room: int  # The scratch memory that one lane needs.
    scratch: Vector


_linked = LinkedNetwork.at


@c_function
def evaluate_network(address: int, first: int, count: int) -> int:
    n = _linked(address)
    size, given, scratch = len(n.states), 2 + n.settings.shape[1], n.scratch[first * n.room :]
    for k in range(count):
        column, row = first + k, scratch[k * (given + size) :]
        row[0], row[1] = _compression(n.signals, n.rows, 0, column), _compression(n.signals, n.rows, 1, column)
        for j in range(2, given):
            row[j] = n.settings[n.lanes[column], j - 2]
        if n.rows[COMMAND]:
            row[2] = n.signals[n.rows[COMMAND], column]
        for j in range(size):
            row[given + j] = n.states[j, column]
    call(n.evaluator, (n.program, np.int64(scratch.ctypes.data), count))
    for k in range(count):
        column, row = first + k, scratch[(n.room - n.outputs) * count + k * n.outputs :]
        n.results[0, column] = (row[0] - n.static[n.lanes[column]]) * _ratio(n.signals, n.rows, column)
        for j in range(size):
            n.results[1 + j, column] = row[n.outputs - size + j]
    return 1
