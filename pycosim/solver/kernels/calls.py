"""The FMI calls on one lane's instance, in the order that gives fresh values. A failure is left in `fault`.

Where FMI 3.0 only adds arguments at the end, one call serves both versions, because C functions ignore extra ones.
"""

from typing import Any

import numpy as np

from pycosim.numerics.jit import Rows, call, inlined, pointer, routine
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.numerics.jit.tiles import address
from pycosim.solver.kernels.access import copy, fail
from pycosim.solver.workspace import SELF, TRANSFER, Phase, Status, Workspace

_WARNING = 1
_MAX_EVENT_ITERATIONS = 1000
_LOOSEST_INNER_TOLERANCE = 1e-6  # No choice of communication step would reveal the error of an FMU's own solver.


@inlined
def instance(w: Workspace, i: int) -> Any:
    return w.instances[np.uint64(w.instance_of[i])]


@inlined
def room(w: Workspace, i: int) -> Any:
    """The address of the lane's row of `packed`."""
    return np.int64(w.packed[np.uint32(i) // np.uint32(WIDTH)].ctypes.data)


@inlined
def check(w: Workspace, i: int, reply: int) -> None:
    if reply > _WARNING:
        fail(w, i, call(w.on_error, (np.int64(i), np.int64(reply))))


@inlined
def end(w: Workspace, i: int) -> None:
    """Note that the model has asked to stop."""
    fail(w, i, Status.ENDED.value)
    if instance(w, i).phase == Phase.RUNNING.value:
        instance(w, i).phase = Phase.ENDED.value


@inlined
def check_end(w: Workspace, i: int) -> None:
    flag = pointer(instance(w, i).end_flag, np.int64)
    if flag[0]:
        flag[0] = 0
        end(w, i)


@inlined
def do_runs(w: Workspace, i: int, runs: np.ndarray, values: Rows) -> None:
    if len(runs):
        call(w.links[TRANSFER], (w.links[SELF], np.int64(i), runs, len(runs), address(values, i)))


@inlined
def _pack(w: Workspace, i: int, rows: Rows, first: int, count: int) -> int:
    numbers = pointer(room(w, i), np.float64)
    for j in range(count):
        numbers[j] = rows[first + j, i]
    return room(w, i)


@inlined
def _unpack(w: Workspace, i: int, rows: Rows, count: int) -> None:
    numbers = pointer(room(w, i), np.float64)
    for j in range(count):
        rows[j, i] = numbers[j]


@inlined
def _get(w: Workspace, i: int, function: int, rows: Rows, count: int) -> None:
    check(w, i, call(function, (instance(w, i).component, room(w, i), count)))
    _unpack(w, i, rows, count)


@inlined
def set_inputs(w: Workspace, i: int, first: int) -> None:
    """Set the continuous inputs, but for the first few plain ones."""
    m, count = instance(w, i), len(w.plain_inputs) - first
    do_runs(w, i, w.continuous_runs, w.inputs)
    if count:
        values = _pack(w, i, w.inputs, first, count)
        check(w, i, call(m.SetReal, (m.component, w.plain_inputs[first:], count, values, count)))


@routine
def initialize(w: Workspace, i: int) -> None:
    """Take an instance to the start, ready for its first step. Its states are left in `trial`."""
    enter_initialization(w, i)
    leave_initialization(w, i)
    if not w.fault[i] and not w.cosimulated:
        settle(w, i)


@routine
def enter_initialization(w: Workspace, i: int) -> None:
    m = instance(w, i)
    # Only OpenModelica's instances come here again, and terminating them first would leak.
    if m.phase != Phase.FRESH.value:
        check(w, i, call(m.Reset, (m.component,)))
    # A run that failed may have left the library's flag set.
    m.phase, pointer(m.end_flag, np.int64)[0] = Phase.FAILED.value, 0
    _configure(w, i, False)
    # Parameters set any later would leave their dependents stale.
    do_runs(w, i, w.parameter_runs, w.parameters)
    experiment = (m.component, w.cosimulated, min(w.tolerance, _LOOSEST_INNER_TOLERANCE), w.start, 0, 0.0)
    if m.SetupExperiment:
        check(w, i, call(m.SetupExperiment, experiment))
    check(w, i, call(m.EnterInitializationMode, experiment))
    _configure(w, i, True)
    w.clock[i] = w.start
    give_all_inputs(w, i)


@routine
def give_all_inputs(w: Workspace, i: int) -> None:
    """In a mode in which the discrete ones may change too."""
    set_inputs(w, i, 0)
    do_runs(w, i, w.discrete_runs, w.inputs)
    copy(w.inputs, w.given_inputs, i)


@routine
def leave_initialization(w: Workspace, i: int) -> None:
    m = instance(w, i)
    if not w.fault[i]:
        check(w, i, call(m.ExitInitializationMode, (m.component,)))
    if not w.fault[i]:
        m.phase = Phase.RUNNING.value
        check_end(w, i)
    _read_last_outputs(w, i)


@inlined
def _configure(w: Workspace, i: int, is_initializing: bool) -> None:
    if instance(w, i).configure and not w.fault[i]:
        check(w, i, call(instance(w, i).configure, (np.int64(i), np.int64(is_initializing))))


@routine
def handle_event(w: Workspace, i: int) -> None:
    """Let the model change its discrete state at the point last evaluated. New states are left in `trial`."""
    m = instance(w, i)
    check(w, i, call(m.EnterEventMode, (m.component,)))
    do_runs(w, i, w.discrete_runs, w.inputs)
    settle(w, i)


@routine
def settle(w: Workspace, i: int) -> None:
    """Take an instance from Event Mode back to continuous time."""
    _iterate_events(w, i)
    _read_last_outputs(w, i)


@inlined
def _read_last_outputs(w: Workspace, i: int) -> None:
    """A model that has just ended is not evaluated again."""
    if w.fault[i] == Status.ENDED.value:
        read_outputs(w, i)
        copy(w.trial_outputs, w.outputs, i)


@routine
def _iterate_events(w: Workspace, i: int) -> None:
    m, info = instance(w, i), w.replies[i]
    for _ in range(_MAX_EVENT_ITERATIONS):
        info[:] = 0
        # FMI 2.0 fills a structure, and 3.0 takes a pointer to each of the same fields.
        check(w, i, call(m.NewDiscreteStates, (m.component, info, info[1:], info[2:], info[3:], info[4:], info[6:])))
        check_end(w, i)
        if info[1]:
            end(w, i)
        if w.fault[i] or not info[0]:
            break
    else:
        fail(w, i, Status.CHATTERING.value)
    if w.fault[i]:
        return
    next_event = info.view(np.float64)[3]
    w.next_event[i] = next_event if info[4] and next_event > w.trial_time[i] else np.inf
    check(w, i, call(m.EnterContinuousTimeMode, (m.component,)))
    # Read the states whatever the model says about having changed them.
    _get(w, i, m.GetContinuousStates, w.trial, w.model_states)
    if w.model_indicators:
        _get(w, i, m.GetEventIndicators, w.accepted, w.model_indicators)


@inlined
def complete_step(w: Workspace, i: int) -> bool:
    """Tell the model that the point last evaluated is accepted, and learn whether it wants an event."""
    m, reply = instance(w, i), w.replies[i]
    reply[0] = reply[1] = 0
    check(w, i, call(m.CompletedIntegratorStep, (m.component, 1, reply, reply[1:])))
    if reply[1]:
        end(w, i)
    return reply[0] != 0


@inlined
def load(w: Workspace, i: int, has_new_inputs: bool) -> None:
    """Put the model at the trial point."""
    m = instance(w, i)
    check(w, i, call(m.SetTime, (m.component, w.trial_time[i])))
    check(w, i, call(m.SetContinuousStates, (m.component, _pack(w, i, w.trial, 0, w.model_states), w.model_states)))
    set_inputs(w, i, 0 if has_new_inputs else w.held_inputs)


@inlined
def read_derivatives(w: Workspace, i: int, row: int) -> None:
    _get(w, i, instance(w, i).GetDerivatives, w.slopes[row], w.model_states)


@routine
def read_outputs(w: Workspace, i: int) -> None:
    """Fill `trial_outputs`, and the FMU's own indicators."""
    m, plain = instance(w, i), len(w.plain_outputs)
    check(w, i, call(m.GetReal, (m.component, w.plain_outputs, plain, room(w, i), plain)))
    _unpack(w, i, w.trial_outputs, plain)
    do_runs(w, i, w.output_runs, w.trial_outputs)
    check_end(w, i)
    if w.model_indicators:
        _get(w, i, m.GetEventIndicators, w.indicators, w.model_indicators)
