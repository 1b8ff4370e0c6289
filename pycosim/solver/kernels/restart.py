"""Starting lanes, and taking them up again where an input or an event has made them jump."""

import numpy as np

from pycosim.numerics.jit import routine
from pycosim.numerics.jit.lanes import Mask, where
from pycosim.numerics.jit.tiles import Group, Tile
from pycosim.solver.kernels.access import copy, copy_where, put, serve
from pycosim.solver.kernels.delays import clear_marks
from pycosim.solver.kernels.drives import apply_drives, rewind
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.kernels.events import forget_trends, note_jumps
from pycosim.solver.workspace import BLOCKS, COSIMULATION, ENGINE, FIRST, LAST, Point, Request, Status, Workspace


@routine
def start(w: Workspace, lanes: Group) -> None:
    """Take the selected lanes to the start, and mark those that got there for `restart`."""
    for i in range(lanes.first, lanes.last):
        if w.selected[i]:
            clear(w, i)
    for t in lanes:
        apply_drives(w, t)
    serve(w, ENGINE, Request.START.value, lanes, w.selected, 0, 0)
    for t in lanes:
        put(w.status, t, w.selected[t] != 0, w.fault[t])
        w.restarting[t], w.eventful[t] = (w.selected[t] != 0) & (w.fault[t] == 0), 0
        take_given_states(w, t, w.restarting[t] != 0)
    if w.on_blocks:
        serve(w, BLOCKS, Request.START.value, lanes, w.restarting, 0, 0)
    for t in lanes:
        started = w.restarting[t] != 0
        forget_trends(w, t, started)
        for j in range(len(w.states)):
            put(w.states[j], t, started, w.trial[j, t])
            put(w.lowest[j], t, started, w.trial[j, t] - w.margins[j])
            put(w.highest[j], t, started, w.trial[j, t] + w.margins[j])


@routine
def take_given_states(w: Workspace, t: Tile, mask: Mask) -> None:
    for j in range(len(w.state_slots)):
        slot = w.state_slots[j]
        if slot.column >= 0:
            put(w.trial[j], t, mask, (w.parameters[slot.column, t] - slot.offset) / slot.scale)


@routine
def clear(w: Workspace, i: int) -> None:
    """Have a lane forget its last run."""
    clear_marks(w, i)
    rewind(w, i)
    w.paused[i] = w.fault[i] = w.ticks[i] = w.attempts[i] = 0
    w.implicit[i] = w.votes[i] = w.communications[i] = w.events[i] = w.longest_gap[i] = 0
    w.time[i] = w.trial_time[i] = w.checkpoint[i] = w.ramp_time[i] = w.events_start[i] = w.jump_time[i] = w.start
    w.before_event[i] = w.after_event[i] = w.next_event[i] = w.wary_step[i] = w.jump_gap[i] = np.inf
    w.step[i], w.next_communication[i] = w.interval, w.start + w.communication_step[i]
    for j in range(len(w.indicators)):
        w.accepted[j, i], w.least[j, i], w.greatest[j, i] = np.nan, np.inf, -np.inf
        w.rates[j, i] = w.jump_counts[j, i] = 0
    for j in range(len(w.written)):
        w.ramps[0, j, i] = w.ramps[1, j, i] = 0


@routine
def restart(w: Workspace, lanes: Group, has_new_inputs: bool) -> None:
    """Evaluate the lanes in `restarting` afresh, and handle the events that are due, which include `eventful`'s."""
    if w.ramped and has_new_inputs:
        serve(w, COSIMULATION, Request.COMMUNICATE.value, lanes, w.restarting, 0, 0)
    if w.cosimulated:
        serve(w, COSIMULATION, Request.EVALUATE.value, lanes, w.restarting, 0, 0)
        return
    for t in lanes:
        w.trial_time[t] = w.time[t]
        copy(w.states, w.trial, t)
    evaluate(w, lanes, w.restarting, LAST, Point.START.value)
    any_event = False
    for t in lanes:
        is_due = (w.eventful[t] != 0) | (w.crossed[t] != 0)
        # A sampler's tick disturbs the switches no more than a new held input does.
        if (w.crossed[t] != 0) & (w.restarting[t] != 0):
            forget_trends(w, t, (w.crossed[t] != 0) & (w.restarting[t] != 0))
        w.eventful[t] = is_due = (is_due | (len(w.discrete_runs) > 0)) & (w.restarting[t] != 0) & (w.fault[t] == 0)
        any_event |= bool(is_due)
    if any_event:
        handle_events(w, lanes)
    for t in lanes:
        marked = w.restarting[t] != 0
        is_good = marked & (w.fault[t] <= Status.ENDED.value)
        copy_where(w.trial_outputs, w.outputs, t, is_good)
        copy_where(w.indicators, w.accepted, t, is_good)
        for j in range(len(w.states)):
            put(w.slopes[FIRST, j], t, is_good, w.slopes[LAST, j, t])
        w.status[t] = where(marked, w.fault[t], w.status[t])


@routine
def handle_events(w: Workspace, lanes: Group) -> None:
    """Let the blocks and then the model act on the point last evaluated, in the lanes of `eventful`."""
    for link in (BLOCKS, ENGINE):
        if link == ENGINE or (w.on_blocks and not w.ramped):
            serve(w, link, Request.EVENT.value, lanes, w.eventful, 0, 0)
            for t in lanes:
                w.eventful[t] = (w.eventful[t] != 0) & (w.fault[t] == 0)
            evaluate(w, lanes, w.eventful, LAST, Point.START.value)
    for t in lanes:
        marked = w.eventful[t] != 0
        if marked:
            note_jumps(w, t, marked)
            copy_where(w.trial, w.states, t, marked)
