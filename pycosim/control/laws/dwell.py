"""A solenoid is open or shut, and stays so for a least time. Laws and trained policies command it through this."""

import math
from typing import Any

import numpy as np

#: In seconds.
DWELL = 0.05


def dwell_periods(dwell: float, period: float) -> int:
    return max(1, math.ceil(dwell / period - 1e-9))


def switched(wanted: Any, held_for: Any, periods: int) -> tuple[Any, Any]:
    """The command, 1 or 0, and the next `held_for`. It takes arrays and a graph's values alike.

    `wanted` is 1 or 0. `held_for` is one number of memory, zero at the start: the periods for which the command has
    been 1, or minus those for which it has been 0, up to `periods`. The first command is held as long as any other.
    """
    is_locked = np.minimum(np.abs(np.sign(held_for)), np.sign(periods - np.abs(held_for)))
    command = np.where(is_locked, np.maximum(np.sign(held_for), 0.0), wanted)
    side = 2.0 * command - 1.0
    return command, side * np.minimum(np.maximum(side * held_for, 0.0) + 1.0, float(periods))
