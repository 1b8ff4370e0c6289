"""The kernel of the engine that makes a system's members look like one model with Model Exchange."""

from enum import IntEnum

import numpy as np

from pycosim.numerics.jit import Row, c_function, inlined, routine
from pycosim.numerics.jit.lanes import where
from pycosim.numerics.jit.tiles import Tile, group, row_at
from pycosim.solver.kernels import loops
from pycosim.solver.kernels.access import any_of, copy_where, fail_where, instant, put
from pycosim.solver.kernels.members import (
    MemberKind,
    Sweep,
    SystemMemory,
    entered,
    finish,
    observe,
    read,
    request_of,
    start_ramps,
)
from pycosim.solver.kernels.restart import clear
from pycosim.solver.schedule import Act
from pycosim.solver.workspace import CONTEXT, Point, Request, Status, Workspace

_MOST_SWEEPS = 100  # In one event, beyond one for each member.
_MOST_ITERATIONS = 50


class SystemTask(IntEnum):
    """What a program of operations is for."""

    SETUP = 0  # Give the members their parameters, and their inputs' first values.
    INITIALIZE = 1
    STAGE = 2
    FULL = 3
    RESULTS = 4  # Gather the outputs and the indicators.
    READ = 5  # Work out what the blocks read.


_workspace, _system = Workspace.at, SystemMemory.at


@c_function
def serve_system(place: int, request: int, first: int, last: int, marks: int, row: int, point: int) -> int:
    w, mask = _workspace(place), row_at(marks)
    s = _system(w.links[CONTEXT])
    if request == Request.EVALUATE and point == Point.STAGE and w.model_states == 0:
        return 0
    for t in group(first, last):
        if not any_of(mask, t):
            continue
        if request == Request.START:
            _start(w, s, t, mask)
        else:
            _give_states(w, s, t)
        if request == Request.READ:
            _run(w, s, t, mask, SystemTask.READ.value, Sweep.PROBE.value, 0)
        elif request == Request.EVALUATE:
            _run(w, s, t, mask, SystemTask.STAGE.value if point == Point.STAGE else SystemTask.FULL.value, point, row)
            if point != Point.STAGE:
                _run(w, s, t, mask, SystemTask.RESULTS.value, point, 0)
        else:
            if request == Request.COMPLETE:
                _complete(w, s, t, mask)
            else:
                _settle(w, s, t, mask, request == Request.START)
            # A system that has just ended is not evaluated again.
            ended = (mask[t] != 0) & (w.fault[t] == Status.ENDED.value)
            if ended:
                _run(w, s, t, mask, SystemTask.RESULTS.value, Sweep.END.value, 0)
                copy_where(w.trial_outputs, w.outputs, t, ended)
    return 0


@inlined
def _give_states(w: Workspace, s: SystemMemory, t: Tile) -> None:
    for m in s.members:
        p = _workspace(m.workspace)
        if m.kind != MemberKind.COSIMULATION.value:
            p.time[t] = w.time[t]  # For the watchdog.
        for j in range(p.model_states):
            p.trial[j, t] = w.trial[m.first_state + j, t]


@routine
def _start(w: Workspace, s: SystemMemory, t: Tile, mask: Row) -> None:
    """All members are in Initialization Mode together, and pass their values on until these agree."""
    for m in s.members:
        p = _workspace(m.workspace)
        for i in range(t.first, t.last):
            if mask[i]:
                p.communication_step[i], p.glances[i] = m.step if m.step else w.communication_step[i], w.glances[i]
                p.status[i] = p.crossed[i] = p.eventful[i] = 0
                clear(p, i)
    if not w.ramped:
        put(w.next_communication, t, mask[t] != 0, np.inf)
    _run(w, s, t, mask, SystemTask.SETUP.value, Sweep.INITIALIZE.value, 0)
    for request in (Request.ENTER.value, Request.LEAVE.value):
        for k in range(len(s.members)):
            p = entered(w, s, k, t, (mask[t] != 0) & (w.fault[t] <= Status.ENDED.value))
            waits = request == Request.LEAVE and s.members[k].leaves_late != 0
            if s.members[k].kind != MemberKind.EQUATIONS.value and not waits:
                request_of(w, s, k, t, request, 0, 0)
            if s.members[k].kind == MemberKind.COSIMULATION.value and request == Request.LEAVE:
                observe(w, s, k, t)
                start_ramps(s, k, t, p.stepping[t] != 0)
        if request == Request.ENTER:
            _run(w, s, t, mask, SystemTask.INITIALIZE.value, Sweep.INITIALIZE.value, 0)


