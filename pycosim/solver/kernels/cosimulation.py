"""Stepping FMUs that have their own solver, and so can never go back.

Such an FMU holds its inputs for a step. Giving it their values at the middle of the step, and continuing its outputs
along straight lines when it is a block, makes the error of the coupling fall with the square of the step.

The standard forbids a Get after a Set with no step between, so inputs are set only just before a step. To show what
depends on them at once, the FMU takes a glance: a tiny extra step with the inputs of the present time.
"""

import numpy as np

from pycosim.numerics.jit import c_function, call, inlined, routine, seconds
from pycosim.numerics.jit.tiles import group, row_at, tile_of
from pycosim.solver.kernels.access import copy, fail, instant, listed, next_meeting, next_sample, serve
from pycosim.solver.kernels.block_exchange import IS_DUE, ask, take_answer, update_blocks
from pycosim.solver.kernels.calls import check, check_end, do_runs, end, instance, read_outputs, set_inputs
from pycosim.solver.kernels.drives import apply_drives, pass_knots
from pycosim.solver.workspace import (
    COSIMULATION_QUEUE,
    DUE_QUEUE,
    ENGINE,
    FIRST,
    Glance,
    Job,
    Point,
    Request,
    Status,
    Workspace,
)

_DISCARD, _TERMINATED = 2, 3
_GLANCE, _LONGEST_GLANCE = 1e-6, 1e-9  # As a share of the communication step, and in seconds.
#: The least share of a communication step that is taken by itself, to reach a jump of an input.
LEAST_PART = 1e-6

_workspace = Workspace.at


@c_function
def serve_cosimulation(address: int, request: int, first: int, last: int, marks: int, samples: int, second: int) -> int:
    """An advance gives 0 if it has stopped short because this second is over."""
    w, mask = _workspace(address), row_at(marks)
    lanes = w.queues[COSIMULATION_QUEUE, first : first + listed(w, group(first, last), mask, COSIMULATION_QUEUE)]
    if len(lanes) == 0:
        return 1
    if request == Request.ADVANCE:
        return _advance(w, lanes, w.queues[DUE_QUEUE, first:], samples, second)
    if request == Request.COMMUNICATE:
        if not w.cosimulated:
            for t in group(first, last):
                w.trial_time[t] = w.time[t]
                copy(w.states, w.trial, t)
                apply_drives(w, t)
            if len(w.read_states) == 0:
                serve(w, ENGINE, Request.READ.value, group(first, last), mask, 0, Point.START.value)
        _communicate(w, lanes)
        return 1
    for i in lanes:
        w.passes[i] += 1
        if request == Request.PROBE:
            _probe(w, i)
        if w.status[i] <= Status.ENDED.value:
            # The inputs may have changed.
            _glance(w, i)
            _observe(w, i)
            copy(w.inputs, w.previous_inputs, i)
        w.passes[i] += 1
    return 1


@routine
def _advance(w: Workspace, lanes: np.ndarray, due: np.ndarray, samples: int, second: int) -> bool:
    """A sample between two communication points has the outputs of the earlier."""
    while True:
        count, any_unfinished = 0, False
        for i in lanes:
            if not w.status[i] and w.row[i] < samples:
                any_unfinished, goal = True, min(next_sample(w, i), w.next_tap[i])
                w.passes[i] += 1
                if _is_due(w, i, goal):
                    is_behind = _first_sample_is_behind(w, i)
                    _step_whole(w, i)
                    if is_behind and not w.status[i]:
                        _observe(w, i)
                        copy(w.outputs, w.samples[0], i)
                    due[count] = i
                    count += not w.status[i]
                    if w.status[i] == Status.ENDED.value and goal <= _now(w, i):
                        _sample(w, i, goal)
                else:
                    _glance(w, i)
                    _sample(w, i, goal)
                w.passes[i] += 1
        if w.ramped and count:
            _communicate(w, due[:count])
        if not any_unfinished or seconds(0) != second:
            return not any_unfinished


