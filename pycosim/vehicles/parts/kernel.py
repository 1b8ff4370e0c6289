"""Between a car's signals and its spring's, in compiled code."""

from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Matrix, Struct, Vector, c_function, call, inlined, kernel

#: A spring block's signals begin with these outputs, or with the states that they equal in the library's cars.
MOTION = {"bodyPosition": "body.s", "wheelPosition": "wheel.s", "bodyVelocity": "body.v", "wheelVelocity": "wheel.v"}


@inlined
def _ratio(signals: Matrix, ratio_row: int, column: int) -> float:
    return signals[ratio_row, column] if ratio_row else 1.0


@inlined
def _motion(signals: Matrix, ratio_row: int, column: int) -> tuple[float, float]:
    ratio = _ratio(signals, ratio_row, column)
    return ratio * (signals[1, column] - signals[0, column]), ratio * (signals[3, column] - signals[2, column])


@kernel
def to_spring(signals: Matrix, ratio_row: int, ports: Matrix) -> None:
    """Write the compression, its velocity, and the valve if there is a row for it. A `ratio_row` of 0 is none."""
    for column in range(signals.shape[1]):
        ports[0, column], ports[1, column] = _motion(signals, ratio_row, column)
        if len(ports) > 2:
            ports[2, column] = signals[4, column]


class LinkedNetwork(Struct):
    """A surrogate in a car. The first four arrays are the solver's."""

    lanes: Annotated[np.ndarray, np.uint32, 1]
    signals: Matrix
    states: Matrix
    results: Matrix
    ratio_row: int
    has_valve: int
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
        row[0], row[1] = _motion(n.signals, n.ratio_row, column)
        for j in range(2, given):
            row[j] = n.settings[n.lanes[column], j - 2]
        if n.has_valve:
            row[2] = n.signals[4, column]
        for j in range(size):
            row[given + j] = n.states[j, column]
    call(n.evaluator, (n.program, np.int64(scratch.ctypes.data), count))
    for k in range(count):
        column, row = first + k, scratch[(n.room - n.outputs) * count + k * n.outputs :]
        n.results[0, column] = (row[0] - n.static[n.lanes[column]]) * _ratio(n.signals, n.ratio_row, column)
        for j in range(size):
            n.results[1 + j, column] = row[n.outputs - size + j]
    return 1
