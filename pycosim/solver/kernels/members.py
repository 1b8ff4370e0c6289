"""A system's memory, and what is asked of one of its members.

Each member has a workspace of its own, which the engine for its FMU serves. Nothing steps that workspace: the system
puts its time, states and inputs there, and takes the results.
"""

from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from pycosim.numerics.jit import Indices, Pages, Row, Struct, inlined, routine
from pycosim.numerics.jit.lanes import Mask, where
from pycosim.numerics.jit.tiles import Tile, group
from pycosim.solver.kernels.access import any_of, copy_where, instant, put, serve
from pycosim.solver.kernels.cosimulation import LEAST_PART
from pycosim.solver.kernels.restart import take_given_states
from pycosim.solver.workspace import COSIMULATION, ENGINE, LAST, Point, Request, Status, Table, Workspace


class MemberKind(IntEnum):
    EQUATIONS = 0
    BINARY = 1
    SAMPLER = 2  # A binary in which nothing of interest changes between events.
    COSIMULATION = 3


class Sweep(IntEnum):
    """Why the members are gone through. The first four are the values of `Point`."""

    STAGE = 0
    END = 1
    PROBE = 2
    START = 3
    INITIALIZE = 4  # The binaries are in Initialization Mode,
    FIRST_EVENT = 5  # and then in Event Mode.
    EVENT = 6
    COMMUNICATE = 7  # Those with Co-Simulation catch up with the rest.


# `smooth_inputs` counts the continuous inputs, which come first. A `step` of zero is the system's communication step.
# OpenModelica takes a first sample as it leaves Initialization Mode, so what may sample waits for those before it.
MEMBER = np.dtype(
    [(name, np.int64) for name in ("workspace", "kind", "first_state", "first_ramp", "smooth_inputs", "leaves_late")]
    + [("step", np.float64)]
)
# As `schedule.Operation`, with a range of the transfers. A loop first tries plain substitution for so many passes.
OPERATION = np.dtype([(name, np.int64) for name in ("act", "member", "first", "last", "substitutions")])
# From one row to another, by their addresses. `size` is the target's nominal value.
ROW_TRANSFER = np.dtype(
    [("source", np.int64), ("target", np.int64), *((name, np.float64) for name in ("scale", "offset", "size"))]
)
# The pages of `ramps`: where a signal's line starts, its slope, what the FMU last gave, and its last step's slope.
_VALUE, _SLOPE, _LATEST, _CHORD = RAMP_PAGES = range(4)


class SystemMemory(Struct):
    members: Annotated[np.ndarray, MEMBER, 1]
    operations: Annotated[np.ndarray, OPERATION, 1]
    transfers: Annotated[np.ndarray, ROW_TRANSFER, 1]
    programs: Table  # By `SystemTask`, a range of the operations.
    blamed: Row  # The member that caused the fault, or -1 less the number of the loop's operation.
    unsettled: Row  # Whether this sweep has changed anything.
    sweeping: Row
    solving: Row
    ramps: Pages  # The signals of members with Co-Simulation continue along straight lines.
    is_smooth: Indices  # By ramp. The others hold their values.
    # By lane, for the loop that is being solved.
    iterates: Annotated[np.ndarray, np.float64, 3]
    jacobians: Annotated[np.ndarray, np.float64, 3]
    pivots: Table


_workspace = Workspace.at


@inlined
def entered(w: Workspace, s: SystemMemory, k: int, t: Tile, marked: Mask) -> Any:
    """A member's workspace, with these lanes in `stepping` unless it has ended in them."""
    p = _workspace(s.members[k].workspace)
    p.stepping[t], p.trial_time[t] = marked & (p.status[t] == 0), w.trial_time[t]
    return p


@routine
def request_of(w: Workspace, s: SystemMemory, k: int, t: Tile, request: int, row: int, point: int) -> None:
    """Serve a member's lanes in `stepping`. Those that fail leave it, and pass their fault on to the system."""
    p = _workspace(s.members[k].workspace)
    if p.stepping[t] != 0:
        link = COSIMULATION if request == Request.PROBE else ENGINE
        serve(p, link, request, group(t.first, t.last), p.stepping, row, point)
        failed = p.fault[t] != 0
        if failed:
            put(s.blamed, t, p.fault[t] > w.fault[t], k)
            if request != Request.EVALUATE and request != Request.READ:
                put(p.status, t, p.fault[t] == Status.ENDED.value, Status.ENDED.value)
            w.fault[t], p.stepping[t], p.fault[t] = max(w.fault[t], p.fault[t]), (p.stepping[t] != 0) & ~failed, 0


@inlined
def read(w: Workspace, s: SystemMemory, k: int, t: Tile, marked: Mask, sweep: int) -> None:
    """Fill a member's `signals`, as far as it has the inputs for them."""
    m, p = s.members[k], entered(w, s, k, t, marked)
    if sweep == Sweep.INITIALIZE:
        _initialize(w, s, k, t)
    elif m.kind == MemberKind.COSIMULATION.value:
        _follow_ramps(w, s, k, t)
    elif sweep == Sweep.FIRST_EVENT and m.kind != MemberKind.EQUATIONS.value:
        request_of(w, s, k, t, Request.EXCHANGE.value, 0, 0)
    elif m.kind != MemberKind.SAMPLER.value and len(p.signals):
        request_of(w, s, k, t, Request.READ.value, 0, Point.PROBE.value)