@routine
def _sample(w: Workspace, i: int, time: float) -> None:
    _observe(w, i)
    if w.status[i] > Status.ENDED.value:
        return
    if w.next_tap[i] <= time + instant(w, time):
        copy(w.outputs, w.tapped, i)
        w.next_tap[i] = np.inf
    if next_sample(w, i) <= time + instant(w, time):
        w.ticks[i] += 1
        w.row[i] += 1
        copy(w.outputs, w.samples[int(w.row[i])], i)


@routine
def _observe(w: Workspace, i: int) -> None:
    # After a failed step or Set, there is nothing to read.
    if w.fault[i] <= Status.ENDED.value:
        read_outputs(w, i)
    for j in range(len(w.outputs)):
        if not np.isfinite(w.trial_outputs[j, i]):
            fail(w, i, Status.NOT_FINITE.value)
    w.status[i] = w.fault[i]
    if w.fault[i] <= Status.ENDED.value:
        copy(w.trial_outputs, w.outputs, i)


@routine
def _probe(w: Workspace, i: int) -> None:
    """Step to the trial time, under the mean of the inputs at the last probe and at this one."""
    goal, inputs, previous = w.trial_time[i], w.inputs, w.previous_inputs
    if goal > _now(w, i):
        for j in range(len(inputs)):
            inputs[j, i], previous[j, i] = (inputs[j, i] + previous[j, i]) / 2, inputs[j, i]
        if w.communication_step[i] == np.inf:
            _step(w, i, goal - w.time[i], goal)
        while not w.status[i] and _is_due(w, i, goal):
            _step_whole(w, i)
        if w.splits_steps and not w.status[i] and goal > _now(w, i):
            _step(w, i, goal - w.time[i], goal)
        copy(previous, inputs, i)


@routine
def _communicate(w: Workspace, lanes: np.ndarray) -> None:
    """Ask the blocks at the present point, and start new ramps from their answers."""
    for i in lanes[: len(lanes) * w.cosimulated]:
        w.passes[i] += 1
        copy(w.states, w.trial, i)
        _glance(w, i)
        w.trial_time[i] = w.time[i]
        if w.fault[i] <= Status.ENDED.value:
            do_runs(w, i, w.read_runs, w.signals)
        w.passes[i] += 1
    ask(w, lanes, Job.PROBE.value, True)
    for k, i in enumerate(lanes):
        for j in range(len(w.written)):
            answer = w.answered[w.answer_rows[j], lanes[0] + k]
            # A second answer at one time is a jump, which says nothing about the slope.
            if w.time[i] > w.ramp_time[i]:
                w.ramps[1, j, i] = (answer - w.ramps[0, j, i]) / (w.time[i] - w.ramp_time[i])
            w.ramps[0, j, i] = answer
        w.ramp_time[i], w.crossed[i] = w.time[i], w.answered[IS_DUE, lanes[0] + k]
    if w.blocks_listen:
        ask(w, lanes, Job.ACCEPT.value, False)
    for k, i in enumerate(lanes):
        if w.crossed[i]:
            update_blocks(w, lanes[k : k + 1], Job.EVENT.value)
            copy(w.trial, w.states, i)


@inlined
def _may_glance(w: Workspace, i: int) -> bool:
    return w.glances[i] != 0 and w.takes_glances != 0


@inlined
def _first_sample_is_behind(w: Workspace, i: int) -> bool:
    """With no glance, new held inputs show only after a step. If that is short, its end stands in for its start."""
    if not w.shows_inputs or _may_glance(w, i) or w.row[i] or 2 * w.communication_step[i] > w.interval * (1 + 1e-9):
        return False
    for j in range(len(w.inputs)):
        is_held = True
        for k in range(len(w.drives)):
            is_held &= w.drive_columns[k, 0] != j and w.drive_columns[k, 1] != j
        if is_held and w.inputs[j, i] != w.given_inputs[j, i]:
            return True
    return False


