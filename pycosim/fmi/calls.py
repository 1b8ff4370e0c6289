"""The FMI 2.0 Model Exchange calls, in the order that gives fresh values. A failure is left in `lane.fault`."""

import numpy as np

from pycosim.compiled import call, inlined, pointer, routine
from pycosim.fmi.drives import apply_drives
from pycosim.fmi.workspace import FIRST, Job, Kind, Status, Workspace

_WARNING = 1
_MAX_EVENT_ITERATIONS = 1000


@inlined
def fail(w: Workspace, i: int, status: int) -> None:
    w.lanes[i].fault = max(w.lanes[i].fault, status)


@inlined
def _check(w: Workspace, i: int, reply: int) -> None:
    if reply > _WARNING:
        fail(w, i, call(w.on_error, (np.int64(i),)))


@inlined
def _check_end(w: Workspace, i: int) -> None:
    flag = pointer(w.instances[i].end_flag, np.int64)
    if flag[0]:
        flag[0] = 0
        fail(w, i, Status.ENDED.value)


@routine
def _set_each(w: Workspace, i: int, references: np.ndarray, kinds: np.ndarray, values: np.ndarray, first: int) -> None:
    m, reply = w.instances[i], w.replies[i]
    for j in range(first, len(references)):
        if kinds[j] == Kind.REAL:
            _check(w, i, call(m.SetReal, (m.component, references[j:], 1, values[j:])))
        else:
            reply[0] = np.rint(values[j])
            setter = m.SetInteger if kinds[j] == Kind.INTEGER else m.SetBoolean
            _check(w, i, call(setter, (m.component, references[j:], 1, reply)))


@routine
def initialize(w: Workspace, i: int) -> None:
    """Take an instance in any state to event mode at time zero."""
    m = w.instances[i]
    # Terminating first would leak, and parameters set any later would leave their dependents stale.
    _check(w, i, call(m.Reset, (m.component,)))
    _set_each(w, i, w.parameter_references, w.parameter_kinds, w.parameters[i], 0)
    _check(w, i, call(m.SetupExperiment, (m.component, 0, 0.0, 0.0, 0, 0.0)))
    _check(w, i, call(m.EnterInitializationMode, (m.component,)))
    apply_drives(w, i, 0.0)
    _set_each(w, i, w.input_references, w.input_kinds, w.inputs[i], 0)
    if not w.lanes[i].fault:
        _check(w, i, call(m.ExitInitializationMode, (m.component,)))
        _check_end(w, i)
    if not w.lanes[i].fault:
        _iterate_events(w, i)


@routine
def handle_event(w: Workspace, i: int) -> None:
    """Let the model change its discrete state at the point last evaluated. New states are left in `trial`."""
    m = w.instances[i]
    _check(w, i, call(m.EnterEventMode, (m.component,)))
    _set_each(w, i, w.input_references, w.input_kinds, w.inputs[i], w.real_inputs)
    _iterate_events(w, i)


@routine
def _iterate_events(w: Workspace, i: int) -> None:
    m, lane, info = w.instances[i], w.lanes[i], w.replies[i]
    for _ in range(_MAX_EVENT_ITERATIONS):
        info[:] = 0
        _check(w, i, call(m.NewDiscreteStates, (m.component, info)))
        _check_end(w, i)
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
    _check(w, i, call(m.EnterContinuousTimeMode, (m.component,)))
    # Read the states whatever the model says about having changed them.
    _check(w, i, call(m.GetContinuousStates, (m.component, w.trial[i], w.model_states)))
    _check(w, i, call(m.GetEventIndicators, (m.component, w.signs[i], w.signs.shape[1])))


@inlined
def complete_step(w: Workspace, i: int) -> bool:
    """Tell the model that the point last evaluated is accepted, and learn whether it wants an event."""
    m, reply = w.instances[i], w.replies[i]
    if not m.CompletedIntegratorStep:
        return False
    _check(w, i, call(m.CompletedIntegratorStep, (m.component, 1, reply, reply[1:])))
    if reply[1]:
        fail(w, i, Status.ENDED.value)
    return reply[0] != 0


@routine
def evaluate(w: Workspace, lanes: np.ndarray, row: int, full: bool) -> None:
    """Put the derivatives at the trial point in a row of `slopes`. A full evaluation reads the outputs too."""
    asks_model = w.on_blocks != 0 and len(w.read_states) == 0
    if w.on_blocks:
        for k, i in enumerate(lanes):
            if asks_model:
                _load(w, i, row)
            _ask(w, i, k)
        _call_blocks(w, lanes, Job.PROBE.value, full)
    # Backwards, so that the instances of a large group are met while they are still in the processor's cache.
    for k in range(len(lanes) - 1, -1, -1):
        i = lanes[k]
        if not asks_model:
            _load(w, i, row)
        if full:
            w.lanes[i].crossed = False
        if w.on_blocks:
            _take_answer(w, i, k, row, full)
        # Outputs come first: after GetDerivatives, OpenModelica would give stale ones.
        if full:
            _read_outputs(w, i)
        m = w.instances[i]
        _check(w, i, call(m.GetDerivatives, (m.component, w.slopes[i, row], w.model_states)))


