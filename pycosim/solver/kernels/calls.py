"""The FMI calls, in the order that gives fresh values. A failure is left in `lane.fault`.

Where FMI 3.0 only adds arguments at the end, one call serves both versions, because C functions ignore extra ones.
"""

import numpy as np

from pycosim.numerics.jit import call, inlined, routine
from pycosim.solver.kernels.access import check, check_end, do_runs, fail, set_inputs
from pycosim.solver.kernels.block_exchange import ask, call_blocks, take_answer
from pycosim.solver.kernels.drives import apply_drives
from pycosim.solver.workspace import FIRST, Job, Status, Workspace

_MAX_EVENT_ITERATIONS = 1000
_LOOSEST_INNER_TOLERANCE = 1e-6  # No choice of communication step would reveal the error of an FMU's own solver.


@routine
def initialize(w: Workspace, i: int) -> None:
    """Take an instance in any state to time zero, ready for its first step."""
    m = w.instances[i]
    # Terminating first would leak, and parameters set any later would leave their dependents stale.
    check(w, i, call(m.Reset, (m.component,)))
    do_runs(w, i, w.parameter_runs, w.parameters[i])
    experiment = (m.component, w.cosimulated, min(w.tolerance, _LOOSEST_INNER_TOLERANCE), 0.0, 0, 0.0)
    if m.SetupExperiment:
        check(w, i, call(m.SetupExperiment, experiment))
    check(w, i, call(m.EnterInitializationMode, experiment))
    apply_drives(w, i, 0.0)
    check(w, i, set_inputs(w, i, 0))
    do_runs(w, i, w.discrete_runs, w.inputs[i])
    if not w.lanes[i].fault:
        check(w, i, call(m.ExitInitializationMode, (m.component,)))
        check_end(w, i)
    if not w.lanes[i].fault and not w.cosimulated:
        _iterate_events(w, i)


@routine
def handle_event(w: Workspace, i: int) -> None:
    """Let the model change its discrete state at the point last evaluated. New states are left in `trial`."""
    m = w.instances[i]
    check(w, i, call(m.EnterEventMode, (m.component,)))
    do_runs(w, i, w.discrete_runs, w.inputs[i])
    _iterate_events(w, i)


@routine
def _iterate_events(w: Workspace, i: int) -> None:
    m, lane, info = w.instances[i], w.lanes[i], w.replies[i]
    for _ in range(_MAX_EVENT_ITERATIONS):
        info[:] = 0
        # FMI 2.0 fills a structure, and 3.0 takes a pointer to each of the same fields.
        check(w, i, call(m.NewDiscreteStates, (m.component, info, info[1:], info[2:], info[3:], info[4:], info[6:])))
        check_end(w, i)
        if info[1]:
            fail(w, i, Status.ENDED.value)
        if lane.fault or not info[0]:
            break
    else:
        fail(w, i, Status.STALLED.value)
    if lane.fault:
        return
    next_event = info.view(np.float64)[3]
    lane.next_event = next_event if info[4] and next_event > lane.trial_time else np.inf
    check(w, i, call(m.EnterContinuousTimeMode, (m.component,)))
    # Read the states whatever the model says about having changed them.
    check(w, i, call(m.GetContinuousStates, (m.component, w.trial[i], w.model_states)))
    if w.signs.shape[1]:
        check(w, i, call(m.GetEventIndicators, (m.component, w.signs[i], w.signs.shape[1])))


@inlined
def complete_step(w: Workspace, i: int) -> bool:
    """Tell the model that the point last evaluated is accepted, and learn whether it wants an event."""
    m, reply = w.instances[i], w.replies[i]
    if not m.CompletedIntegratorStep:
        return False
    reply[0] = reply[1] = 0
    check(w, i, call(m.CompletedIntegratorStep, (m.component, 1, reply, reply[1:])))
    if reply[1]:
        fail(w, i, Status.ENDED.value)
    return reply[0] != 0


@routine
def evaluate(w: Workspace, lanes: np.ndarray, row: int, full: bool) -> None:
    """Put the derivatives at the trial point in a row of `slopes`. A full evaluation reads the outputs too."""
    asks_blocks = w.on_blocks != 0 and not w.ramped
    asks_model = asks_blocks and len(w.read_states) == 0
    if asks_blocks:
        for k, i in enumerate(lanes):
            if asks_model:
                load(w, i, row)
            ask(w, i, k)
        call_blocks(w, lanes, Job.PROBE.value, full)
    # Backwards, so that the instances of a large group are met while they are still in the processor's cache.
    for k in range(len(lanes) - 1, -1, -1):
        i = lanes[k]
        if not asks_model:
            load(w, i, row)
        if full:
            w.lanes[i].crossed = False
        if w.on_blocks:
            take_answer(w, i, k, row, full)
        # Outputs come first: after GetDerivatives, OpenModelica would give stale ones.
        if full:
            read_outputs(w, i)
        m = w.instances[i]
        check(w, i, call(m.GetDerivatives, (m.component, w.slopes[i, row], w.model_states)))


@inlined
def load(w: Workspace, i: int, row: int) -> None:
    """Put the model at the trial point."""
    m, time = w.instances[i], w.lanes[i].trial_time
    apply_drives(w, i, time)
    reply = call(m.SetTime, (m.component, time))
    reply |= call(m.SetContinuousStates, (m.component, w.trial[i], w.model_states))
    # Held inputs can only have changed at the start of a step.
    check(w, i, reply | set_inputs(w, i, 0 if row == FIRST else w.held_inputs))


@routine
def read_outputs(w: Workspace, i: int) -> None:
    m, outputs, plain = w.instances[i], w.outputs[i], len(w.plain_outputs)
    check(w, i, call(m.GetReal, (m.component, w.plain_outputs, plain, outputs, plain)))
    do_runs(w, i, w.output_runs, outputs)
    check_end(w, i)
    total = 0.0
    for value in outputs:
        total += value
    if not np.isfinite(total):
        fail(w, i, Status.NOT_FINITE.value)
    count = w.signs.shape[1]
    if count > 0:
        check(w, i, call(m.GetEventIndicators, (m.component, w.indicators[i], count)))
        for j in range(count):
            if (w.indicators[i, j] > 0) != (w.signs[i, j] > 0):
                w.lanes[i].crossed = True