@inlined
def _now(w: Workspace, i: int) -> float:
    return w.time[i] + instant(w, w.time[i])


@inlined
def _is_due(w: Workspace, i: int, goal: float) -> bool:
    return w.next_communication[i] <= goal + instant(w, goal)


@routine
def _step_whole(w: Workspace, i: int) -> None:
    """Go to the next communication point, stopping at each corner of a table if the FMU allows it."""
    goal, step = w.next_communication[i], w.communication_step[i]
    if w.splits_steps and goal - w.time[i] < (1 - LEAST_PART / 2) * step:
        step = goal - w.time[i]
    while w.splits_steps and not w.status[i] and w.next_knot[i] < goal - instant(w, goal):
        _step(w, i, w.next_knot[i] - w.time[i], w.next_knot[i])
        step = goal - w.time[i]
    if not w.status[i]:
        _step(w, i, step, goal)
    w.communications[i] += 1
    w.next_communication[i] = next_meeting(w, i)


@routine
def _step(w: Workspace, i: int, step: float, goal: float) -> None:
    _update_inputs(w, i, w.time[i] + step / 2)
    # After a glance, the FMU has part of the step behind it.
    rest = step if w.clock[i] == w.time[i] else goal - w.clock[i]
    if rest > 0:
        _give_inputs(w, i)
        _do_step(w, i, rest, goal)
    for j in range(len(w.states)):
        w.states[j, i] += step * w.slopes[FIRST, j, i]
    if w.fault[i] <= Status.ENDED.value:
        w.time[i] = goal
        if w.next_knot[i] <= _now(w, i):
            pass_knots(w, i, _now(w, i))


@routine
def _glance(w: Workspace, i: int) -> None:
    """Bring the inputs to the present time, and let the FMU show them if it can."""
    _update_inputs(w, i, w.time[i])
    if w.shows_inputs and _may_glance(w, i) and _has_new_inputs(w, i):
        step = max(min(_GLANCE * w.communication_step[i], _LONGEST_GLANCE), 10 * instant(w, w.time[i]))
        if w.glances[i] == Glance.FULL.value:
            _give_inputs(w, i)
        _do_step(w, i, step, w.clock[i] + step)


@routine
def _give_inputs(w: Workspace, i: int) -> None:
    if not w.fault[i] and _has_new_inputs(w, i):
        set_inputs(w, i, 0)
        do_runs(w, i, w.discrete_runs, w.inputs)
        do_runs(w, i, w.write_runs, w.written)
        copy(w.inputs, w.given_inputs, i)


@routine
def _do_step(w: Workspace, i: int, step: float, goal: float) -> None:
    m, replies = instance(w, i), w.replies[i]
    if not w.fault[i]:
        replies[1] = 0
        reply = call(m.DoStep, (m.component, w.clock[i], step, 1, replies, replies[1:], replies[2:], replies[6:]))
        if reply == _DISCARD and m.GetBooleanStatus:
            check(w, i, call(m.GetBooleanStatus, (m.component, _TERMINATED, replies[1:])))
        if replies[1] and reply <= _DISCARD:
            end(w, i)
        else:
            check(w, i, reply)
        check_end(w, i)
        w.clock[i] = goal
    w.status[i] = w.fault[i]


@inlined
def _has_new_inputs(w: Workspace, i: int) -> bool:
    has_new = w.ramped != 0
    for j in range(len(w.inputs)):
        has_new |= w.inputs[j, i] != w.given_inputs[j, i]
    return has_new


@routine
def _update_inputs(w: Workspace, i: int, time: float) -> None:
    """Work out the drives and the blocks' ramps at a time."""
    w.trial_time[i] = time
    if w.next_knot[i] <= time:
        pass_knots(w, i, time)
    apply_drives(w, tile_of(i))
    if w.ramped:
        take_answer(w, i, i, FIRST)
