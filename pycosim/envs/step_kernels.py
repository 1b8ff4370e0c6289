"""The compiled ends of an env step: actions to commands before the solver, and observations after it."""

from typing import Annotated, Any

import numpy as np

from pycosim.control.actions import to_command
from pycosim.control.scored_batch import Flags
from pycosim.numerics.jit import Indices, Matrix, Struct, Vector, c_function, inlined, kernel


class AgentPorts(Struct):
    running: Flags
    actions: Matrix
    centres: Matrix  # By env and action, with the prior's command included.
    spans: Vector
    lows: Vector
    highs: Vector
    action_columns: Indices
    inputs: Matrix

    readings: Matrix
    observed_columns: Indices
    inverse_scales: Vector
    observations: Annotated[np.ndarray, np.float32, 2]


_ports, _to_command = AgentPorts.at, inlined(to_command)


@kernel
def command(address: int) -> bool:
    """Turn the running envs' actions into inputs, unless one is not finite."""
    s = _ports(address)
    for j in range(len(s.spans)):
        column, span, low, high = s.action_columns[j], s.spans[j], s.lows[j], s.highs[j]
        for i in range(len(s.actions)):
            if s.running[i]:
                if not np.isfinite(s.actions[i, j]):
                    return False
                s.inputs[i, column] = _to_command(s.actions[i, j], s.centres[i, j], span, low, high)
    return True


@inlined
def _scale(s: Any, first: int, last: int) -> None:
    for j in range(len(s.inverse_scales)):
        column, factor = s.observed_columns[j], s.inverse_scales[j]
        for i in range(first, last):
            s.observations[np.uint64(i), j] = s.readings[np.uint64(i), column] * factor


@c_function
def observe(address: int, first: int, last: int) -> int:
    _scale(_ports(address), first, last)
    return 0


@kernel
def observe_starts(address: int, lanes: Indices) -> None:
    for i in lanes:
        _scale(_ports(address), i, i + 1)
