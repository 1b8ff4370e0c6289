"""What each job does to a range of lanes."""

import numpy as np

from pycosim.numerics.jit import c_function, call, inlined, routine, seconds
from pycosim.numerics.jit.lanes import where
from pycosim.numerics.jit.tiles import Group, group
from pycosim.solver.kernels.access import copy, copy_where, instant, put, serve
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.kernels.events import count_event, forget_trends, look_ahead
from pycosim.solver.kernels.observers import OBSERVERS, observe_group
from pycosim.solver.kernels.restart import handle_events, restart, start
from pycosim.solver.kernels.stepper import integrate, is_running
from pycosim.solver.workspace import COSIMULATION, ENGINE, LAST, SELF, Job, Point, Request, Status, Workspace

#: What `work` gives, as bits.
ANY_STOPPED, UNFINISHED = 1, 2

_workspace = Workspace.at


@c_function
def work(address: int, job: int, first: int, last: int, samples: int) -> int:
    w, second, result = _workspace(address), seconds(0), 0
    for begin in range(first, last, w.group):
        lanes = group(begin, min(begin + w.group, last))
        if job == Job.ADVANCE:
            for t in lanes:
                w.restarting[t] = running = is_running(w, t)
                w.eventful[t] = w.row[t] = 0
                put(w.fault, t, running, 0)
        elif job == Job.RESET:
            start(w, lanes)
        if job == Job.ADVANCE or job == Job.RESET:
            restart(w, lanes, True)
        if job == Job.ADVANCE:
            _take_first_samples(w, lanes)
        if job > Job.RESET:
            _serve_host(w, lanes, job)
        elif job != Job.RESET:
            if w.cosimulated:
                is_done = serve(w, COSIMULATION, Request.ADVANCE.value, lanes, w.restarting, samples, second) != 0
            else:
                is_done = integrate(w, lanes, samples, second)
            result |= 0 if is_done else UNFINISHED
            _hold_outputs(w, lanes, samples)
            if w.board[OBSERVERS] and observe_group(w.board[OBSERVERS], begin, lanes.last, job == Job.ADVANCE, is_done):
                result |= ANY_STOPPED
        for t in lanes:
            result |= ANY_STOPPED if w.status[t] != 0 else 0
    return result


@inlined
def _take_first_samples(w: Workspace, lanes: Group) -> None:
    for t in lanes:
        copy(w.outputs, w.samples[0], t)
        w.next_tap[t] = np.inf
        if w.tap < np.inf:
            copy(w.outputs, w.tapped, t)
            if w.tap > instant(w, 0.0):
                w.next_tap[t] = w.start + w.ticks[t] * w.interval + w.tap
        if w.tape[0]:
            call(w.tape[0], (w.links[SELF], t.first, 1))


@inlined
def _hold_outputs(w: Workspace, lanes: Group, samples: int) -> None:
    """Fill the remaining samples of the lanes that do not run with their last good values."""
    for t in lanes:
        if (w.present[t] != 0) & ~is_running(w, t):
            for i in range(t.first, t.last):
                if w.status[i] or w.paused[i]:
                    copy(w.samples[int(w.row[i])], w.outputs, i)
                    for row in range(int(w.row[i]), samples + 1):
                        copy(w.outputs, w.samples[row], i)


@routine
def _serve_host(w: Workspace, lanes: Group, job: int) -> None:
    """The jobs of a model that is stepped from outside, as a block is by its host. A failure may end in `status`."""
    for t in lanes:
        put(w.fault, t, w.selected[t] != 0, w.status[t])
        w.stepping[t] = w.eventful[t] = (w.selected[t] != 0) & (w.status[t] == 0)
    if w.cosimulated:
        serve(w, COSIMULATION, Request.PROBE.value, lanes, w.stepping, 0, 0)
        return
    if job == Job.ACCEPT:
        _accept_probe(w, lanes)
        return
    for t in lanes:
        if job == Job.EVENT:
            count_event(w, t, (w.stepping[t] != 0) & (w.crossed[t] != 0))
            copy_where(w.trial, w.states, t, w.stepping[t] != 0)
    evaluate(w, lanes, w.stepping, LAST, Point.START.value if job == Job.EVENT else Point.PROBE.value)
    if job == Job.EVENT:
        for t in lanes:
            w.eventful[t] = (w.stepping[t] != 0) & (w.fault[t] == 0)
        handle_events(w, lanes)
    for t in lanes:
        marked = w.stepping[t] != 0
        copy_where(w.trial_outputs, w.outputs, t, marked)
        put(w.status, t, marked & (w.fault[t] > Status.REFUSED.value), w.fault[t])
        if job == Job.EVENT:
            copy_where(w.indicators, w.accepted, t, marked)
            forget_trends(w, t, marked)


@inlined
def _accept_probe(w: Workspace, lanes: Group) -> None:
    for t in lanes:
        marked, step = w.stepping[t] != 0, w.trial_time[t] - w.time[t]
        w.eventful[t], w.time[t] = 0, where(marked, w.trial_time[t], w.time[t])
        if w.looks_ahead:
            look_ahead(w, t, marked & (step > 0), step)
    if w.completes_steps:
        serve(w, ENGINE, Request.COMPLETE.value, lanes, w.stepping, 0, 0)
    for t in lanes:
        put(w.status, t, w.stepping[t] != 0, w.fault[t])
