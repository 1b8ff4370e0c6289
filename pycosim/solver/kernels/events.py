"""Finding events: keeping steps short enough to see them, locating them, and noticing when they never end."""

import numpy as np

from pycosim.numerics.jit import inlined, routine
from pycosim.numerics.jit.lanes import Lanes, Mask, sqrt, where
from pycosim.numerics.jit.tiles import Group, Tile
from pycosim.solver.kernels.access import fail_where, instant, put
from pycosim.solver.kernels.delays import allowed_error, mark_step, time_to_mark
from pycosim.solver.kernels.evaluation import evaluate
from pycosim.solver.workspace import CHORD, FIRST, LAST, SCRATCH, Point, Status, Workspace

_TIME_SCALE = 3e-3  # However long the rows are, events are located as if they were no longer than this.
_CHATTER = 1000  # Events in a row, each hardly further from the last than events can be told apart.
_STEPS_IN_A_DELAY = 32
_MANY_ATTEMPTS = 20_000


@inlined
def resolution(w: Workspace, time: Lanes) -> Lanes:
    """How closely an event or a failure is located."""
    return max(w.tolerance * min(w.interval, _TIME_SCALE), 8 * instant(w, time))


@inlined
def overshoot(w: Workspace, t: Tile) -> Lanes:
    """How far past a located event a step ends.

    A state may creep up to a switch so slowly that the short step across it is lost in rounding, again and again.
    """
    return where(w.attempts[t] > _MANY_ATTEMPTS, 100 * resolution(w, w.time[t]), 0)


@inlined
def _least_step(w: Workspace, t: Tile) -> Lanes:
    """Looking ahead never asks for a shorter step."""
    return max(1e-3 * min(w.interval, _TIME_SCALE), 1e3 * instant(w, w.time[t]))


@routine
def forget_trends(w: Workspace, t: Tile, mask: Mask) -> None:
    if w.looks_ahead:
        # A ball that has just bounced is back above the floor within this step, which needs no halving.
        put(w.wary_step, t, mask, 0.9 * resolution(w, w.time[t]))
        put(w.last_step, t, mask, np.inf)


@routine
def look_ahead(w: Workspace, t: Tile, mask: Mask, step: Lanes) -> None:
    """After an accepted step, limit the next by how each indicator moves and bends.

    A step then ends just past the point where a switch is due to cross, so that it cannot cross back unseen. A delay
    draws straight lines between the ends of steps, which must stay close to the delayed value.
    """
    longest, growth = np.inf, 3 * min(w.wary_step[t], w.interval)
    per_step, per_middles = 1 / step, 2 / (step + w.last_step[t])
    put(w.last_step, t, mask, step)
    for j in range(w.switches + w.delays):
        now = w.indicators[j, t]
        rate = (now - w.accepted[j, t]) * per_step
        bend = abs(rate - w.rates[j, t]) * per_middles
        least, greatest = min(w.least[j, t], now), max(w.greatest[j, t], now)
        if j < w.switches:
            approach = where(now > 0, -rate, rate)
            due = 2.002 * abs(now) / (approach + sqrt(rate * rate + 2 * bend * abs(now)))
            # Many FMUs' indicators are only +1 or -1, and say nothing.
            longest = where(rate != 0, min(longest, min(growth, due)), longest)
            fallen = (abs(w.jump_counts[j, t]) >= 4) & (now * w.jump_counts[j, t] > 0)
            fallen &= (w.jump_gap[t] < 1e-2 * w.longest_gap[t]) & (abs(now) > 1e-3 * (greatest - least))
            fail_where(w, t, mask & fallen, Status.ENDLESS_EVENTS.value)
        else:
            allowed = allowed_error(w) * (greatest - least)
            longest = min(min(longest, growth), w.indicators[j + w.delays, t] / _STEPS_IN_A_DELAY)
            longest = min(longest, sqrt(8 * allowed / bend))
        put(w.accepted[j], t, mask & (w.crossed[t] == 0), now)
        put(w.rates[j], t, mask, rate)
        put(w.least[j], t, mask, least)
        put(w.greatest[j], t, mask, greatest)
    put(w.wary_step, t, mask, max(longest, _least_step(w, t)))
    if w.delays:
        w.marking[t] = mask
        for i in range(t.first, t.last):
            for d in range(w.delays if w.marking[i] else 0):
                mark_step(w, i, d)
                w.wary_step[i] = min(w.wary_step[i], time_to_mark(w, i, d))


