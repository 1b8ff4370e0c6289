"""The kernel of the engine that calls the FMU's own code, one instance after another."""

from pycosim.numerics.jit import Indices, Rows, Struct, c_function, call, inlined, routine
from pycosim.numerics.jit.tiles import address, group, row_at
from pycosim.solver.kernels.calls import (
    complete_step,
    do_runs,
    enter_initialization,
    give_all_inputs,
    handle_event,
    initialize,
    instance,
    leave_initialization,
    load,
    read_derivatives,
    read_outputs,
    set_inputs,
    settle,
)
from pycosim.solver.workspace import CONTEXT, Phase, Point, Request, Workspace


class Watch(Struct):
    """How the indicators after the FMU's own are worked out from its variables."""

    function: int  # Of the time and the variables, or 0.
    runs: Indices
    variables: Rows


_workspace, _watch = Workspace.at, Watch.at


@c_function
def serve_binary(place: int, request: int, first: int, last: int, marks: int, row: int, point: int) -> int:
    w, mask = _workspace(place), row_at(marks)
    watch = _watch(w.links[CONTEXT])
    for t in group(first, last):
        for i in range(t.first, min(t.last, len(w.instance_of))):
            if mask[i]:
                w.passes[i] += 1
                if request == Request.EVALUATE:
                    _evaluate(w, watch, i, row, point)
                elif request == Request.READ:
                    if not w.cosimulated:
                        load(w, i, point >= Point.PROBE)
                    do_runs(w, i, w.read_runs, w.signals)
                elif request == Request.COMPLETE:
                    w.eventful[i] = max(w.eventful[i], complete_step(w, i))
                elif request == Request.EVENT:
                    handle_event(w, i)
                else:
                    _start(w, i, request)
                w.passes[i] += 1
        if watch.function and request == Request.EVALUATE and point != Point.STAGE and mask[t] != 0:
            given = address(w.trial_time, t.first), address(watch.variables, t.first)
            call(watch.function, (w.stride, *given, address(w.indicators[w.model_indicators], t.first)))
    return 0


@routine
def _start(w: Workspace, i: int, request: int) -> None:
    if request == Request.START:
        initialize(w, i)
    elif request == Request.ENTER:
        enter_initialization(w, i)
    elif request == Request.LEAVE:
        leave_initialization(w, i)
    elif request == Request.SETTLE:
        give_all_inputs(w, i)
        settle(w, i)
    else:
        if instance(w, i).phase == Phase.RUNNING.value:
            set_inputs(w, i, 0)
        else:
            give_all_inputs(w, i)
        do_runs(w, i, w.read_runs, w.signals)


@inlined
def _evaluate(w: Workspace, watch: Watch, i: int, row: int, point: int) -> None:
    # Blocks that read anything but states have just had the model put there.
    if not w.on_blocks or w.ramped or len(w.read_states):
        load(w, i, point >= Point.PROBE)
    do_runs(w, i, w.write_runs, w.written)
    # Outputs come first: after GetDerivatives, OpenModelica would give stale ones.
    if point != Point.STAGE:
        read_outputs(w, i)
        do_runs(w, i, watch.runs, watch.variables)
    read_derivatives(w, i, row)
