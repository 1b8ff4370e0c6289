"""Error control and sampling.

Every routine takes a group of tiles, and goes stage by stage across it, so that one call to a Python block serves them
all. Each lane has its own step size, and masks say which lanes a result is kept for. So a lane's result depends on no
other.
"""

import numpy as np

from pycosim.numerics.jit import call, inlined, routine, seconds
from pycosim.numerics.jit.lanes import Lanes, Mask, ceil, first_true, rough_power, where
from pycosim.numerics.jit.tiles import Group, Tile
from pycosim.solver.kernels.access import copy, copy_where, fail_where, instant, next_meeting, next_sample, put, serve
from pycosim.solver.kernels.dopri5 import attempt_explicit, is_stiff
from pycosim.solver.kernels.drives import pass_knots
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.kernels.events import bracket_events, count_event, look_ahead, overshoot, passes_kink, resolution
from pycosim.solver.kernels.restart import restart
from pycosim.solver.kernels.rodas import attempt_implicit
from pycosim.solver.workspace import (
    BLOCKS,
    COSIMULATION,
    ENGINE,
    FIRST,
    LAST,
    SCRATCH,
    SELF,
    Point,
    Request,
    Status,
    Workspace,
)

# Errors add up over as many steps as the model remembers, so a step shorter than this gets less of the tolerance.
_FULL_STEP = 3e-3
_LEAST_SHARE = 0.02
_SAFETY = 0.87
_VOTES_TO_SWITCH = 40
# So many attempts must cover this time, or a hundred rows.
_MAX_ATTEMPTS, _LEAST_PROGRESS = 200_000, 0.05


@routine
def integrate(w: Workspace, lanes: Group, samples: int, second: int) -> bool:
    """Step each running lane until it has this many samples, or until this second is over. Say which."""
    implicit = False
    while True:
        any_planned, any_waiting = _plan(w, lanes, samples, implicit)
        if any_planned:
            if implicit:
                attempt_implicit(w, lanes)
            else:
                attempt_explicit(w, lanes)
            _conclude(w, lanes, implicit)
            if seconds(0) != second:
                return False
        elif not any_waiting:
            return True
        implicit ^= any_waiting


@inlined
def is_running(w: Workspace, t: Tile) -> Mask:
    return (w.present[t] > w.paused[t]) & (w.status[t] == 0)


@inlined
def _plan(w: Workspace, lanes: Group, samples: int, implicit: bool) -> tuple[bool, bool]:
    """Choose where the next attempt of one method ends: in equal steps to the next sample, knot or time event."""
    any_planned = any_waiting = False
    for t in lanes:
        unfinished, is_other = is_running(w, t) & (w.row[t] < samples), w.implicit[t] != int(implicit)
        w.stepping[t] = marked = unfinished & ~is_other
        any_waiting |= bool(unfinished & is_other)
        if marked:
            any_planned, time = True, w.time[t]
            goal = min(min(next_sample(w, t), w.next_tap[t]), min(w.next_knot[t], w.next_communication[t]))
            goal = where(w.next_event[t] <= goal + instant(w, goal), w.next_event[t], goal)
            longest = min(min(w.step[t], w.drive_step[t]), w.time_share * max(time - w.start, 0.1))
            steps = ceil((goal - time) / longest - 1e-9)
            end = goal
            if marked & (steps > 1):
                end = where(steps > 1, time + (goal - time) / steps, goal)
            end = min(end, time + w.wary_step[t])
            w.end[t] = where(
                marked, min(end, where(time < w.before_event[t], w.before_event[t], w.after_event[t])), time
            )
            put(w.fault, t, marked, 0)
    return any_planned, any_waiting