@routine
def count_event(w: Workspace, t: Tile, mask: Mask) -> None:
    """Stop the lanes in which a switch chatters."""
    is_slow = w.time[t] - w.events_start[t] > _CHATTER * max(100 * resolution(w, w.time[t]), 1e-3 * _least_step(w, t))
    put(w.events, t, mask, where(is_slow, 0, w.events[t] + 1))
    put(w.events_start, t, mask & is_slow, w.time[t])
    fail_where(w, t, mask & (w.events[t] > _CHATTER), Status.CHATTERING.value)


@routine
def note_jumps(w: Workspace, t: Tile, mask: Mask) -> None:
    """Keep track of the events that change a state, with the new states in `trial`.

    If such jumps come ever faster at one switch, as a bouncing ball's do, one is at last too small to see, and the
    switch then runs on past its zero. `look_ahead` stops the lane when it does.
    """
    jumped, gap = mask & False, w.time[t] - w.jump_time[t]
    for j in range(len(w.states)):
        jumped |= mask & (w.trial[j, t] != w.states[j, t])
    if jumped:
        forget_trends(w, t, jumped)
    put(w.jump_gap, t, mask & (gap > 1e3 * w.jump_gap[t]), np.inf)
    put(w.jump_gap, t, jumped, gap)
    put(w.longest_gap, t, jumped, max(w.longest_gap[t], gap))
    put(w.jump_time, t, jumped, w.time[t])
    for j in range(w.switches):
        now = w.indicators[j, t]
        count = where(abs(now) < 1e-4 * (w.greatest[j, t] - w.least[j, t]), abs(w.jump_counts[j, t]) + 1, 0)
        put(w.jump_counts[j], t, jumped, where(now > 0, count, -count))


@routine
def bracket_events(w: Workspace, lanes: Group) -> None:
    """Close in on a state event along the cubic through the step's ends. Indicators may be only +1 or -1, so halve."""
    for t in lanes:
        marked = w.bracketing[t] != 0
        put(w.before_event, t, marked, w.time[t])
        put(w.after_event, t, marked, w.end[t])
        for j in range(len(w.states)):
            w.slopes[CHORD, j, t] = (w.trial[j, t] - w.states[j, t]) / (w.end[t] - w.time[t])
    while _try_middles(w, lanes):
        evaluate(w, lanes, w.bracketing, SCRATCH, Point.END.value)
        for t in lanes:
            marked, is_beyond = w.bracketing[t] != 0, (w.crossed[t] != 0) | (w.fault[t] != 0)
            put(w.after_event, t, marked & is_beyond, w.trial_time[t])
            put(w.before_event, t, marked & ~is_beyond, w.trial_time[t])
            put(w.status, t, marked & (w.fault[t] > Status.REFUSED.value), w.fault[t])
            put(w.fault, t, marked, w.status[t])


@inlined
def _try_middles(w: Workspace, lanes: Group) -> bool:
    """Put the trial point in the middle of each bracket that is still too wide, and say whether any is."""
    any_wide = False
    for t in lanes:
        is_wide = w.after_event[t] - w.before_event[t] > resolution(w, w.time[t]) / 16
        put(w.after_event, t, (w.bracketing[t] != 0) & ~is_wide, w.after_event[t] + overshoot(w, t))
        w.bracketing[t] = marked = (w.bracketing[t] != 0) & is_wide & (w.status[t] == 0)
        if marked:
            any_wide, step, middle = True, w.end[t] - w.time[t], (w.before_event[t] + w.after_event[t]) / 2
            u = (middle - w.time[t]) / step
            put(w.trial_time, t, marked, middle)
            for j in range(len(w.states)):
                chord = w.slopes[CHORD, j, t]
                bend = (1 - u) * (w.slopes[FIRST, j, t] - chord) - u * (w.slopes[LAST, j, t] - chord)
                put(w.trial[j], t, marked, w.states[j, t] + step * u * (chord + (1 - u) * bend))
    return any_wide


@routine
def passes_kink(w: Workspace, t: Tile, mask: Mask) -> Mask:
    """The lanes whose attempt has a kink well inside it. Their next attempt is to end on that kink.

    A relation that no equation uses needs no event, but it may mark where a force bends, as a tire's does when it
    leaves the road. There the estimate of a step's error is far too low.
    """
    step, first = w.end[t] - w.time[t], np.inf
    margin = 0.01 * w.tolerance**0.5
    for j in range(len(w.indicators) - w.kinks, len(w.indicators)):
        now, before = w.indicators[j, t], w.accepted[j, t]
        reach = step * before / (before - now)
        first = where((now * before < 0) & (reach > margin) & (reach < step - margin), min(first, reach), first)
    passing = mask & (first < step)
    put(w.before_event, t, passing, w.time[t] + first)
    put(w.after_event, t, passing, w.time[t] + first)
    return passing
