"""Error control, events and sampling.

Every routine takes a group of lanes, and goes stage by stage across it, so that one call to a Python block serves them
all. A lane's result does not depend on its group.
"""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.solver.kernels.access import copy, cosimulate, fail, instant
from pycosim.solver.kernels.block_exchange import update_blocks
from pycosim.solver.kernels.calls import complete_step, evaluate, handle_event, initialize
from pycosim.solver.kernels.dopri5 import attempt_explicit, is_stiff
from pycosim.solver.kernels.drives import pass_knots
from pycosim.solver.kernels.rodas import attempt_implicit
from pycosim.solver.workspace import CHORD, FIRST, LAST, SCRATCH, Job, Status, Task, Workspace

# Errors add up over as many steps as the model remembers, so a step shorter than this gets less of the tolerance.
_FULL_STEP = 3e-3
_LEAST_SHARE = 0.02
_VOTES_TO_SWITCH = 40
_MAX_ATTEMPTS = 200_000


@routine
def work(w: Workspace, job: int, first: int, last: int, samples: int) -> None:
    """Do a job on a range of lanes."""
    queue, count = w.queues[0, first:last], 0
    for i in range(first, last):
        if w.lanes[i].status == Status.RUNNING if job == Job.ADVANCE else w.lanes[i].selected:
            w.lanes[i].fault = 0
            queue[count] = i
            count += 1
        elif job == Job.ADVANCE:
            w.lanes[i].row = 0
            _hold_outputs(w, i, samples)
    for start in range(0, count, w.group):
        lanes = queue[start : min(start + w.group, count)]
        _count_pass(w, lanes)
        if job == Job.ADVANCE:
            _begin_advance(w, lanes)
            if w.cosimulated:
                cosimulate(w, Task.ADVANCE.value, lanes, samples)
            else:
                _integrate(w, lanes, samples)
            for i in lanes:
                if w.lanes[i].status:
                    copy(w.samples[i, w.lanes[i].row], w.outputs[i])
                    _hold_outputs(w, i, samples)
        elif job == Job.RESET:
            _reset(w, lanes, w.queues[1, first:last])
        elif w.cosimulated:
            cosimulate(w, Task.PROBE.value, lanes, 0)
        else:
            evaluate(w, lanes, FIRST, True)
            if job == Job.EVENT:
                for i in lanes:
                    handle_event(w, i)
        _count_pass(w, lanes)


@inlined
def _count_pass(w: Workspace, lanes: np.ndarray) -> None:
    for i in lanes:
        w.lanes[i].passes += 1


@routine
def _reset(w: Workspace, lanes: np.ndarray, started: np.ndarray) -> None:
    count = 0
    for i in lanes:
        lane = w.lanes[i]
        lane.ticks = lane.implicit = lane.votes = lane.attempts = lane.selected = lane.communications = 0
        lane.time = lane.trial_time = lane.checkpoint = lane.ramp_time = 0.0
        lane.next_communication = lane.communication_step
        lane.step, lane.before_event, lane.after_event = w.interval, np.inf, np.inf
        for j in range(w.drives.shape[1]):
            w.drives[i, j].cursor = -1
        pass_knots(w, i, 0.0)
        for j in range(w.ramps.shape[2]):
            w.ramps[i, 0, j] = w.ramps[i, 1, j] = 0.0
        initialize(w, i)
        lane.status = lane.fault
        if not lane.fault:
            started[count] = i
            count += 1
    lanes = started[:count]
    if w.on_blocks and count:
        update_blocks(w, lanes, Job.RESET.value)
    for i in lanes:
        for j in range(w.trial.shape[1]):
            # A nominal value of one is only the default, and says nothing about the state.
            margin = 0.05 * w.nominal[j] * (w.nominal[j] != 1)
            value = w.states[i, j] = w.trial[i, j]
            w.lowest[i, j], w.highest[i, j] = value - margin, value + margin
    _restart(w, lanes, False, True)


