"""Stepping FMUs that have their own solver, and so can never go back.

Such an FMU holds its inputs for a step. Giving it their values at the middle of the step, and continuing its outputs
along straight lines when it is a block, makes the error of the coupling fall with the square of the step.
"""

import numpy as np

from pycosim.numerics.jit import c_function, call, inlined, routine
from pycosim.solver.kernels.access import check, check_end, copy, do_runs, fail, instant, set_inputs
from pycosim.solver.kernels.block_exchange import ask, call_blocks, take_answer, update_blocks
from pycosim.solver.kernels.calls import load, read_outputs
from pycosim.solver.kernels.drives import apply_drives, pass_knots
from pycosim.solver.workspace import FIRST, Job, Status, Task, Workspace

_DISCARD, _TERMINATED = 2, 3

_workspace = Workspace.at


@c_function
def serve_solver(address: int, task: int, queue: int, count: int, samples: int) -> int:
    w = _workspace(address)
    row, first = divmod((queue - np.int64(w.queues.ctypes.data)) // 4, len(w.lanes))
    lanes = w.queues[row, first : first + count]
    if task == Task.COMMUNICATE:
        _communicate(w, lanes)
    elif task == Task.OBSERVE:
        _observe(w, lanes)
    elif task == Task.ADVANCE:
        _advance(w, lanes, w.queues[4, first:], samples)
    else:
        _probe(w, lanes)
    return 0


@routine
def _advance(w: Workspace, lanes: np.ndarray, due: np.ndarray, samples: int) -> None:
    """A sample between two communication points has the outputs of the earlier."""
    for _ in range(samples):
        while True:
            count = 0
            for i in lanes:
                lane = w.lanes[i]
                if not lane.status and _is_due(w, i, (lane.ticks + 1) * w.interval):
                    _step_whole(w, i)
                    due[count] = i
                    count += not lane.status
            if count == 0:
                break
            if w.ramped:
                _communicate(w, due[:count])
        for i in lanes:
            lane = w.lanes[i]
            if not lane.status and _inputs_move(w):
                _feed(w, i, lane.time)
            if not lane.status or (lane.status == Status.ENDED and (lane.ticks + 1) * w.interval <= _now(w, i)):
                read_outputs(w, i)
                lane.status = lane.fault
                if lane.status <= Status.ENDED:
                    lane.ticks += 1
                    lane.row += 1
                    copy(w.outputs[i], w.samples[i, lane.row])


@routine
def _observe(w: Workspace, lanes: np.ndarray) -> None:
    """Set the inputs, which may have changed, and read the outputs."""
    for i in lanes:
        _feed(w, i, w.lanes[i].time)
        read_outputs(w, i)
        copy(w.inputs[i], w.previous_inputs[i])
        w.lanes[i].status = w.lanes[i].fault


@routine
def _probe(w: Workspace, lanes: np.ndarray) -> None:
    """Step to the trial time, under the mean of the inputs at the last probe and at this one."""
    for k, i in enumerate(lanes):
        lane, inputs, previous = w.lanes[i], w.inputs[i], w.previous_inputs[i]
        goal, lane.fault = lane.trial_time, lane.status
        if goal > _now(w, i) and not lane.status:
            for j in range(len(inputs)):
                inputs[j], previous[j] = (inputs[j] + previous[j]) / 2, inputs[j]
            _feed(w, i, lane.time)
            if lane.communication_step == np.inf:
                _step(w, i, goal - lane.time, goal)
            while not lane.status and _is_due(w, i, goal):
                _step_whole(w, i)
            copy(previous, inputs)
        if not lane.status:
            _observe(w, lanes[k : k + 1])


@routine
def _communicate(w: Workspace, lanes: np.ndarray) -> None:
    """Ask the blocks at the present point, and start new ramps from their answers."""
    for k, i in enumerate(lanes):
        w.lanes[i].trial_time = w.lanes[i].time
        copy(w.states[i], w.trial[i])
        if w.cosimulated:
            _feed(w, i, w.lanes[i].time)
        elif len(w.read_states) == 0:
            load(w, i, FIRST)
        ask(w, i, k)
    call_blocks(w, lanes, Job.PROBE.value, True)
    for k, i in enumerate(lanes):
        lane, ramp = w.lanes[i], w.ramps[i]
        for j in range(ramp.shape[1]):
            answer = w.answered[1 + j, lane.home + k]
            # A second answer at one time is a jump, which says nothing about the slope.
            if lane.time > lane.ramp_time:
                ramp[1, j] = (answer - ramp[0, j]) / (lane.time - lane.ramp_time)
            ramp[0, j] = answer
        lane.ramp_time, lane.crossed = lane.time, w.answered[0, lane.home + k] != 0
    for k, i in enumerate(lanes):
        if w.lanes[i].crossed:
            update_blocks(w, lanes[k : k + 1], Job.EVENT.value)
            copy(w.trial[i], w.states[i])


@inlined
def _inputs_move(w: Workspace) -> bool:
    return w.drives.shape[1] > 0 or w.ramped != 0


@inlined
def _now(w: Workspace, i: int) -> float:
    return w.lanes[i].time + instant(w, w.lanes[i].time)


@inlined
def _is_due(w: Workspace, i: int, goal: float) -> bool:
    return w.lanes[i].next_communication <= goal + instant(w, goal)


@routine
def _step_whole(w: Workspace, i: int) -> None:
    """Go to the next communication point, stopping at each corner of a table if the FMU allows it."""
    lane = w.lanes[i]
    end, step = lane.next_communication, lane.communication_step
    while w.splits_steps and not lane.status and lane.next_knot < end - instant(w, end):
        _step(w, i, lane.next_knot - lane.time, lane.next_knot)
        step = end - lane.time
    if not lane.status:
        _step(w, i, step, end)
    lane.communications += 1
    lane.next_communication = (lane.communications + 1) * lane.communication_step


@routine
def _step(w: Workspace, i: int, step: float, end: float) -> None:
    m, lane, replies = w.instances[i], w.lanes[i], w.replies[i]
    if _inputs_move(w):
        _feed(w, i, lane.time + step / 2)
    replies[1] = 0
    reply = call(m.DoStep, (m.component, lane.time, step, 1, replies, replies[1:], replies[2:], replies[6:]))
    if reply == _DISCARD and m.GetBooleanStatus:
        call(m.GetBooleanStatus, (m.component, _TERMINATED, replies[1:]))
    if replies[1] and reply <= _DISCARD:
        fail(w, i, Status.ENDED.value)
    else:
        check(w, i, reply)
    check_end(w, i)
    for j in range(w.states.shape[1]):
        w.states[i, j] += step * w.slopes[i, FIRST, j]
    lane.status = lane.fault
    if lane.fault <= Status.ENDED:
        lane.time = end
        if lane.next_knot <= _now(w, i):
            pass_knots(w, i, _now(w, i))


@routine
def _feed(w: Workspace, i: int, time: float) -> None:
    """Set every input to its value at a time."""
    lane = w.lanes[i]
    lane.trial_time = time
    if lane.next_knot <= time:
        pass_knots(w, i, time)
    apply_drives(w, i, time)
    check(w, i, set_inputs(w, i, 0))
    do_runs(w, i, w.discrete_runs, w.inputs[i])
    if w.ramped:
        take_answer(w, i, 0, FIRST, False)