@inlined
def _conclude(w: Workspace, lanes: Group, implicit: bool) -> None:
    """Keep the attempts that stand, in `stepping`, and do what is due at their ends."""
    any_bracketing = False
    for t in lanes:
        w.bracketing[t] = w.eventful[t] = 0
        if w.stepping[t] != 0:
            w.stepping[t] = accepted = _judge(w, t, implicit)
            any_bracketing |= bool(w.bracketing[t] != 0)
            if accepted:
                if w.tape[0]:
                    call(w.tape[0], (w.links[SELF], t.first, 0))
                _accept(w, t, accepted)
    if w.completes_steps:
        serve(w, ENGINE, Request.COMPLETE.value, lanes, w.stepping, 0, 0)
    if w.blocks_listen:
        serve(w, BLOCKS, Request.COMPLETE.value, lanes, w.stepping, 0, 0)
    if any_bracketing:
        bracket_events(w, lanes)
    any_restarting = False
    for t in lanes:
        any_restarting |= _find_jumps(w, t)
    if any_restarting:
        restart(w, lanes, False)
    for t in lanes:
        _sample(w, t)
    if w.ramped:
        _meet_blocks(w, lanes)


@inlined
def _error(w: Workspace, t: Tile, marked: Mask, step: Lanes) -> Lanes:
    """The estimate over what is allowed. Each state is measured by the range that it has covered since the reset."""
    tolerance = w.tolerance * min(1, max(_LEAST_SHARE, step * (1 / _FULL_STEP)))
    worst = total = 0 * tolerance
    for j in range(len(w.states)):
        value = w.trial[j, t]
        covered = max(w.highest[j, t], value) - min(w.lowest[j, t], value)
        ratio = abs(w.slopes[SCRATCH, j, t]) / (tolerance * covered + 1e-13 * (w.nominal[j] + abs(value)))
        worst, total = max(worst, ratio), total + 0 * (ratio + value)
    fail_where(w, t, marked & (total != 0), Status.NOT_FINITE.value)
    return worst


@inlined
def _judge(w: Workspace, t: Tile, implicit: bool) -> Mask:
    """Decide which attempts stand and which have passed an event, and size the next."""
    marked, time, wanted = w.stepping[t] != 0, w.time[t], w.step[t]
    step = w.end[t] - time
    error, shortest, finest = _error(w, t, marked, step), 4 * instant(w, time), resolution(w, time)
    has_moved = marked & (time - w.checkpoint[t] > min(_LEAST_PROGRESS, 100 * w.interval))
    put(w.checkpoint, t, has_moved, time)
    w.attempts[t] = where(has_moved, 0, w.attempts[t] + marked)
    fail_where(w, t, marked & (w.attempts[t] > _MAX_ATTEMPTS), Status.STALLED.value)

    failed = marked & (w.fault[t] != 0)
    # The fault may lie only on the trial path. If not, shorter steps close in on the time at which it starts.
    put(w.status, t, failed & ((w.fault[t] > Status.REFUSED.value) | (step <= finest)), w.fault[t])
    rough = marked & ~failed & (error > 1) & (step > shortest)
    is_wide = step > finest + overshoot(w, t)
    w.bracketing[t] = beyond = marked & ~failed & ~rough & (w.crossed[t] != 0) & is_wide
    accepted = marked & ~failed & ~rough & ~beyond
    for j in range(len(w.indicators) - w.kinks, len(w.indicators)):
        if accepted & (w.indicators[j, t] * w.accepted[j, t] < 0):
            accepted &= ~passes_kink(w, t, accepted)
    doubtful = accepted & ((step < w.interval / 16) | implicit) & (4 * step > min(wanted, w.interval))
    if doubtful and not w.tape[0]:
        _choose_method(w, t, doubtful, step, implicit)

    factor = _SAFETY * rough_power(error, where(rough, -0.25, -0.2))
    resized = max(shortest / 2, step * min(5, max(0.2, factor)))
    wanted = where(accepted & (error <= 0.6) & (wanted < w.interval), max(wanted, resized), wanted)
    w.step[t] = where(failed, step / 4, where(rough | (accepted & (error > 0.6)), resized, wanted))
    return accepted


@routine
def _choose_method(w: Workspace, t: Tile, marked: Mask, step: Lanes, implicit: bool) -> None:
    """Go implicit while stability limits the steps, and come back if that brings no longer ones."""
    # An implicit step evaluates the model once more for each state.
    other_is_better = w.step[t] < max(2.0, len(w.states) / 12) * w.explicit_step[t] if implicit else is_stiff(w, t)
    votes = where(other_is_better, w.votes[t] + 1, max(0, w.votes[t] - 2))
    switching = marked & (votes >= _VOTES_TO_SWITCH)
    put(w.votes, t, marked, where(switching, 0, votes))
    put(w.implicit, t, switching, int(not implicit))
    put(w.explicit_step, t, switching, step)