@routine
def _restart(w: Workspace, lanes: np.ndarray, event: bool, new_inputs: bool) -> None:
    """Evaluate afresh where inputs may have jumped, and handle the events that are due."""
    if len(lanes) == 0:
        return
    if w.ramped and new_inputs:
        cosimulate(w, Task.COMMUNICATE.value, lanes, 0)
    if w.cosimulated:
        cosimulate(w, Task.OBSERVE.value, lanes, 0)
        return
    for i in lanes:
        w.lanes[i].trial_time = w.lanes[i].time
        copy(w.states[i], w.trial[i])
    evaluate(w, lanes, FIRST, True)
    for k, i in enumerate(lanes):
        lane = w.lanes[i]
        if not lane.fault and (event or lane.crossed or len(w.discrete_runs) > 0):
            alone = lanes[k : k + 1]
            if w.on_blocks and not w.ramped:
                update_blocks(w, alone, Job.EVENT.value)
                evaluate(w, alone, FIRST, True)
            handle_event(w, i)
            if not lane.fault:
                copy(w.trial[i], w.states[i])
                evaluate(w, alone, FIRST, True)
        lane.status = lane.fault


@routine
def _begin_advance(w: Workspace, lanes: np.ndarray) -> None:
    for i in lanes:
        w.lanes[i].row = 0
        copy(w.outputs[i], w.samples[i, 0])
    _restart(w, lanes, False, True)
    for i in lanes:
        if not w.lanes[i].status:
            copy(w.outputs[i], w.samples[i, 0])


@routine
def _integrate(w: Workspace, group: np.ndarray, samples: int) -> None:
    count, home = len(group), w.lanes[group[0]].home
    explicit, implicit, lanes = w.queues[1, home:], w.queues[2, home:], w.queues[4, home:]
    copy(group, lanes)
    while True:
        waiting, count, explicit_count = count, 0, 0
        for i in lanes[:waiting]:
            lane = w.lanes[i]
            if not lane.status and lane.row < samples:
                _plan(w, i)
                if lane.implicit:
                    implicit[count - explicit_count] = i
                else:
                    explicit[explicit_count] = i
                    explicit_count += 1
                lanes[count] = i
                count += 1
        if count == 0:
            return
        if explicit_count:
            attempt_explicit(w, explicit[:explicit_count])
        if explicit_count < count:
            attempt_implicit(w, implicit[: count - explicit_count])
        for k in range(count):
            if _judge(w, lanes[k : k + 1]):
                _accept(w, lanes[k : k + 1])
        if w.ramped:
            _meet_blocks(w, lanes[:count], explicit)


@routine
def _meet_blocks(w: Workspace, lanes: np.ndarray, due: np.ndarray) -> None:
    """Communicate with co-simulated blocks, in the lanes that have reached the time for it."""
    count = 0
    for i in lanes:
        lane = w.lanes[i]
        if not lane.status and lane.next_communication <= lane.time + instant(w, lane.time):
            lane.communications += 1
            lane.next_communication = (lane.communications + 1) * lane.communication_step
            due[count] = i
            count += 1
    cosimulate(w, Task.COMMUNICATE.value, due[:count], 0)
    evaluate(w, due[:count], FIRST, False)
    for i in due[:count]:
        w.lanes[i].status = w.lanes[i].fault


@inlined
def _plan(w: Workspace, i: int) -> None:
    """Choose where the next attempt ends: in equal steps to the next sample, knot or time event."""
    lane = w.lanes[i]
    goal = min((lane.ticks + 1) * w.interval, lane.next_knot, lane.next_communication)
    if lane.next_event <= goal + instant(w, goal):
        goal = lane.next_event
    steps = np.ceil((goal - lane.time) / min(lane.step, lane.longest_step) - 1e-9)
    lane.end = goal if steps <= 1 else lane.time + (goal - lane.time) / steps
    lane.end = min(lane.end, lane.before_event if lane.time < lane.before_event else lane.after_event)
    lane.fault = 0


@inlined
def _resolution(w: Workspace, time: float) -> float:
    """How closely an event or a failure is located."""
    return max(w.tolerance * min(w.interval, _FULL_STEP), 8 * instant(w, time))


@inlined
def _error(w: Workspace, i: int, step: float) -> float:
    """The estimate over what is allowed. Each state is measured by the range that it has covered since the reset."""
    tolerance, worst = w.tolerance * min(1.0, max(_LEAST_SHARE, step / _FULL_STEP)), 0.0
    for j in range(w.trial.shape[1]):
        value = w.trial[i, j]
        covered = max(w.highest[i, j], value) - min(w.lowest[i, j], value)
        ratio = abs(w.slopes[i, SCRATCH, j]) / (tolerance * covered + 1e-13 * (w.nominal[j] + abs(value)))
        if not np.isfinite(ratio + value):
            fail(w, i, Status.NOT_FINITE.value)
        worst = max(worst, ratio)
    return worst


