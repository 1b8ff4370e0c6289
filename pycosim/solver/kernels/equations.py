"""The kernel of the engine that runs the FMU's equations on a whole tile at once."""

import numpy as np

from pycosim.numerics.jit import Indices, Matrix, Rows, Struct, c_function, call, inlined, routine
from pycosim.numerics.jit.lanes import Mask, where
from pycosim.numerics.jit.tiles import Tile, address, group, row_at
from pycosim.solver.kernels.access import copy_where, fail_where, put
from pycosim.solver.kernels.calls import do_runs, initialize
from pycosim.solver.workspace import CONTEXT, Point, Request, Status, Workspace


class CompiledModel(Struct):
    """But for `prepare`, the functions take time, states, inputs, what blocks write, `constants` and the relations."""

    prepare: int  # Gives `constants` from `initial` and `settings`.
    stage: int  # Gives the derivatives.
    full: int  # Gives the derivatives, outputs, indicators and `checks`.
    read: int  # Gives what the blocks read.
    reset_blocks: int  # The kernel that serves the blocks, if their equations are part of the model's.
    initial_runs: Indices
    initial: Rows  # What is read from an instance once it is initialised.
    start_inputs: Indices  # The inputs that bear on that, or on the first states.
    # By instance, its last good initialisation: a zero, the parameters and those inputs; the states and `initial`.
    last_causes: Matrix
    last_results: Matrix
    settings: Rows  # The blocks'.
    constants: Rows
    checks: Rows  # The number of the first assert that fails, or 0, and then the numbers in the asserts' messages.
    failed_checks: Rows  # The same, from when one last failed.


_workspace, _model = Workspace.at, CompiledModel.at


@c_function
def serve_equations(place: int, request: int, first: int, last: int, marks: int, row: int, point: int) -> int:
    w, mask = _workspace(place), row_at(marks)
    model = _model(w.links[CONTEXT])
    for t in group(first, last):
        marked = mask[t] != 0
        if not marked:
            continue
        if request == Request.EVALUATE and point == Point.STAGE:
            call(model.stage, (*_arguments(w, model, t), address(w.slopes[row], t.first)))
        elif request == Request.EVALUATE:
            _evaluate_fully(w, model, t, marked, row, point)
        elif request == Request.READ:
            call(model.read, (*_arguments(w, model, t), address(w.signals, t.first)))
        elif request == Request.START:
            for i in range(t.first, t.last):
                if mask[i]:
                    _start(w, model, i)
            _prepare(w, model, t.first)
    return 0


@c_function
def serve_resets(place: int, request: int, first: int, last: int, marks: int, row: int, point: int) -> int:
    """Serves blocks whose equations are part of the model's. They are asked only for their states and settings."""
    if request == Request.START:
        w, mask = _workspace(place), row_at(marks)
        model = _model(w.links[CONTEXT])
        call(model.reset_blocks, (place, request, first, last, marks, row, point))
        for t in group(first, last):
            if mask[t] != 0:
                _prepare(w, model, t.first)
    return 0


@inlined
def _prepare(w: Workspace, model: CompiledModel, i: int) -> None:
    call(model.prepare, (w.stride, address(model.initial, i), address(model.settings, i), address(model.constants, i)))


@inlined
def _arguments(w: Workspace, model: CompiledModel, t: Tile) -> tuple[int, ...]:
    i = t.first
    moving = address(w.trial_time, i), address(w.trial, i), address(w.inputs, i), address(w.written, i)
    return (w.stride, *moving, address(model.constants, i), address(w.accepted, i))


@inlined
def _evaluate_fully(w: Workspace, model: CompiledModel, t: Tile, marked: Mask, row: int, point: int) -> None:
    """At a start, the relations take new values until they agree with their indicators."""
    i, changed = t.first, marked & False
    for _ in range(w.switches + 2):
        results = address(w.slopes[row], i), address(w.trial_outputs, i), address(w.indicators, i)
        call(model.full, (*_arguments(w, model, t), *results, address(model.checks, i)))
        changed = marked & False
        for j in range(w.switches):
            # In a branch that is not taken, an indicator may be undefined.
            w.indicators[j, t] = now = where(w.indicators[j, t] == w.indicators[j, t], w.indicators[j, t], -1)
            if point == Point.START:
                changed |= marked & ((now > 0) ^ (w.accepted[j, t] > 0))
                put(w.accepted[j], t, marked, now)
        if not changed:
            break
        put(w.crossed, t, changed, 1)
    fail_where(w, t, changed, Status.CHATTERING.value)
    violated = marked & (model.checks[0, t] > 0)
    if violated:
        copy_where(model.checks, model.failed_checks, t, violated)
        fail_where(w, t, violated, Status.REFUSED.value)


@routine
def _start(w: Workspace, model: CompiledModel, i: int) -> None:
    """Initialising takes as long as hundreds of steps, so a lane that is set like the last takes over its results."""
    causes, results = model.last_causes[w.instance_of[i]], model.last_results[w.instance_of[i]]
    count, size, is_alike = len(w.parameters), w.model_states, causes[0] == 0
    for j in range(len(causes) - 1):
        value = w.parameters[j, i] if j < count else w.inputs[model.start_inputs[j - count], i]
        is_alike &= value == causes[1 + j]
        causes[1 + j] = value
    if not is_alike:
        w.passes[i] += 1
        initialize(w, i)
        if not w.fault[i]:
            do_runs(w, i, model.initial_runs, model.initial)
        w.passes[i] += 1
        causes[0] = w.fault[i]
        for j in range(len(results)):
            results[j] = w.trial[j, i] if j < size else model.initial[j - size, i]
    for j in range(size):
        w.trial[j, i] = results[j]
    for j in range(size, len(results)):
        model.initial[j - size, i] = results[j]
    w.next_event[i], model.failed_checks[0, i] = np.inf, 0
    for j in range(w.switches):
        w.accepted[j, i] = 0
