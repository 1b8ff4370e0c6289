"""The kernels' side of the exchange with blocks."""

import numpy as np

from pycosim.numerics.jit import c_function, call, inlined, routine
from pycosim.numerics.jit.tiles import group, row_at
from pycosim.solver.kernels.access import fail, listed, serve
from pycosim.solver.workspace import ASKED_QUEUE, BLOCK_QUEUE, ENGINE, Job, Point, Request, Status, Workspace

#: The rows of `answered`.
IS_DUE, LONGEST_STEP, RESULTS = range(3)

_workspace = Workspace.at


@c_function
def serve_blocks(address: int, request: int, first: int, last: int, marks: int, row: int, point: int) -> int:
    w, mask = _workspace(address), row_at(marks)
    lanes = w.queues[BLOCK_QUEUE, first : first + listed(w, group(first, last), mask, BLOCK_QUEUE)]
    if len(lanes) == 0:
        return 0
    if request == Request.COMPLETE:
        _report_step(w, lanes)
        return 0
    if len(w.read_states) == 0 and not (w.ramped and request == Request.EVALUATE):
        serve(w, ENGINE, Request.READ.value, group(first, last), mask, 0, point)
    if request != Request.EVALUATE:
        update_blocks(w, lanes, Job.RESET.value if request == Request.START else Job.EVENT.value)
        return 0
    if not w.ramped:
        ask(w, lanes, Job.PROBE.value, point != Point.STAGE)
    for k, i in enumerate(lanes):
        take_answer(w, i, lanes[0] + k, row)
        if point != Point.STAGE and not w.ramped and w.answered[IS_DUE, lanes[0] + k]:
            w.crossed[i] = True
    return 0


@routine
def ask(w: Workspace, lanes: np.ndarray, job: int, is_full: bool) -> None:
    """Put a question to the blocks at the trial point. The lanes take the columns from that of the first on."""
    first, reads = np.int64(lanes[0]), len(w.signals)
    for k, i in enumerate(lanes):
        w.asked[0, first + k], w.queues[ASKED_QUEUE, first + k] = w.trial_time[i], i
        for j in range(len(w.intercepts)):
            w.signals[w.intercepts[j, 0], i] = w.inputs[w.intercepts[j, 1], i]
        for j in range(reads):
            w.asked[1 + j, first + k] = w.trial[w.read_states[j], i] if len(w.read_states) else w.signals[j, i]
        for j in range(w.model_states, len(w.trial)):
            w.asked[1 + reads + j - w.model_states, first + k] = w.trial[j, i]
    for j in range(len(w.compiled_blocks) if job == Job.PROBE else 0):
        if w.compiled_blocks[j, 0]:
            call(w.compiled_blocks[j, 0], (w.compiled_blocks[j, 1], first, len(lanes)))
    if (job != Job.PROBE or w.python_blocks) and call(w.on_blocks, (job, first, len(lanes), np.int64(is_full))) != 1:
        for i in lanes:
            fail(w, i, Status.INTERRUPTED.value)


@routine
def take_answer(w: Workspace, i: int, column: int, row: int) -> None:
    """Fill `written` at the trial point, and put the derivatives of the blocks' states in a row of `slopes`."""
    for j in range(len(w.written)):
        value = w.answered[w.answer_rows[j], column]
        if w.ramped:
            value = w.ramps[0, j, i] + w.ramps[1, j, i] * (w.trial_time[i] - w.ramp_time[i])
        if not np.isfinite(value):
            # The model is spared it.
            value = 0.0
            if not w.fault[i]:
                w.fault[i], w.culprit[i] = Status.BLOCK_NOT_FINITE.value, w.answer_rows[j]
        w.written[j, i] = value
    for j in range(w.model_states, len(w.trial)):
        w.slopes[row, j, i] = w.written[len(w.written) + j - len(w.trial), i]


@routine
def update_blocks(w: Workspace, lanes: np.ndarray, job: int) -> None:
    """Have the blocks reset, or handle their events, and leave their new states in `trial`."""
    ask(w, lanes, job, False)
    for k, i in enumerate(lanes):
        for j in range(w.model_states, len(w.trial)):
            w.trial[j, i] = w.asked[1 + len(w.signals) + j - w.model_states, lanes[0] + k]


@inlined
def _report_step(w: Workspace, lanes: np.ndarray) -> None:
    ask(w, lanes, Job.ACCEPT.value, False)
    for k, i in enumerate(lanes):
        w.wary_step[i] = min(w.wary_step[i], w.answered[LONGEST_STEP, lanes[0] + k])
        w.eventful[i] = max(w.eventful[i], w.answered[IS_DUE, lanes[0] + k])