@inlined
def finish(w: Workspace, s: SystemMemory, k: int, t: Tile, marked: Mask, sweep: int, row: int) -> None:
    """Do what a sweep is for. An evaluation fills a row of `slopes`; for an event, `row` counts the sweeps."""
    m, p = s.members[k], entered(w, s, k, t, marked)
    if m.kind == MemberKind.COSIMULATION.value and p.splits_steps and sweep in (Sweep.START.value, Sweep.EVENT.value):
        _step_to_jump(w, s, k, t)
    if sweep <= Sweep.START:
        if m.kind <= MemberKind.BINARY.value:
            request_of(w, s, k, t, Request.EVALUATE.value, LAST, sweep)
            for j in range(p.model_states):
                w.slopes[row, m.first_state + j, t] = p.slopes[LAST, j, t]
        if sweep == Sweep.START:
            put(w.eventful, t, _is_due(w, s, k, t), 1)
    elif sweep == Sweep.INITIALIZE:
        _initialize(w, s, k, t)
    elif m.kind == MemberKind.COSIMULATION.value:
        _communicate(w, s, k, t, sweep, row)
    elif sweep != Sweep.COMMUNICATE:
        _handle_event(w, s, k, t, sweep == Sweep.FIRST_EVENT)


@routine
def _initialize(w: Workspace, s: SystemMemory, k: int, t: Tile) -> None:
    p = _workspace(s.members[k].workspace)
    if s.members[k].kind != MemberKind.EQUATIONS.value:
        request_of(w, s, k, t, Request.EXCHANGE.value, 0, 0)
        return
    request_of(w, s, k, t, Request.START.value, 0, 0)
    take_given_states(p, t, p.stepping[t] != 0)
    if len(p.signals):
        if p.switches:
            # This only sets the relations. An assert may fail, since some inputs are still to come.
            serve(p, ENGINE, Request.EVALUATE.value, group(t.first, t.last), p.stepping, LAST, Point.START.value)
            p.fault[t] = 0
        request_of(w, s, k, t, Request.READ.value, 0, 0)


@routine
def _is_due(w: Workspace, s: SystemMemory, k: int, t: Tile) -> Mask:
    """Whether a member has to act at the point last evaluated."""
    m, p = s.members[k], _workspace(s.members[k].workspace)
    marked = p.stepping[t] != 0
    if m.kind == MemberKind.EQUATIONS.value:
        due = marked & (p.crossed[t] != 0)
        put(p.crossed, t, marked, 0)
        return due
    if m.kind == MemberKind.COSIMULATION.value:
        due = marked & False
        for j in range(len(p.inputs)):
            due |= p.inputs[j, t] != p.previous_inputs[j, t]
        return due & marked & _has_caught_up(w, p, t)
    due = (p.eventful[t] != 0) | (p.next_event[t] <= w.trial_time[t])
    for j in range(m.smooth_inputs, len(p.inputs)):
        due |= p.inputs[j, t] != p.given_inputs[j, t]
    for j in range(p.switches):
        due |= (p.indicators[j, t] > 0) ^ (p.accepted[j, t] > 0)
    return due & marked


@routine
def _handle_event(w: Workspace, s: SystemMemory, k: int, t: Tile, is_first: bool) -> None:
    p, is_binary = _workspace(s.members[k].workspace), s.members[k].kind != MemberKind.EQUATIONS.value
    if not (is_first and is_binary):
        if p.switches:
            request_of(w, s, k, t, Request.EVALUATE.value, LAST, Point.START.value)
        p.stepping[t] = _is_due(w, s, k, t)
        if not p.switches:
            request_of(w, s, k, t, Request.EVALUATE.value, LAST, Point.START.value)
    if not any_of(p.stepping, t):
        return
    if is_binary:
        if is_first and s.members[k].leaves_late:
            request_of(w, s, k, t, Request.EXCHANGE.value, 0, 0)
            request_of(w, s, k, t, Request.LEAVE.value, 0, 0)
        request_of(w, s, k, t, Request.SETTLE.value if is_first else Request.EVENT.value, 0, 0)
        if is_first:
            take_given_states(p, t, p.stepping[t] != 0)
        if p.switches or s.members[k].kind == MemberKind.SAMPLER.value:
            request_of(w, s, k, t, Request.EVALUATE.value, LAST, Point.START.value)
        copy_where(p.indicators, p.accepted, t, p.stepping[t] != 0)
        copy_where(p.inputs, p.given_inputs, t, p.stepping[t] != 0)
        put(p.eventful, t, p.stepping[t] != 0, 0)
    if len(p.signals):
        request_of(w, s, k, t, Request.READ.value, 0, Point.PROBE.value)
    put(s.unsettled, t, p.stepping[t] != 0, 1)


