"""Between a car's signals and a part's, in compiled code.

The signals begin with the positions of body and wheel, and then their velocities. `rows` says where the rest are.
"""

from typing import Annotated, Any

import numpy as np

from pycosim.numerics.jit import Matrix, inlined, kernel

#: By the indices below, the row of each among the signals, or 0 if the car has none.
Rows = Annotated[np.ndarray, np.int64, 1]
#: An angle's row is followed by that of its rate, and by that of the corner's distance from its axis.
RATIO, PITCH, ROLL = range(3)


@inlined
def compression(signals: Any, rows: Rows, order: int) -> Any:
    """Or its velocity, for an order of 1. Positive pitch lowers the nose, and positive roll lifts the left side.

    The signals are one lane's numbers, or else the nodes of a graph, for `compression.py_func`.
    """
    travel = signals[2 * order + 1] - signals[2 * order]
    if rows[PITCH]:
        travel += signals[rows[PITCH] + order] * signals[rows[PITCH] + 2]
    if rows[ROLL]:
        travel -= signals[rows[ROLL] + order] * signals[rows[ROLL] + 2]
    return travel * signals[rows[RATIO]] if rows[RATIO] else travel


@kernel
def to_part(signals: Matrix, rows: Rows, ports: Matrix) -> None:
    """Write the compression and its velocity."""
    for column in range(signals.shape[1]):
        ports[0, column] = compression(signals[:, column], rows, 0)
        ports[1, column] = compression(signals[:, column], rows, 1)
