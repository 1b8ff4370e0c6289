"""The derivative of one accepted step, worked out from the model's equations."""

import functools
from collections.abc import Sequence

from pycosim.equations.derivatives import reverse
from pycosim.equations.graph import ZERO, Node, equal, gate, maximum, substitute, unique_symbol
from pycosim.equations.native import NativeFunction, compile_function
from pycosim.solver.engines.expressions import Expressions
from pycosim.solver.kernels.dopri5 import NODES, WEIGHTS
from pycosim.solver.workspace import LAST


@functools.lru_cache(maxsize=16)
def step_adjoint(e: Expressions, driven: tuple[int, ...]) -> NativeFunction:
    """From a tape's entry, the constants, and the adjoints of the outputs, states and inputs at the end of its step,
    those of the states and inputs at its start. The step's length counts as fixed.
    """
    time, step = unique_symbol("time"), unique_symbol("step")
    after, by_output, by_state, by_input = map(_symbols, (e.held, e.outputs, e.states, e.inputs))
    curves = [_symbols(driven) for _ in range(LAST)]

    def at_stage(nodes: Sequence[Node], stage: int, states: Sequence[Node]) -> list[Node]:
        point = {e.inputs[column]: value for column, value in zip(driven, curves[min(stage, LAST - 1)], strict=True)}
        point |= {e.time: time + float(NODES[stage]) * step, **dict(zip(e.states, states, strict=True))}
        return substitute(nodes, point)

    states, slopes = list(e.states), list[list[Node]]()
    for stage in range(1, LAST + 1):
        slopes.append(at_stage(e.derivatives, stage - 1, states))
        states = [
            start
            + step
            * sum((float(weight) * slope[j] for weight, slope in zip(WEIGHTS[stage], slopes, strict=False)), ZERO)
            for j, start in enumerate(e.states)
        ]
    size, variables = len(e.states), [*e.states, *e.inputs]
    shifts = at_stage(_event_shifts(e, after, step, by_state), LAST, states)
    at_end = [adjoint + shift for adjoint, shift in zip([*by_state, *by_input], shifts, strict=True)]
    found = reverse([*states, *at_stage(e.outputs, LAST, states)], [*at_end[:size], *by_output], variables)
    found[size:] = [own + later for own, later in zip(found[size:], at_end[size:], strict=True)]
    entry = [time, step, None, None, *e.states, *e.held, *after, *e.inputs, *(node for row in curves for node in row)]
    return compile_function([entry, e.constants, by_output, [*by_state, *by_input]], [found])


def _event_shifts(e: Expressions, after: Sequence[Node], step: Node, by_state: Sequence[Node]) -> list[Node]:
    """Where the derivatives jump at an event, whatever moves its time moves the states after it by that jump."""
    changes = [~equal(new > 0, old > 0) for old, new in zip(e.held, after, strict=True)]
    switched = substitute(e.derivatives, dict(zip(e.held, after, strict=True)))
    jump = sum((weight * (new - old) for weight, new, old in zip(by_state, switched, e.derivatives, strict=True)), ZERO)
    # Relations that change together are taken for one event.
    share = jump * step / maximum(sum(changes, ZERO), 1)
    weights = [gate(changed, share / (new - old)) for changed, old, new in zip(changes, e.held, after, strict=True)]
    guarded = [gate(changed, indicator) for changed, indicator in zip(changes, e.indicators, strict=True)]
    return reverse(guarded, weights, [*e.states, *e.inputs])


def _symbols(like: Sequence[object]) -> list[Node]:
    return [unique_symbol("adjoint") for _ in like]
