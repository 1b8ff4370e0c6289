"""The kernels' side of the exchange with blocks. A group's lanes take adjacent columns of `asked` and `answered`."""

import numpy as np

from pycosim.numerics.jit import call, routine
from pycosim.solver.kernels.access import do_runs, fail
from pycosim.solver.workspace import Job, Status, Workspace


@routine
def ask(w: Workspace, i: int, k: int) -> None:
    column, exchange = w.lanes[i].home + k, w.exchange[i]
    w.asked[0, column], w.queues[3, column] = w.lanes[i].trial_time, i
    if len(w.read_states) == 0:
        do_runs(w, i, w.read_runs, exchange)
        for j in range(len(w.intercepts)):
            exchange[w.intercepts[j, 0]] = w.inputs[i, w.intercepts[j, 1]]
    for j in range(w.reads):
        w.asked[1 + j, column] = w.trial[i, w.read_states[j]] if len(w.read_states) else exchange[j]
    for j in range(w.model_states, w.trial.shape[1]):
        w.asked[1 + w.reads + j - w.model_states, column] = w.trial[i, j]


@routine
def call_blocks(w: Workspace, lanes: np.ndarray, job: int, full: bool) -> None:
    if len(lanes) == 0:
        return
    first = w.lanes[lanes[0]].home
    if job == Job.PROBE and w.compiled_block[0]:
        call(w.compiled_block[0], (w.compiled_block[1], first, len(lanes)))
    elif call(w.on_blocks, (job, first, len(lanes), np.int64(full))) != 1:
        for i in lanes:
            fail(w, i, Status.INTERRUPTED.value)


@routine
def take_answer(w: Workspace, i: int, k: int, row: int, full: bool) -> None:
    """Give the model what the blocks write at the trial point, and put their derivatives in a row of `slopes`."""
    lane, exchange, total = w.lanes[i], w.exchange[i], 0.0
    if full and not w.ramped and w.answered[0, lane.home + k]:
        lane.crossed = True
    for j in range(len(w.answered) - 1):
        if w.ramped:
            exchange[j] = w.ramps[i, 0, j] + w.ramps[i, 1, j] * (lane.trial_time - lane.ramp_time)
        else:
            exchange[j] = w.answered[1 + j, lane.home + k]
        total += exchange[j]
    for j in range(w.model_states, w.trial.shape[1]):
        w.slopes[i, row, j] = exchange[w.writes + j - w.model_states]
    if np.isfinite(total):
        do_runs(w, i, w.write_runs, exchange)
    elif not lane.fault:
        fail(w, i, Status.BLOCK_NOT_FINITE.value)


@routine
def update_blocks(w: Workspace, lanes: np.ndarray, job: int) -> None:
    """Have the blocks reset, or handle their events, and leave their new states in `trial`."""
    for k, i in enumerate(lanes):
        ask(w, i, k)
    call_blocks(w, lanes, job, False)
    for k, i in enumerate(lanes):
        for j in range(w.model_states, w.trial.shape[1]):
            w.trial[i, j] = w.asked[1 + w.reads + j - w.model_states, w.lanes[i].home + k]