@inlined
def _judge(w: Workspace, alone: np.ndarray) -> bool:
    """Decide whether the attempt stands, and size the next."""
    i = alone[0]
    lane = w.lanes[i]
    step = lane.end - lane.time
    error, shortest = _error(w, i, step), 4 * instant(w, lane.time)
    lane.attempts += 1
    if lane.time - lane.checkpoint > 1e-3 * min(w.interval, 1.0):
        lane.checkpoint, lane.attempts = lane.time, 0
    if lane.attempts > _MAX_ATTEMPTS:
        fail(w, i, Status.STALLED.value)
    if lane.fault:
        # The fault may lie only on the trial path. If not, this closes in on the time at which it starts.
        lane.step = step / 4
        if lane.fault > Status.REFUSED or step <= _resolution(w, lane.time):
            lane.status = lane.fault
        return False
    if error > 1 and step > shortest:
        lane.step = max(shortest / 2, step * max(0.2, 0.9 * error**-0.25))
        return False
    if lane.crossed and step > _resolution(w, lane.time):
        _bracket_event(w, alone)
        return False
    if step < w.interval / 16 or lane.implicit:
        _choose_method(w, i, step)
    if error > 0.6:
        lane.step = max(shortest / 2, step * 0.9 * error**-0.2)
    elif lane.step < min(5 * step, w.interval):
        lane.step = max(lane.step, step * min(5.0, 0.9 * error**-0.2))
    return True


@routine
def _bracket_event(w: Workspace, alone: np.ndarray) -> None:
    """Close in on a state event along the cubic through the step's ends. Indicators may be only +1 or -1, so halve."""
    i = alone[0]
    lane, slopes = w.lanes[i], w.slopes[i]
    step, low, high = lane.end - lane.time, 0.0, 1.0
    for j in range(w.trial.shape[1]):
        slopes[CHORD, j] = (w.trial[i, j] - w.states[i, j]) / step
    while (high - low) * step > _resolution(w, lane.time) / 2:
        u = (low + high) / 2
        lane.trial_time = lane.time + u * step
        for j in range(w.trial.shape[1]):
            bend = (1 - u) * (slopes[FIRST, j] - slopes[CHORD, j]) - u * (slopes[LAST, j] - slopes[CHORD, j])
            w.trial[i, j] = w.states[i, j] + step * u * (slopes[CHORD, j] + (1 - u) * bend)
        evaluate(w, alone, SCRATCH, True)
        low, high = (low, u) if lane.crossed or lane.fault else (u, high)
    lane.before_event, lane.after_event = lane.time + low * step, lane.time + high * step
    if lane.fault > Status.REFUSED:
        lane.status = lane.fault


@routine
def _choose_method(w: Workspace, i: int, step: float) -> None:
    """Go implicit while stability limits the steps, and come back if that brings no longer ones."""
    lane = w.lanes[i]
    other_is_better = lane.step < 2 * lane.explicit_step if lane.implicit else is_stiff(w, i)
    lane.votes = lane.votes + 1 if other_is_better else max(0, lane.votes - 2)
    if lane.votes >= _VOTES_TO_SWITCH:
        lane.implicit, lane.votes, lane.explicit_step = not lane.implicit, 0, step


@inlined
def _accept(w: Workspace, alone: np.ndarray) -> None:
    i = alone[0]
    lane = w.lanes[i]
    lane.time = lane.end
    for j in range(w.trial.shape[1]):
        value = w.states[i, j] = w.trial[i, j]
        w.lowest[i, j], w.highest[i, j] = min(w.lowest[i, j], value), max(w.highest[i, j], value)
        w.slopes[i, FIRST, j] = w.slopes[i, LAST, j]
    now = lane.time + instant(w, lane.time)
    event = complete_step(w, i) or lane.crossed != 0 or lane.next_event <= lane.time
    if event or lane.after_event <= now:
        lane.before_event = lane.after_event = np.inf
    lane.status = lane.fault
    if not lane.fault and (event or lane.next_knot <= now):
        pass_knots(w, i, now)
        _restart(w, alone, event, False)
    if lane.status <= Status.ENDED and (lane.ticks + 1) * w.interval <= now:
        lane.ticks += 1
        lane.row += 1
        copy(w.outputs[i], w.samples[i, lane.row])


@routine
def _hold_outputs(w: Workspace, i: int, samples: int) -> None:
    """Fill a stopped lane's remaining samples with its last good values."""
    for row in range(w.lanes[i].row, samples + 1):
        copy(w.outputs[i], w.samples[i, row])
