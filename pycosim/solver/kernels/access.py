"""Small steps that every kernel takes."""

import numpy as np

from pycosim.numerics.jit import call, inlined, pointer
from pycosim.solver.workspace import COSIMULATE, SELF, TRANSFER, Status, Workspace

_WARNING = 1


@inlined
def fail(w: Workspace, i: int, status: int) -> None:
    w.lanes[i].fault = max(w.lanes[i].fault, status)


@inlined
def check(w: Workspace, i: int, reply: int) -> None:
    if reply > _WARNING:
        fail(w, i, call(w.on_error, (np.int64(i),)))


@inlined
def check_end(w: Workspace, i: int) -> None:
    flag = pointer(w.instances[i].end_flag, np.int64)
    if flag[0]:
        flag[0] = 0
        fail(w, i, Status.ENDED.value)


@inlined
def instant(w: Workspace, time: float) -> float:
    """Times closer than this are the same but for rounding."""
    return 1e-13 * max(time, w.interval)


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@inlined
def set_inputs(w: Workspace, i: int, first: int) -> int:
    """Set the continuous inputs, but for the first few plain ones. Give the reply."""
    m, count = w.instances[i], len(w.plain_inputs) - first
    do_runs(w, i, w.continuous_runs, w.inputs[i])
    return call(m.SetReal, (m.component, w.plain_inputs[first:], count, w.inputs[i, first:], count))


@inlined
def do_runs(w: Workspace, i: int, runs: np.ndarray, values: np.ndarray) -> None:
    if len(runs):
        call(w.links[TRANSFER], (w.links[SELF], np.int64(i), runs, len(runs), values))


@inlined
def cosimulate(w: Workspace, task: int, lanes: np.ndarray, samples: int) -> None:
    """Hand lanes, which are a slice of `queues`, to the kernel for Co-Simulation."""
    call(w.links[COSIMULATE], (w.links[SELF], task, lanes, len(lanes), samples))