@inlined
def _accept(w: Workspace, t: Tile, accepted: Mask) -> None:
    step = w.end[t] - w.time[t]
    put(w.time, t, accepted, w.end[t])
    for j in range(len(w.states)):
        w.states[j, t] = value = where(accepted, w.trial[j, t], w.states[j, t])
        w.lowest[j, t] = where(accepted, min(w.lowest[j, t], value), w.lowest[j, t])
        w.highest[j, t] = where(accepted, max(w.highest[j, t], value), w.highest[j, t])
        put(w.slopes[FIRST, j], t, accepted, w.slopes[LAST, j, t])
    copy_where(w.trial_outputs, w.outputs, t, accepted)
    for j in range(len(w.indicators) - w.kinks, len(w.indicators)):
        put(w.accepted[j], t, accepted, w.indicators[j, t])
    if w.looks_ahead:
        look_ahead(w, t, accepted, step)
    crossed = accepted & (w.crossed[t] != 0)
    if crossed:
        count_event(w, t, crossed)
        w.eventful[t] = crossed


@inlined
def _find_jumps(w: Workspace, t: Tile) -> bool:
    """Mark in `restarting` the lanes whose step has ended on an event or a knot, and say whether there are any."""
    accepted, now = w.stepping[t] != 0, w.time[t] + instant(w, w.time[t])
    w.eventful[t] = event = accepted & ((w.eventful[t] != 0) | (w.next_event[t] <= w.time[t]))
    passed = event | (accepted & (w.after_event[t] <= now))
    if passed:
        put(w.before_event, t, passed, np.inf)
        put(w.after_event, t, passed, np.inf)
    put(w.status, t, accepted, w.fault[t])
    w.restarting[t] = jumping = accepted & (w.fault[t] == 0) & (event | (w.next_knot[t] <= now))
    for i in range(t.first, t.last if jumping else 0):
        if w.restarting[i]:
            pass_knots(w, i, w.time[i] + instant(w, w.time[i]))
    return bool(jumping)


@inlined
def _sample(w: Workspace, t: Tile) -> None:
    standing, now = (w.stepping[t] != 0) & (w.status[t] <= Status.ENDED.value), w.time[t] + instant(w, w.time[t])
    due = standing & (w.next_tap[t] <= now)
    if due:
        copy_where(w.outputs, w.tapped, t, due)
        put(w.next_tap, t, due, np.inf)
    due = standing & (next_sample(w, t) <= now)
    w.ticks[t], w.row[t] = w.ticks[t] + due, w.row[t] + due
    while due:
        row = w.row[t.first + first_true(due)]
        copy_where(w.outputs, w.samples[int(row)], t, due & (w.row[t] == row))
        due &= w.row[t] != row


@routine
def _meet_blocks(w: Workspace, lanes: Group) -> None:
    """Communicate with co-simulated blocks, in the lanes that have reached the time for it."""
    any_due = False
    for t in lanes:
        due = (w.stepping[t] != 0) & (w.status[t] == 0) & (w.next_communication[t] <= w.time[t] + instant(w, w.time[t]))
        w.restarting[t], w.communications[t], any_due = due, w.communications[t] + due, any_due or bool(due)
        put(w.next_communication, t, due, next_meeting(w, t))
    if any_due:
        serve(w, COSIMULATION, Request.COMMUNICATE.value, lanes, w.restarting, 0, 0)
        for t in lanes:
            w.trial_time[t] = w.time[t]
            copy(w.states, w.trial, t)
        evaluate(w, lanes, w.restarting, LAST, Point.STAGE.value)
        for t in lanes:
            due = w.restarting[t] != 0
            put(w.status, t, due, w.fault[t])
            for j in range(len(w.states)):
                put(w.slopes[FIRST, j], t, due, w.slopes[LAST, j, t])