@inlined
def _load(w: Workspace, i: int, row: int) -> None:
    m, time = w.instances[i], w.lanes[i].trial_time
    apply_drives(w, i, time)
    # Held inputs can only have changed at the start of a step.
    first = 0 if row == FIRST else w.held_inputs
    reply = call(m.SetTime, (m.component, time))
    reply |= call(m.SetContinuousStates, (m.component, w.trial[i], w.model_states))
    reply |= call(m.SetReal, (m.component, w.input_references[first:], w.real_inputs - first, w.inputs[i, first:]))
    _check(w, i, reply)


@routine
def _read_outputs(w: Workspace, i: int) -> None:
    m, outputs = w.instances[i], w.outputs[i]
    _check(w, i, call(m.GetReal, (m.component, w.output_references, w.real_outputs, outputs)))
    for j in range(w.real_outputs, len(outputs)):
        getter = m.GetInteger if w.output_kinds[j] == Kind.INTEGER else m.GetBoolean
        _check(w, i, call(getter, (m.component, w.output_references[j:], 1, w.replies[i])))
        outputs[j] = w.replies[i, 0]
    _check_end(w, i)
    total = 0.0
    for value in outputs:
        total += value
    if not np.isfinite(total):
        fail(w, i, Status.NOT_FINITE.value)
    count = w.signs.shape[1]
    if count > 0:
        _check(w, i, call(m.GetEventIndicators, (m.component, w.indicators[i], count)))
        for j in range(count):
            if (w.indicators[i, j] > 0) != (w.signs[i, j] > 0):
                w.lanes[i].crossed = True


@routine
def update_blocks(w: Workspace, lanes: np.ndarray, job: int) -> None:
    """Have the blocks reset, or handle their events, and leave their new states in `trial`."""
    for k, i in enumerate(lanes):
        _ask(w, i, k)
    _call_blocks(w, lanes, job, False)
    for k, i in enumerate(lanes):
        for j in range(w.model_states, w.trial.shape[1]):
            w.trial[i, j] = w.asked[1 + len(w.read_references) + j - w.model_states, w.lanes[i].home + k]


@routine
def _ask(w: Workspace, i: int, k: int) -> None:
    m, reads, column, exchange = w.instances[i], len(w.read_references), w.lanes[i].home + k, w.exchange[i]
    w.asked[0, column], w.queues[3, column] = w.lanes[i].trial_time, i
    if len(w.read_states) == 0:
        _check(w, i, call(m.GetReal, (m.component, w.read_references, reads, exchange)))
    for j in range(reads):
        w.asked[1 + j, column] = w.trial[i, w.read_states[j]] if len(w.read_states) else exchange[j]
    for j in range(w.model_states, w.trial.shape[1]):
        w.asked[1 + reads + j - w.model_states, column] = w.trial[i, j]


@routine
def _call_blocks(w: Workspace, lanes: np.ndarray, job: int, full: bool) -> None:
    if len(lanes) == 0:
        return
    first = w.lanes[lanes[0]].home
    if job == Job.PROBE and w.compiled_block[0]:
        call(w.compiled_block[0], (w.compiled_block[1], first, len(lanes)))
    elif call(w.on_blocks, (job, first, len(lanes), np.int64(full))) != 1:
        for i in lanes:
            fail(w, i, Status.INTERRUPTED.value)


@routine
def _take_answer(w: Workspace, i: int, k: int, row: int, full: bool) -> None:
    m, writes, total = w.instances[i], len(w.write_references), 0.0
    column, exchange = w.lanes[i].home + k, w.exchange[i]
    if full and w.answered[0, column]:
        w.lanes[i].crossed = True
    for j in range(len(w.answered) - 1):
        exchange[j] = w.answered[1 + j, column]
        total += exchange[j]
    for j in range(w.model_states, w.trial.shape[1]):
        w.slopes[i, row, j] = exchange[writes + j - w.model_states]
    if np.isfinite(total):
        _check(w, i, call(m.SetReal, (m.component, w.write_references, writes, exchange)))
    elif not w.lanes[i].fault:
        fail(w, i, Status.BLOCK_NOT_FINITE.value)
