"""Make room for the delays of an FMU whose runtime scrambles their history when it outgrows its buffer.

That buffer grows safely until its oldest entry is first dropped, and never shrinks. So each new run fills it at times
just after its start, and the FMU takes those entries back when it is evaluated there again.
"""

import numpy as np

from pycosim.numerics.jit import call, kernel
from pycosim.solver.workspace import Workspace

_ENTRIES = 8193  # This leaves room for 16,384.
_SPACING = 2e-10  # Seconds. OpenModelica takes closer times for the same.


def make_room(w: Workspace) -> None:
    """In the lanes that have just been reset."""
    for instance in w.instances[w.instance_of[np.flatnonzero((w.selected != 0) & (w.status == 0))]]:
        functions = instance["SetTime"], instance["GetReal"]
        _fill(instance["component"], *functions, w.start, np.zeros(1, np.uint32), np.zeros(1))


@kernel
def _fill(component: int, set_time: int, get_real: int, start: float, reference: np.ndarray, value: np.ndarray) -> None:
    for k in range(1, _ENTRIES + 2):
        call(set_time, (component, start + _SPACING * (k % (_ENTRIES + 1))))
        call(get_real, (component, reference, 1, value))