@routine
def _communicate(w: Workspace, s: SystemMemory, k: int, t: Tile, sweep: int, count: int) -> None:
    """A step takes the inputs from just before its end. What jumps there, in or out, waits for the event after it."""
    m, p = s.members[k], _workspace(s.members[k].workspace)
    marked, gap = p.stepping[t] != 0, w.trial_time[t] - p.time[t]
    if sweep == Sweep.COMMUNICATE:
        p.stepping[t] = marked = marked & (p.next_communication[t] <= w.trial_time[t] + instant(w, w.trial_time[t]))
        for j in range(m.smooth_inputs, len(p.inputs)):
            put(p.inputs[j], t, marked, p.previous_inputs[j, t])
        put(w.eventful, t, marked, 1)
    else:
        marked, p.stepping[t] = marked & _has_caught_up(w, p, t), _is_due(w, s, k, t)
    observe(w, s, k, t)
    for j in range(m.first_ramp, m.first_ramp + len(p.signals)):
        before, latest = s.ramps[_VALUE, j, t], s.ramps[_LATEST, j, t]
        if sweep != Sweep.COMMUNICATE:
            # Round a ring of such members, continuous signals would go on changing a little for ever.
            if count < 2 or not s.is_smooth[j]:
                put(s.unsettled, t, marked & (latest != before), 1)
            put(s.ramps[_VALUE, j], t, marked, latest)
        elif s.is_smooth[j]:
            # This makes up for the area by which the last line missed. A step that cannot be halved may be too long.
            chord = (latest - before) / gap
            put(s.ramps[_SLOPE, j], t, marked, chord if m.step else 2 * chord - s.ramps[_CHORD, j, t])
            put(s.ramps[_CHORD, j], t, marked, chord)
            put(s.ramps[_VALUE, j], t, marked, latest)
    _follow_ramps(w, s, k, t)


@routine
def _step_to_jump(w: Workspace, s: SystemMemory, k: int, t: Tile) -> None:
    """If an input jumps between two communication points, bring the member there under the inputs from before.

    Otherwise the jump would be moved to a time that several halvings of the step may agree on.
    """
    m, p = s.members[k], _workspace(s.members[k].workspace)
    marked, least = p.stepping[t] != 0, LEAST_PART * p.communication_step[t]
    jumps = marked & False
    for j in range(len(p.inputs)):
        jumps |= p.inputs[j, t] != p.accepted_inputs[j, t]
    jumps &= marked & ~_has_caught_up(w, p, t) & (w.trial_time[t] < p.next_communication[t] - least)
    if not jumps:
        return
    due = jumps & (w.trial_time[t] > p.time[t] + least)
    copy_where(p.inputs, p.previous_inputs, t, jumps & ~due)
    for j in range(len(p.inputs)):
        after = p.inputs[j, t]
        put(p.inputs[j], t, due, p.accepted_inputs[j, t])
        put(p.accepted_inputs[j], t, jumps, after)
    p.stepping[t] = due
    observe(w, s, k, t)
    for j in range(m.first_ramp, m.first_ramp + len(p.signals)):
        put(s.ramps[_VALUE, j], t, due, s.ramps[_LATEST, j, t])
    copy_where(p.accepted_inputs, p.inputs, t, due)
    p.stepping[t] = (marked & ~due) | (p.stepping[t] != 0)


@routine
def observe(w: Workspace, s: SystemMemory, k: int, t: Tile) -> None:
    """Bring a member with Co-Simulation to the present time and inputs, and read it."""
    p = _workspace(s.members[k].workspace)
    request_of(w, s, k, t, Request.PROBE.value, 0, 0)
    if len(p.signals):
        request_of(w, s, k, t, Request.READ.value, 0, 0)
    for j in range(len(p.signals)):
        put(s.ramps[_LATEST, s.members[k].first_ramp + j], t, p.stepping[t] != 0, p.signals[j, t])


@inlined
def start_ramps(s: SystemMemory, k: int, t: Tile, marked: Mask) -> None:
    first = s.members[k].first_ramp
    for j in range(first, first + len(_workspace(s.members[k].workspace).signals)):
        put(s.ramps[_VALUE, j], t, marked, s.ramps[_LATEST, j, t])
        put(s.ramps[_SLOPE, j], t, marked, 0)
        put(s.ramps[_CHORD, j], t, marked, 0)


@inlined
def _follow_ramps(w: Workspace, s: SystemMemory, k: int, t: Tile) -> None:
    p, first = _workspace(s.members[k].workspace), s.members[k].first_ramp
    # Rounding must not make a signal look as if it had changed.
    since = where(_has_caught_up(w, p, t), 0, w.trial_time[t] - p.time[t])
    for j in range(len(p.signals)):
        p.signals[j, t] = s.ramps[_VALUE, first + j, t] + s.ramps[_SLOPE, first + j, t] * since


@inlined
def _has_caught_up(w: Workspace, p: Workspace, t: Tile) -> Mask:
    return w.trial_time[t] <= p.time[t] + instant(w, p.time[t])