@routine
def _complete(w: Workspace, s: SystemMemory, t: Tile, mask: Row) -> None:
    is_due = False
    for k in range(len(s.members)):
        p = entered(w, s, k, t, (mask[t] != 0) & (w.fault[t] <= Status.ENDED.value))
        if s.members[k].kind == MemberKind.COSIMULATION.value:
            copy_where(p.inputs, p.accepted_inputs, t, p.stepping[t] != 0)
            is_due |= bool(p.next_communication[t] <= w.trial_time[t] + instant(w, w.trial_time[t]))
        elif s.members[k].kind == MemberKind.BINARY.value and p.completes_steps:
            request_of(w, s, k, t, Request.COMPLETE.value, 0, 0)
            put(w.eventful, t, (p.stepping[t] != 0) & (p.eventful[t] != 0), 1)
    if is_due:
        _run(w, s, t, mask, SystemTask.FULL.value, Sweep.COMMUNICATE.value, 0)


@routine
def _settle(w: Workspace, s: SystemMemory, t: Tile, mask: Row, is_first: bool) -> None:
    """Have the members handle their events, and those that these cause, until none is due."""
    s.sweeping[t] = marked = mask[t] != 0
    for count in range(_MOST_SWEEPS + len(s.members)):
        s.unsettled[t] = 0
        sweep = Sweep.FIRST_EVENT.value if is_first and count == 0 else Sweep.EVENT.value
        _run(w, s, t, s.sweeping, SystemTask.FULL.value, sweep, count)
        s.sweeping[t] = (s.unsettled[t] != 0) & (w.fault[t] == 0)
        if not any_of(s.sweeping, t):
            break
    fail_where(w, t, s.sweeping[t] != 0, Status.CHATTERING.value)
    first = latest = 0 * mask[t] + np.inf
    for m in s.members:
        p = _workspace(m.workspace)
        for j in range(p.model_states):
            put(w.trial[m.first_state + j], t, marked, p.trial[j, t])
        if m.kind == MemberKind.COSIMULATION.value:
            p.next_event[t] = p.next_communication[t]
        first = latest = min(first, p.next_event[t])
    # Events that are apart only by rounding are one.
    for m in s.members:
        own = _workspace(m.workspace).next_event[t]
        latest = where(own <= first + instant(w, first), max(latest, own), latest)
    put(w.next_event, t, marked, latest)


@routine
def _run(w: Workspace, s: SystemMemory, t: Tile, mask: Row, program: int, sweep: int, row: int) -> None:
    at = s.programs[program, 0]
    while at < s.programs[program, 1]:
        if s.operations[at].act == Act.LOOP.value:
            _solve(w, s, t, mask, at, sweep)
            at += s.operations[at].member
        else:
            _do(w, s, t, mask, at, sweep, row)
        at += 1


@routine
def _do(w: Workspace, s: SystemMemory, t: Tile, mask: Row, at: int, sweep: int, row: int) -> None:
    operation, marked = s.operations[at], (mask[t] != 0) & (w.fault[t] <= Status.ENDED.value)
    total = 0 * mask[t]
    for number in range(operation.first, operation.last):
        transfer = s.transfers[number]
        value = row_at(transfer.source)[t] * transfer.scale + transfer.offset
        is_finite = 0 * value == 0
        put(row_at(transfer.target), t, marked if operation.act == Act.COPY.value else marked & is_finite, value)
        total += 0 * value
    if operation.act != Act.COPY.value:
        fail_where(w, t, marked & (total != 0), Status.NOT_FINITE.value)
        if operation.act == Act.READ.value:
            read(w, s, operation.member, t, marked & (total == 0), sweep)
        else:
            finish(w, s, operation.member, t, marked & (total == 0), sweep, row)


@routine
def _solve(w: Workspace, s: SystemMemory, t: Tile, mask: Row, at: int, sweep: int) -> None:
    loop = s.operations[at]
    s.solving[t] = (mask[t] != 0) & (w.fault[t] == 0)
    most = _MOST_ITERATIONS * (2 + loop.last - loop.first)
    for passes in range(most + 1):
        for number in range(at + 1, at + 1 + loop.member):
            _do(w, s, t, s.solving, number, sweep, 0)
        for i in range(t.first, t.last):
            if s.solving[i]:
                if passes == 0:
                    loops.begin(s, loop, i)
                if passes == most and not w.fault[i]:
                    w.fault[i], s.blamed[i] = Status.REFUSED.value, -1 - at
                if w.fault[i]:
                    loops.take_back(s, loop, i)
                s.solving[i] = not (w.fault[i] or loops.improve(s, loop, i, passes))
        if not any_of(s.solving, t):
            return
